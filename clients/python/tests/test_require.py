import asyncio
import pickle
import signal

import anyio
import pytest
from support import eventually

import askd


def test_an_approval_that_comes_during_the_wait_is_consumed(connect, operator, pending, background):
    waiting = background(connect().require, "shell", {"command": "ls"}, effect="read", binding={"user": "u-7"})
    [ask] = pending()
    assert (ask.action, ask.binding) == (
        askd.Action("shell", {"command": "ls"}, "read"),
        {"user": "u-7", "call": ask.id},
    )
    operator.approve(ask)

    approval = waiting.result()
    assert (approval.arguments, approval.edited, approval.ask.answer.by) == ({"command": "ls"}, False, "ops")
    assert operator.get(ask.id).state == "consumed"


def test_the_edit_is_what_comes_back(connect, operator):
    approval = connect().require(
        "shell", {"command": "rm a"}, editable=True, on_pending=lambda ask: operator.approve(ask, arguments={"n": 1})
    )
    assert (approval.arguments, approval.edited) == ({"n": 1}, True)


def test_a_change_to_the_arguments_during_the_wait_has_no_effect(connect, operator):
    arguments = {"paths": ["build"]}

    def meddle(ask):
        operator.approve(ask)
        arguments["paths"].append("src")
        ask.action.arguments["paths"].append("docs")

    assert connect().require("remove", arguments, on_pending=meddle).arguments == {"paths": ["build"]}


def test_a_denial_raises_its_reason_and_survives_pickling(connect, operator):
    with pytest.raises(askd.Denied, match="Not today.") as caught:
        connect().require("shell", on_pending=lambda ask: operator.deny(ask, reason="Not today."))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.reason, copy.code, copy.status, copy.ask.state) == ("Not today.", "denied", 409, "denied")


def test_an_ask_that_nobody_answers_expires(connect):
    with pytest.raises(askd.Expired) as caught:
        connect().require("shell", ttl_seconds=1)
    assert caught.value.cause == "deadline"


def test_a_grant_approves_without_a_wait(connect, operator):
    agent, session = connect(), {"session": "s-1"}
    agent.require("test", binding=session, on_pending=lambda ask: operator.approve(ask, grant={"scope": "session"}))
    assert agent.require("test", binding=session, on_pending=pytest.fail).ask.answer.via == "grant"


def causes(operator):
    return [ask.cause for ask in operator.list_asks()]


def test_a_timeout_cancels_the_ask(connect, operator):
    with pytest.raises(askd.TimedOut):
        connect().require("shell", timeout=0.2)
    assert causes(operator) == ["cancelled"]


def test_a_callback_that_fails_cancels_the_ask(connect, operator):
    with pytest.raises(ZeroDivisionError):
        connect().require("shell", on_pending=lambda _: 1 / 0)
    assert causes(operator) == ["cancelled"]


def test_a_conflict_in_the_callback_cancels_the_ask(connect, operator):
    with pytest.raises(askd.DigestMismatch):
        connect().require("shell", on_pending=lambda ask: operator.approve(ask, digest=askd.digest(askd.Action("t"))))
    assert causes(operator) == ["cancelled"]


@pytest.mark.parametrize("wait", ["askd.Client().require('t')", "asyncio.run(askd.AsyncClient().require('t'))"])
def test_ctrl_c_cancels_the_ask(spawn, proxy, operator, wait):
    # A shell ignores SIGINT in what it starts in the background, and children inherit that.
    start = "import askd, asyncio, signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    child = spawn("-c", f"{start}; {wait}", env={"ASKD_URL": proxy.url})
    eventually(lambda: proxy.saw("/consume"))
    child.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in child.communicate()[1]
    assert causes(operator) == ["cancelled"]


async def test_cancelling_the_task_cancels_the_ask(async_agent, operator, pending):
    task = asyncio.create_task(async_agent.require("shell"))
    await asyncio.to_thread(pending)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert causes(operator) == ["cancelled"]


async def test_cancelling_an_anyio_scope_cancels_the_ask(async_agent, operator):
    with anyio.CancelScope() as scope:
        await async_agent.require("shell", on_pending=lambda _: scope.cancel())
    assert scope.cancelled_caught
    assert causes(operator) == ["cancelled"]


async def test_a_request_that_is_still_on_its_way_is_cancelled_too(workspace, proxy, operator):
    held, gave_up, arrived = asyncio.Queue(), asyncio.Event(), asyncio.Event()
    loop = asyncio.get_running_loop()

    def hold(exchange):
        loop.call_soon_threadsafe(held.put_nowait, None)
        eventually(gave_up.is_set)
        exchange.forward()
        loop.call_soon_threadsafe(arrived.set)

    proxy.next("/asks", hold)
    task = asyncio.create_task(askd.AsyncClient(proxy.url, workspace.agent_key).require("shell"))
    await held.get()
    task.cancel()
    await asyncio.wait([task])
    gave_up.set()
    await arrived.wait()
    assert causes(operator) == ["cancelled"]


async def test_more_waits_than_a_connection_pool_holds_do_not_block_each_other(async_agent, operator, pending):
    tasks = [asyncio.create_task(async_agent.require("t", {"n": n})) for n in range(120)]
    last = (await asyncio.to_thread(pending, 120))[-1]
    operator.approve(last)
    assert (await tasks[last.action.arguments["n"]]).ask.id == last.id
    assert await async_agent.cancel_all({"call": pending()[0].id}) == 1
    operator.revoke_all(agent="builder")
    ends = await asyncio.gather(*tasks, return_exceptions=True)
    assert sum(isinstance(end, askd.Expired) for end in ends) == 119


async def test_an_async_callback_is_awaited(async_agent, workspace):
    async with askd.AsyncClient(workspace.url, workspace.operator_key) as operator:
        assert (await async_agent.require("shell", on_pending=operator.approve)).ask.state == "consumed"


def test_an_agent_that_was_killed_finds_its_ask_again_and_runs_once(spawn, agent, operator, pending, proxy):
    # Its consume never reaches askd, which could otherwise serve it before it sees that the connection has closed.
    proxy.next("/consume", lambda _: child.wait())
    script = "import askd; askd.Client().require('deploy', {'n': 1}, key='job-7')"
    child = spawn("-c", script, env={"ASKD_URL": proxy.url})
    [ask] = pending()
    child.kill()
    child.wait()
    assert ask.id == askd.ask_id("job-7")

    assert agent.require("deploy", {"n": 1}, key="job-7", on_pending=operator.approve).ask.id == ask.id
    with pytest.raises(askd.AlreadyConsumed):
        agent.require("deploy", {"n": 1}, key="job-7")


def test_a_key_that_is_reused_for_another_action_leaves_the_first_ask_alone(agent):
    first = agent.request("deploy", {"n": 1}, key="job-7")
    with pytest.raises(askd.IdConflict):
        agent.require("deploy", {"n": 2}, key="job-7")
    assert agent.get(first.id).state == "pending"


def test_of_several_callers_with_one_key_exactly_one_may_run(agent, operator, pending, background):
    callers = [background(agent.require, "deploy", key="job-7") for _ in range(6)]
    operator.approve(pending()[0])
    ends = sorted(type(caller.exception() or caller.result()).__name__ for caller in callers)
    assert ends == ["AlreadyConsumed"] * 5 + ["Approval"]


def test_a_misspelt_option_is_refused(down):
    with pytest.raises(TypeError, match="'tll_seconds'"):
        down.require("shell", tll_seconds=5)
