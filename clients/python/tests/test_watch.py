from contextlib import closing

import httpx
import pytest
from support import eventually

import askd


def reaches(view, *asks):
    return any([ask.id for ask in shown] == [ask.id for ask in asks] for shown in view)


def test_the_view_follows_the_asks_that_match(connect, workspace, agent, operator):
    mine = {"user": "u-7"}
    text = {"text": "a\u2028b\u0085c\n\ndata: x" + "é" * 200_000, "n": 2**70}
    with closing(connect(api_key=workspace.operator_key).watch_pending(binding=mine)) as view:
        assert next(view) == []
        agent.request("other")
        first = agent.request("t", text, binding=mine)
        assert [ask.action.arguments for ask in next(view)] == [text]
        second = agent.request("t", binding=mine)
        operator.deny(first)
        assert reaches(view, second)


def test_the_view_resumes_after_a_restart(connect, server, agent):
    first = agent.request("t")
    with closing(connect(retry_seconds=200).watch_pending()) as view:
        assert reaches(view, first)
        server.restart()
        agent.cancel(first.id)
        assert reaches(view, agent.request("t"))


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_cut_stream_resumes_from_its_last_id_or_starts_afresh(connect, proxy, agent, forgotten):
    first, later = agent.request("t"), []

    def reconnected(exchange):
        eventually(lambda: later)
        if forgotten:
            exchange.headers.replace_header("last-event-id", "unknown")
        exchange.relay()

    proxy.next("/stream", lambda exchange: exchange.relay(until=b"event: ready"))
    proxy.next("/stream", reconnected)
    with closing(connect(proxy.url).watch_pending()) as view:
        assert next(view) == [first]
        agent.cancel(first.id)
        later.append(agent.request("t"))
        assert next(view) == later
    assert ["last-event-id" in request.headers for request in proxy.seen] == [False, True]


def test_the_view_ends_with_its_key(connect, workspace):
    key = workspace.admin.create_key("portal", "operator")
    view = connect(api_key=key.secret).watch_pending()
    assert next(view) == []
    workspace.admin.revoke_key(key.id)
    with pytest.raises(askd.Unauthenticated):
        next(view)


def test_a_page_that_is_not_the_stream_is_not_an_empty_view(connect, proxy):
    proxy.next("/stream", lambda exchange: exchange.reply(200, "<h1>Sign in</h1>"))
    with pytest.raises(askd.UnexpectedResponse):
        next(connect(proxy.url).watch_pending())


def test_the_view_outwaits_a_heartbeat_that_is_set_to_be_slow(server, agent, monkeypatch):
    limits, send = [], httpx.Client.send

    def spy(client, request, **options):
        limits.append(request.extensions["timeout"]["read"])
        return send(client, request, **options)

    server.restart("--heartbeat-seconds", "120")
    try:
        monkeypatch.setattr(httpx.Client, "send", spy)
        with closing(agent.watch_pending()) as view:
            assert next(view) == []
    finally:
        server.stop()
    assert limits[-1] == 3 * 120
