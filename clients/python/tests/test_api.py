import urllib.request
from datetime import UTC, datetime

import pytest

import askd


def test_an_ask_is_requested_now_and_consumed_later(connect, operator):
    agent = connect()
    ask = agent.request("deploy", {"n": 1}, title="Deploy", metadata={"trace": "t"}, use_within_seconds=600)
    with pytest.raises(askd.StillPending):
        agent.consume(ask.id, ask.action, ask.binding, wait=0.1)
    assert agent.get(ask.id, wait=0.1) == ask

    operator.approve(ask.id, reason="Fine.", on_behalf_of="u-7")
    with pytest.raises(askd.DigestMismatch):
        agent.consume(ask.id, askd.Action("deploy", {"n": 2}), ask.binding)
    done = agent.consume(ask.id.upper(), ask.action, ask.binding).ask
    assert (done.title, done.metadata, done.answer.on_behalf_of) == ("Deploy", {"trace": "t"}, "u-7")
    assert done.created_at < done.answer.at <= done.consumed_at < done.expires_at
    assert agent.report_outcome(ask.id, "failed", note="No disk.").outcome.note == "No disk."


def test_equal_requests_share_an_ask_only_when_they_coalesce(agent):
    assert agent.request("t", coalesce=True).id == agent.request("t", coalesce=True).id
    assert agent.request("t").digest != agent.request("t").digest


def test_several_asks_are_consumed_all_or_none_with_their_edits(connect, operator):
    agent = connect()
    asks = [agent.request("move", {"n": n}, editable=True) for n in range(3)]
    operator.approve(asks[0], arguments={"n": 7})
    operator.approve(asks[1])
    with pytest.raises(askd.StillPending) as caught:
        agent.consume_all(asks)
    assert (caught.value.pointer, agent.get(asks[1].id).state) == ("/items/2", "approved")

    operator.approve(asks[2], arguments={"n": 9})
    assert [approval.arguments["n"] for approval in agent.consume_all(asks)] == [7, 1, 9]


def test_questions_and_plans_carry_their_answers(agent, operator):
    questions = {"questions": [{"header": "Name", "question": "Which?", "allow_other": True}]}
    answers = [{"header": "Name", "selected": ["atlas"]}]
    ask = agent.request("ask_user", questions, kind="question")
    operator.approve(ask, answers=answers)
    assert agent.get(ask.id, wait=60).answer.answers == answers

    plan = agent.require(
        "review", {"plan": "1.", "modes": ["step"]}, kind="plan", on_pending=lambda a: operator.approve(a, mode="step")
    )
    assert plan.ask.answer.mode == "step"


def test_an_answer_is_for_the_ask_that_was_shown(agent, operator):
    ask, other = agent.request("a"), agent.request("b")
    with pytest.raises(askd.DigestMismatch):
        operator.approve(ask.id, digest=other.digest)
    operator.deny(ask)
    with pytest.raises(askd.AlreadyDecided):
        operator.approve(ask)


def test_a_list_follows_its_pages_and_filters(connect, agent):
    odd = "a&b=c +%/é"
    made = [agent.request("t", binding={odd: odd}).id for _ in range(101)]
    agent.request("t")
    assert [ask.id for ask in connect().list_asks(binding={odd: odd}, action="t", order="newest")] == made[::-1]
    with pytest.raises(askd.InvalidValue, match="must be text"):
        list(connect().list_asks(binding={"user": None}))


def test_a_list_takes_the_conditions_of_a_search(connect, agent, operator):
    denied, pending = (agent.request("refund", {"order": order}) for order in ("ORD48213", "ORD77"))
    by = operator.deny(denied).answer.by
    for conditions, expected in [
        ({"q": "48213"}, [denied]),
        ({"answered_by": by, "decision": "deny"}, [denied]),
        ({"since": pending.created_at}, [pending]),
        ({"until": pending.created_at.date(), "mine": False}, [denied, pending]),
    ]:
        assert [ask.id for ask in connect().list_asks(**conditions)] == [ask.id for ask in expected]
    assert [(ask.id, ask.escalated) for ask in operator.list_asks(mine=True)] == [(pending.id, False)]


def test_asks_and_grants_are_withdrawn(agent, operator):
    one, two, three, four, _ = (agent.request(f"t{n}", binding={"session": f"s-{n}"}) for n in range(5))
    assert agent.cancel(one.id).cause == "cancelled"
    assert operator.revoke(two.id).cause == "revoked"
    assert agent.cancel_all({"session": "s-4"}) == 1

    operator.approve(three, grant={"scope": "always", "max_uses": 2})
    operator.approve(four, grant={"scope": "session"})
    [grant] = operator.list_grants(state="active", action="t2")
    assert (grant.ask_id, grant.max_uses, operator.revoke_grant(grant.id).state) == (three.id, 2, "revoked")
    assert operator.revoke_all(agent="builder") == askd.Revoked(asks=1, grants=1)


def test_an_admin_manages_keys_and_reads_the_log(workspace):
    admin = workspace.admin
    key = admin.create_key("portal", "operator", only={"user": "u-7"}, ttl_seconds=600)
    assert key.secret not in repr(key)
    assert {each.name: each.only for each in admin.list_keys()}["portal"] == {"user": "u-7"}
    assert admin.revoke_key(key.id).revoked_at
    with pytest.raises(askd.Unauthenticated):
        list(askd.Client(workspace.url, key.secret).list_asks())

    head = admin.checkpoint()
    assert [(event.type, event.hash) for event in admin.list_events(after=head.seq - 1)] == [("key.revoked", head.hash)]


def test_a_portals_token_lets_its_user_approve_through_an_address_with_a_path(workspace, agent, connect, proxy):
    def strip_path(exchange):
        exchange.path = exchange.path.removeprefix("/askd")
        exchange.relay()

    workspace.set_policy({"name": "confirm", "when": "true", "then": "ask", "user": True})
    ask = agent.request("pay", binding={"user": "u-7"})
    assert (ask.route.user, ask.route.approvals) == (True, 0)
    paths = ["/askd/v1/tokens", f"/askd/v1/asks/{ask.id}/answer"]
    for path in paths:
        proxy.next(path, strip_path)

    url = f"{proxy.url}/askd/"
    token = connect(url, workspace.admin.create_key("shop", "portal").secret).create_token("u-7", ttl_seconds=60)
    assert 30 < (token.expires_at - datetime.now(UTC)).total_seconds() <= 60
    assert token.token not in repr(token)
    answer = connect(url, token.token).approve(ask).answer
    assert (answer.via, answer.by) == ("user", "end user")
    assert [seen.path for seen in proxy.seen] == paths


def test_a_ticket_opens_the_stream(workspace, operator):
    with urllib.request.urlopen(f"{workspace.url}/v1/stream?ticket={operator.create_ticket().ticket}") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")


def test_a_login_link_is_for_people_and_stays_out_of_its_repr(workspace, agent, operator):
    link = operator.create_login_link()
    assert link.url.startswith(f"{workspace.url}/login")
    assert link.url not in repr(link)
    with pytest.raises(askd.Forbidden):
        agent.create_login_link()


def test_refusals_have_types_and_pointers(agent):
    with pytest.raises(askd.Forbidden):
        agent.approve(agent.request("t"))
    with pytest.raises(askd.NotFound):
        agent.get(askd.ask_id("none"))
    with pytest.raises(askd.InvalidRequest) as caught:
        agent.require("t", ttl_seconds=0)
    assert caught.value.pointer == "/ttl_seconds"
    with pytest.raises(askd.InvalidRequest) as caught:
        agent.require("t", {"text": "x" * (5 << 20)})
    assert caught.value.code == "too_large"
    with pytest.raises(askd.InvalidValue, match="UUID"):
        agent.get("../keys")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key": ""}, "ASKD_KEY"),
        ({"api_key": "secret\nmore"}, "characters"),
        ({"api_key": "secret", "url": "127.0.0.1:8080"}, "URL"),
        ({"api_key": "secret", "retry_seconds": float("nan")}, "retry_seconds"),
    ],
)
def test_a_bad_setting_is_named_without_the_key(settings, cause):
    with pytest.raises(askd.InvalidValue, match=cause) as caught:
        askd.Client(**settings)
    assert "secret" not in str(caught.value)


def test_a_grant_is_read_by_its_id(agent, operator):
    grant_id = operator.approve(agent.request("t"), grant={"scope": "always"}).answer.grant_id
    assert [operator.get_grant(grant_id)] == list(operator.list_grants())


def test_grants_with_offered_patterns_cover_other_commands(connect, agent, operator, workspace):
    def shell(command, **options):
        return agent.request("Bash", {"command": command}, binding={"session": "s-1"}, **options)

    ids = []
    for prefix in ("cargo test", "cargo build"):
        ask = shell(f"{prefix} -p x")
        default, wide, *_ = connect(api_key=workspace.operator_key).grant_choices(ask.id)
        assert (default.pattern, wide.pattern) == ({"kind": "command"}, {"kind": "prefixes", "prefixes": [prefix]})
        assert prefix in wide.covers
        ids.append(operator.approve(ask, grant={"scope": "session", "pattern": wide.pattern}).answer.grant_id)
        grant = operator.get_grant(ids[-1])
        assert (grant.decision, grant.pattern) == ("approve", wide.pattern)

    answer = shell("cargo test -p y && cargo build").answer
    assert (answer.decision, [answer.grant_id, *answer.other_grant_ids]) == ("approve", ids)
    assert shell("cargo test -p y", needs_person=True).state == "pending"


def test_a_denial_for_the_session_denies_later_asks_at_once(connect, agent, operator):
    first = agent.request("t", binding={"session": "s-1"})
    denial = operator.deny(first, reason="Not today.", for_session=True).answer
    with pytest.raises(askd.Denied, match="Not today") as caught:
        connect().require("t", binding={"session": "s-1"}, timeout=0)
    answer = caught.value.ask.answer
    assert (answer.via, answer.decision, operator.get_grant(answer.grant_id).decision) == ("grant", "deny", "deny")
    earlier = askd.EarlierDenial(ask_id=first.id, by="ops", at=denial.at, reason="Not today.")
    assert (first.denied_before, caught.value.ask.denied_before) == (None, earlier)
    assert agent.request("t", binding={"session": "s-2"}).state == "pending"


def test_a_cause_and_a_field_that_are_new_to_the_client_are_kept(connect, proxy, agent):
    def from_a_newer_askd(exchange):
        problem = exchange.forward()
        exchange.reply(409, problem | {"hint": 1, "ask": problem["ask"] | {"cause": "eclipse", "phase": 2}})

    ask = agent.cancel(agent.request("t").id)
    proxy.next("/consume", from_a_newer_askd)
    with pytest.raises(askd.Expired) as raised:
        connect(proxy.url).consume(ask.id, ask.action, ask.binding)
    assert (raised.value.cause, raised.value.ask.raw["phase"]) == ("eclipse", 2)
