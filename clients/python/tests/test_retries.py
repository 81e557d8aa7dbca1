import math
import ssl
import subprocess
import time
from email.utils import formatdate

import pytest
from proxy import Exchange, Proxy
from support import eventually

import askd


def test_lost_responses_make_one_ask_and_one_consume(connect, proxy, operator, workspace):
    proxy.next("/asks", Exchange.forward)
    proxy.next("/consume", Exchange.forward)
    approval = connect(proxy.url).require("pay", on_pending=operator.approve)

    assert [request.body["id"] for request in proxy.saw("/asks")] == [approval.ask.id] * 2
    first, second = proxy.saw("/consume")
    assert first.body == second.body
    events = [event.type for event in workspace.admin.list_events(ask=approval.ask.id)]
    assert events == ["ask.requested", "ask.approved", "ask.consumed"]


def test_the_lost_response_to_consuming_an_edit_is_retried(connect, proxy, operator):
    proxy.next("/consume", Exchange.relay)
    proxy.next("/consume", Exchange.forward)
    approval = connect(proxy.url).require(
        "pay", editable=True, on_pending=lambda ask: operator.approve(ask, arguments={"n": 1})
    )
    assert (approval.arguments, len(proxy.saw("/consume"))) == ({"n": 1}, 3)


def test_a_wait_rides_out_a_restart_and_a_crash(connect, server, operator, pending, background):
    waiting = background(connect(retry_seconds=200).require, "pay")
    [ask] = pending()
    server.restart()
    server.restart(kill=True)
    operator.approve(ask)
    assert waiting.result().ask.id == ask.id


def test_an_outage_that_outlasts_the_retries_raises(connect, proxy):
    for _ in range(100):
        proxy.next("/asks", lambda exchange: exchange.reply(502, "<h1>Bad Gateway</h1>"))
    with pytest.raises(askd.Unavailable, match="502"):
        connect(proxy.url, retry_seconds=0.5).request("pay")


def test_a_proxy_s_own_5xx_is_retried(connect, proxy):
    proxy.next("/asks", lambda exchange: exchange.reply(524, "<h1>A timeout occurred</h1>"))
    assert connect(proxy.url).request("pay").state == "pending"


@pytest.mark.usefixtures("policy")
def test_the_lost_response_to_proposing_an_edit_is_retried(connect, proxy, workspace, agent):
    ask = agent.request("pay", {"amount": 40}, editable=True)
    ann = connect(proxy.url, workspace.admin.create_key("ann", "operator", groups=["finance"]).secret)
    proxy.next("/answer", Exchange.forward)
    edited = ann.approve(ask, arguments={"amount": 30})
    assert (edited.proposed.arguments, len(edited.votes), len(proxy.saw("/answer"))) == ({"amount": 30}, 1, 2)


def test_a_server_that_is_down_is_no_approval(down):
    with pytest.raises(askd.Unavailable):
        down.require("pay")


@pytest.mark.parametrize("after", [lambda: "1", lambda: formatdate(time.time() + 2.5, usegmt=True)])
def test_a_retry_waits_for_retry_after(workspace, proxy, after):
    proxy.next("/asks", lambda exchange: exchange.reply(429, {"code": "too_many"}, {"retry-after": after()}))
    askd.Client(proxy.url, workspace.agent_key).request("pay")
    first, second = proxy.seen
    assert second.at - first.at >= 1


def test_a_retry_after_beyond_the_clients_patience_is_not_cut_short(connect, proxy):
    proxy.next("/asks", lambda exchange: exchange.reply(503, {"detail": "Later."}, {"retry-after": "3600"}))
    with pytest.raises(askd.Unavailable, match="Later."):
        connect(proxy.url).request("pay")
    assert len(proxy.seen) == 1


def test_a_long_wait_goes_in_rounds_that_a_proxy_allows(connect, proxy, agent, operator, background):
    ask = agent.request("pay")
    proxy.next("/consume", lambda exchange: exchange.reply(409, {"code": "still_pending"}))
    proxy.next("/consume", lambda exchange: exchange.reply(504, "cut"))
    waiting = background(connect(proxy.url).consume, ask.id, ask.action, ask.binding, wait=math.inf)
    eventually(lambda: len(proxy.seen) == 4)
    operator.approve(ask)

    assert waiting.result().ask.state == "consumed"
    assert [float(request.query.get("wait", 0)) for request in proxy.seen] == [50, 50, 0, 50]


def test_the_rounds_shorten_to_the_servers_limit(server, agent):
    server.restart("--max-wait-seconds", "2")
    try:
        with pytest.raises(askd.Expired):
            agent.require("pay", ttl_seconds=1)
    finally:
        server.stop()


def test_a_key_is_not_made_twice_when_its_response_is_lost(connect, proxy, workspace):
    proxy.next("/keys", Exchange.forward)
    with pytest.raises(askd.Unavailable, match="may or may not"):
        connect(proxy.url, workspace.admin_key).create_key("portal", "operator")
    assert [key.name for key in workspace.admin.list_keys()].count("portal") == 1


def test_a_certificate_must_be_trusted_and_is_not_retried(connect, server, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=askd -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(certificate, key)
    with Proxy(server.port, serving) as proxy:
        with pytest.raises(askd.Unavailable, match="not trusted"):
            connect(proxy.url, retry_seconds=math.inf).request("pay")
        assert connect(proxy.url, tls=ssl.create_default_context(cafile=certificate)).request("pay").state == "pending"
        proxy.shutdown()


def changed(**fields):
    def fault(exchange):
        reply = exchange.forward()
        exchange.reply(200, reply | {"ask": reply["ask"] | fields})

    return fault


IMPOSTORS = {
    "a sign-in page": lambda exchange: exchange.reply(200, "<h1>Sign in</h1>"),
    "nothing": lambda exchange: exchange.reply(200, ""),
    "other JSON": lambda exchange: exchange.reply(200, {"ok": True}),
    "a redirect": lambda exchange: exchange.reply(307, "", {"location": exchange.path}),
    "another status": lambda exchange: exchange.reply(201, exchange.forward()),
    "no receipt": lambda exchange: exchange.reply(200, exchange.forward() | {"receipt": ""}),
    "another ask": changed(id=askd.ask_id("other")),
    "another action": changed(digest="sha256:" + "0" * 64),
    "another state": changed(state="approved"),
    "no answer": changed(answer=None),
}


@pytest.mark.parametrize("impostor", IMPOSTORS)
def test_only_askds_own_200_for_this_ask_means_run(workspace, proxy, operator, impostor):
    proxy.next("/consume", IMPOSTORS[impostor])
    with pytest.raises(askd.UnexpectedResponse):
        askd.Client(proxy.url, workspace.agent_key).require("pay", on_pending=operator.approve)
    assert proxy.saw("/cancel")


def test_a_newer_servers_fields_values_and_codes_are_tolerated(workspace, proxy, operator):
    def newer(exchange):
        reply = exchange.forward()
        reply["ask"] |= {"seals": [{"by": "ops"}], "kind": "vote", "url": "/asks/1"}
        reply["ask"]["answer"] |= {"via": "lottery", "ticket": 7}
        exchange.reply(200, reply | {"more": 1})

    agent = askd.Client(proxy.url, workspace.agent_key)
    proxy.next("/consume", newer)
    ask = agent.require("pay", on_pending=operator.approve).ask
    assert (ask.url, ask.answer.via, ask.raw["seals"]) == ("/asks/1", "lottery", [{"by": "ops"}])

    proxy.next("/cancel", lambda exchange: exchange.reply(409, {"code": "frozen", "detail": "Frozen."}))
    with pytest.raises(askd.Conflict) as caught:
        agent.cancel(ask.id)
    assert caught.value.code == "frozen"


@pytest.mark.parametrize("step", ["/asks", "/consume"])
def test_a_suspension_is_final(connect, proxy, step):
    proxy.next(step, lambda exchange: exchange.reply(403, {"status": 403, "code": "suspended", "detail": "Stopped."}))
    with pytest.raises(askd.Suspended) as raised:
        connect(proxy.url).require("t")
    assert (isinstance(raised.value, askd.Forbidden), len(proxy.saw(step))) == (True, 1)
