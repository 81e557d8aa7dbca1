"""The client under a policy. The `policy` fixture has the rules."""

import asyncio
from contextlib import closing

import pytest
from proxy import Exchange
from support import eventually

import askd

pytestmark = pytest.mark.usefixtures("policy")


def nobody(ask):
    pytest.fail(f"a person was asked about {ask.action}")


@pytest.fixture
def verified(agent, workspace):
    def verify(approval):
        action, trust = (
            askd.Action("pay", approval.arguments),
            {"keys": agent.public_keys(), "workspace": workspace.name},
        )
        return askd.verify_receipt(approval.receipt, action, approval.ask.binding, first_use=lambda _: True, **trust)

    return verify


def test_what_a_rule_allows_needs_nobody_and_its_receipt_names_nobody(connect, verified):
    approval = connect().require("pay", {"amount": 5}, on_pending=nobody, timeout=0)
    route = approval.ask.route
    assert (route.policy_version, route.rule, route.then, route.approvals) == (1, "small", "allow", 0)
    assert (approval.ask.answer.via, approval.ask.votes, approval.ask.proposed) == ("policy", [], None)
    receipt = verified(approval)
    assert (receipt.via, receipt.approved_by) == ("policy", [])


def test_a_guard_runs_what_a_rule_allows_and_names_the_rule_that_denies(agent):
    paid = []

    @agent.guard(on_pending=nobody)
    def pay(amount):
        paid.append(amount)

    pay(5)
    with pytest.raises(askd.Denied, match="huge") as caught:
        pay(5000)
    assert (paid, caught.value.ask.route.rule) == ([5], "huge")


def test_what_a_rule_allows_takes_one_request(connect, proxy, verified):
    approval = connect(proxy.url).require("pay", {"amount": 5})
    assert [request.path for request in proxy.seen] == ["/v1/asks"]
    assert (approval.arguments, approval.ask.state, verified(approval).via) == ({"amount": 5}, "consumed", "policy")
    assert "receipt" not in approval.ask.raw


def test_what_a_grant_allows_takes_one_request(connect, proxy, workspace, agent, operator, verified):
    workspace.set_policy()
    operator.approve(agent.request("pay", {"amount": 40}), grant={"scope": "always"})
    approval = connect(proxy.url).require("pay", {"amount": 40}, on_pending=nobody)
    assert [request.path for request in proxy.seen] == ["/v1/asks"]
    assert verified(approval).via == "grant"


def test_the_lost_response_to_a_request_that_consumed_is_retried_and_runs_once(workspace, proxy, operator):
    paid = []
    proxy.next("/asks", Exchange.forward)
    with askd.Client(proxy.url, workspace.agent_key) as client:
        client.guard(lambda amount: paid.append(amount), name="pay")(5)
    first, second = proxy.saw("/asks")
    assert (paid, first.body, proxy.saw("/consume")) == ([5], second.body, [])
    assert [ask.outcome.status for ask in operator.list_asks()] == ["succeeded"]


def test_the_state_consumed_without_a_receipt_is_no_approval(connect, proxy):
    client = connect(proxy.url)
    client.require("pay", {"amount": 5}, key="job-7")
    with pytest.raises(askd.AlreadyConsumed):
        client.require("pay", {"amount": 5}, key="job-7")
    first, second = (request.body["consume"]["attempt"] for request in proxy.saw("/asks"))
    assert first != second
    assert [request.body["attempt"] for request in proxy.saw("/consume")] == [second]


@pytest.mark.parametrize(
    "change",
    [
        {"receipt": ""},
        {"receipt": True},
        {"id": askd.ask_id("other")},
        {"digest": "sha256:" + "0" * 64},
        {"state": "approved"},
        {"answer": None},
    ],
)
def test_a_receipt_with_the_request_must_be_for_this_ask_and_action(connect, proxy, change):
    proxy.next("/asks", lambda exchange: exchange.reply(201, exchange.forward() | change))
    with pytest.raises(askd.UnexpectedResponse):
        connect(proxy.url).require("pay", {"amount": 5})
    assert proxy.saw("/cancel")


@pytest.mark.parametrize(("arrives", "end"), [(False, ("expired", "cancelled")), (True, ("consumed", None))])
async def test_giving_up_repeats_the_request_without_consuming(workspace, proxy, operator, arrives, end):
    held = asyncio.Event()
    loop = asyncio.get_running_loop()

    def hold(exchange):
        if arrives:
            exchange.forward()
        loop.call_soon_threadsafe(held.set)
        eventually(task.done)

    proxy.next("/asks", hold)
    task = asyncio.create_task(askd.AsyncClient(proxy.url, workspace.agent_key).require("pay", {"amount": 5}))
    await held.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert ["consume" in request.body for request in proxy.saw("/asks")] == [True, False]
    assert [(ask.state, ask.cause) for ask in operator.list_asks()] == [end]


def test_a_rule_does_not_allow_an_ask_that_needs_a_person(agent):
    plain, held = agent.request("pay", {"amount": 5}), agent.request("pay", {"amount": 5}, needs_person=True)
    assert [(ask.state, ask.needs_person) for ask in (plain, held)] == [("approved", False), ("pending", True)]


def test_an_ask_over_a_rule_s_limit_says_why_it_waits(agent, workspace):
    workspace.set_policy({"name": "once", "when": "true", "then": "allow", "limit": {"max": 1, "per": "1h"}})
    first, second = agent.request("pay"), agent.request("pay")
    assert [(ask.state, ask.route.over_limit) for ask in (first, second)] == [("approved", False), ("pending", True)]
    assert "once" in second.why


def test_one_vote_of_two_leaves_the_ask_pending_and_the_receipt_lists_both(agent, finance, verified):
    ann, bob = finance
    ask = agent.request("pay", {"amount": 40})
    assert (ask.route.approvals, ask.route.groups, ask.route.exclude_requester) == (2, ["finance"], False)
    ann.approve(ask, reason="Checked.", on_behalf_of="u-7")
    short = ann.approve(ask, on_behalf_of="u-8")
    [vote] = short.votes
    assert (short.state, short.answer) == ("pending", None)
    assert (vote.by, vote.digest, vote.reason, vote.on_behalf_of) == ("ann", ask.digest, "Checked.", "u-7")
    assert vote.at >= ask.created_at
    with pytest.raises(askd.StillPending):
        agent.consume(ask.id, ask.action, ask.binding)

    assert bob.approve(ask).state == "approved"
    assert verified(agent.consume(ask.id, ask.action, ask.binding)).approved_by == ["ann", "bob"]


def test_giving_up_with_one_vote_of_two_cancels_the_ask(connect, operator, finance):
    with pytest.raises(askd.TimedOut):
        connect().require("pay", {"amount": 40}, on_pending=finance[0].approve, timeout=0)
    assert [(ask.cause, len(ask.votes)) for ask in operator.list_asks()] == [("cancelled", 1)]


def test_a_proposed_edit_is_approved_only_by_its_own_digest_and_is_what_runs(connect, finance, verified):
    ann, bob = finance

    def answer(ask):
        edited = ann.approve(ask, arguments={"amount": 30})
        assert (edited.action, edited.proposed.arguments, edited.proposed.by) == (ask.action, {"amount": 30}, "ann")
        for unread in (ask, ask.id, edited):
            with pytest.raises(askd.DigestMismatch):
                bob.approve(unread)
        bob.approve(edited, digest=edited.proposed.digest)

    approval = connect().require("pay", {"amount": 40}, editable=True, on_pending=answer)
    assert (approval.arguments, approval.edited, approval.ask.proposed) == ({"amount": 30}, True, None)
    assert verified(approval).approved_by == ["ann", "bob"]


def test_a_denial_ends_an_ask_that_was_edited_since_it_was_read(agent, finance):
    ann, bob = finance
    ask = agent.request("pay", {"amount": 40}, editable=True)
    ann.approve(ask, arguments={"amount": 30})
    assert bob.deny(ask).state == "denied"


def test_an_edit_that_a_rule_denies_is_not_a_denial_of_the_ask(agent, finance):
    ask = agent.request("pay", {"amount": 40}, editable=True)
    with pytest.raises(askd.DeniedByPolicy, match="huge") as caught:
        finance[0].approve(ask, arguments={"amount": 5000})
    assert not isinstance(caught.value, askd.Denied)
    assert agent.get(ask.id) == ask


def test_a_second_person_agrees_with_the_first_vote_on_a_question_or_a_plan(agent, finance, workspace):
    workspace.set_policy({"name": "two", "when": "true", "then": "ask", "approvals": 2})
    ann, bob = finance
    questions = {"questions": [{"header": "Name", "question": "Which?", "allow_other": True}]}
    answers = [{"header": "Name", "selected": ["atlas"]}]
    question = ann.approve(agent.request("ask_user", questions, kind="question"), answers=answers)
    assert bob.approve(question, answers=question.votes[0].answers).answer.answers == answers
    plan = ann.approve(agent.request("review", {"plan": "1.", "modes": ["all", "step"]}, kind="plan"), mode="step")
    assert bob.approve(plan, mode=plan.votes[0].mode).answer.mode == "step"


def test_a_rule_that_fails_is_in_the_route_and_allows_nothing(agent):
    ask = agent.request("pay", {"amount": "5"})
    assert (ask.state, ask.route.rule, ask.route.approvals) == ("pending", "small", 2)
    assert ask.route.error


def test_an_operator_outside_the_group_is_told_which_it_takes(agent, operator):
    with pytest.raises(askd.Forbidden, match="finance"):
        operator.approve(agent.request("pay", {"amount": 40}))


def test_a_key_shows_its_groups(workspace):
    assert workspace.admin.create_key("cy", "operator", groups=("finance", "legal")).groups == ["finance", "legal"]
    groups = {key.name: key.groups for key in workspace.admin.list_keys()}
    assert (groups["cy"], groups["ops"]) == (["finance", "legal"], [])
    with pytest.raises(askd.InvalidRequest) as caught:
        workspace.admin.create_key("di", "operator", groups="finance")
    assert caught.value.pointer == "/groups"


def test_the_view_replaces_an_ask_in_place_at_each_vote_and_leaves_out_what_rules_decide(connect, agent, finance):
    ann, bob = finance
    first, second = (agent.request("pay", {"amount": amount}, editable=True) for amount in (40, 50))
    with closing(connect().watch_pending()) as view:
        assert next(view) == [first, second]
        agent.request("pay", {"amount": 5})
        agent.request("pay", {"amount": 5000})
        voted = ann.approve(first)
        assert next(view) == [voted, second]
        edited = bob.approve(first, arguments={"amount": 30})
        assert next(view) == [edited, second]
        assert [vote.by for vote in edited.votes] == ["bob"]
        ann.approve(edited, digest=edited.proposed.digest)
        assert next(view) == [second]


def test_the_operator_loop_passes_over_a_proposal_and_an_ask_for_others(example, agent, finance, workspace):
    workspace.set_policy(
        {"name": "theirs", "when": "action.arguments.cents == 1", "then": "ask", "groups": ["finance"]},
        {"name": "two", "when": "action.arguments.cents != 3", "then": "ask", "approvals": 2},
    )
    theirs, edited = (agent.request("refund", {"cents": cents}, editable=True) for cents in (1, 2))
    finance[0].approve(edited, arguments={"cents": 900_000})
    example("operator_loop", env={"ASKD_KEY": workspace.operator_key})
    assert agent.require("refund", {"cents": 3}, timeout=120).ask.answer.by == "ops"
    assert [agent.get(ask.id).state for ask in (theirs, edited)] == ["pending", "pending"]
