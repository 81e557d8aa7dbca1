import asyncio
import importlib
from datetime import timedelta

import langchain_support
import pytest
from langchain.agents import create_agent
from langchain_support import START, THREAD, model
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from support import REPOSITORY

import askd
from askd.langchain import ApprovalMiddleware

PAY_A, PAY_B = ("pay", {"to": "a"}), ("pay", {"to": "b"})


class Rig:
    """A graph whose `pay` tool needs approval and whose `look` tool does not."""

    def __init__(self, turns, *, awaited, own_graph=False, **options):
        self.paid = []
        self.model = model(*turns)
        self.awaited = awaited
        self.client = options["client"]

        def pay(to: str) -> str:
            """Pays."""
            self.paid.append(to)
            return f"Paid {to}."

        def look() -> str:
            """Looks."""
            return "Looked."

        approvals = ApprovalMiddleware([pay], **options)
        if own_graph:
            wrappers = {"wrap_tool_call": approvals.wrap_tool_call, "awrap_tool_call": approvals.awrap_tool_call}
            graph = StateGraph(MessagesState).add_node("tools", ToolNode([pay, look], **wrappers))
            graph.add_node("model", lambda state: {"messages": [self.model.invoke(state["messages"])]})
            graph.set_entry_point("model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
            self.graph = graph.compile(InMemorySaver())
        else:
            self.graph = create_agent(self.model, [pay, look], middleware=[approvals], checkpointer=InMemorySaver())

    def invoke(self, given):
        """Returns the interrupts' values."""
        state = asyncio.run(self.graph.ainvoke(given, THREAD)) if self.awaited else self.graph.invoke(given, THREAD)
        return [pause.value for pause in state.get("__interrupt__", [])]


@pytest.fixture(params=["invoke", "ainvoke"])
def rig(request, agent):
    return lambda *turns, **options: Rig(turns, awaited=request.param == "ainvoke", **{"client": agent} | options)


@pytest.fixture(params=["blocking", "pause"])
def run(request, rig, agent, background):
    """Runs an agent to its end, while `answer` answers, and returns what was paid and what the model heard."""

    def run(*turns, answer, **options):
        made = rig(*turns, pause=request.param == "pause", **options)

        def drive():
            given = START
            while pauses := made.invoke(given):
                agent.get(pauses[0]["ask_id"], wait=120)
                given = None

        driving = background(drive)
        answer()
        driving.result()
        return made.paid, made.model.heard

    return run


def test_an_approved_call_runs_and_an_unguarded_one_needs_no_ask(run, operator, pending):
    result = run([PAY_A, ("look", {})], answer=lambda: operator.approve(pending()[0]), binding={"user": "u-7"})
    assert result == (["a"], ("Paid a.", "Looked."))
    [ask] = operator.list_asks()
    assert (ask.state, ask.action) == ("consumed", askd.Action(*PAY_A))
    assert ask.binding == {"user": "u-7", "session": "t-1", "call": ask.id}


def test_a_denials_reason_is_the_tools_result(run, operator, pending):
    paid, [heard] = run([PAY_A], answer=lambda: operator.deny(pending()[0], reason="Wrong account."))
    assert paid == []
    assert "Wrong account." in heard


def test_the_edit_runs_and_the_model_is_told(run, operator, pending):
    paid, [heard] = run([PAY_A], answer=lambda: operator.approve(pending()[0], arguments={"to": "c"}), editable=True)
    assert paid == ["c"]
    assert heard == 'Paid c.\n\nA person edited this call. It ran with: {"to":"c"}'


def test_an_expired_call_does_not_run(run):
    paid, [heard] = run([PAY_A], answer=lambda: None, ttl_seconds=1)
    assert paid == []
    assert "expired (deadline)" in heard


@pytest.mark.parametrize("own_graph", [False, True])
def test_parallel_calls_get_an_answer_each(run, operator, pending, own_graph):
    def answer():
        first, second, other = sorted(pending(3), key=lambda ask: ask.action.arguments["to"])
        operator.approve(other)
        operator.deny(first)
        operator.approve(second)

    paid, heard = run([PAY_A, PAY_A, PAY_B], answer=answer, own_graph=own_graph)
    assert sorted(paid) == ["a", "b"]
    assert sorted(text.split()[0] for text in heard) == ["Paid", "Paid", "This"]


def test_a_call_id_that_the_model_uses_again_gets_a_new_ask(run, operator, pending):
    paid, _ = run([PAY_A], [PAY_A], answer=lambda: [operator.approve(pending()[0]) for _ in range(2)])
    assert paid == ["a", "a"]


def test_a_blocked_call_tells_the_model_that_askd_is_down(rig, down):
    made = rig([PAY_A], client=down)
    made.invoke(START)
    assert made.paid == []
    assert "unavailable" in made.model.heard[0]


def test_a_blocked_call_that_times_out_cancels_its_ask(rig, operator):
    made = rig([PAY_A], timeout=0.1)
    made.invoke(START)
    assert (made.paid, [ask.cause for ask in operator.list_asks()]) == ([], ["cancelled"])
    assert "in time" in made.model.heard[0]


async def test_cancelling_a_blocked_run_cancels_its_ask(agent, pending):
    task = asyncio.create_task(Rig([[PAY_A]], awaited=True, client=agent).graph.ainvoke(START, THREAD))
    [ask] = await asyncio.to_thread(pending)
    task.cancel()
    await asyncio.wait([task])
    assert (await asyncio.to_thread(agent.get, ask.id, wait=60)).cause == "cancelled"


def test_a_resume_while_askd_is_down_fails_and_can_be_repeated(rig, proxy, workspace, operator):
    made = rig([PAY_A], pause=True, client=askd.Client(proxy.url, workspace.agent_key, retry_seconds=0))
    [pause] = made.invoke(START)
    operator.approve(pause["ask_id"])
    proxy.next("/asks", lambda _: None)
    with pytest.raises(askd.Unavailable):
        made.invoke(Command(resume=True))
    assert made.paid == []
    assert (made.invoke(None), made.paid) == ([], ["a"])


def test_no_resume_value_is_an_approval(rig, operator):
    made = rig([PAY_A], pause=True)
    pauses = made.invoke(START)
    for value in (True, "approve", {"decisions": [{"type": "approve"}]}):
        assert made.invoke(Command(resume=value)) == pauses
    assert made.paid == []
    operator.approve(pauses[0]["ask_id"])
    assert (made.invoke(Command(resume=True)), made.paid) == ([], ["a"])


@pytest.mark.parametrize("own_graph", [False, True])
def test_a_result_is_not_lost_while_a_parallel_call_is_still_paused(rig, operator, pending, own_graph):
    made = rig([PAY_A, PAY_B], pause=True, own_graph=own_graph)
    made.invoke(START)
    first, second = pending(2)
    operator.approve(first)
    assert [pause["ask_id"] for pause in made.invoke(None)] == [second.id]
    operator.approve(second)
    assert (made.invoke(None), made.model.heard) == ([], ("Paid a.", "Paid b."))


def test_the_calls_of_one_node_agree_when_an_answer_lands_between_their_reads(rig, proxy, workspace, operator, pending):
    made = rig([PAY_A, PAY_B], pause=True, own_graph=True, client=askd.Client(proxy.url, workspace.agent_key))
    made.invoke(START)
    for ask in pending(2):
        operator.approve(ask)
    proxy.next("/asks", lambda exchange: exchange.reply(200, exchange.forward() | {"state": "pending"}))
    if made.invoke(None):
        assert made.paid == []
        made.invoke(None)
    assert made.model.heard == ("Paid a.", "Paid b.")


def test_a_second_resume_leaves_the_thread_to_the_first_until_that_one_must_have_died(rig, operator, monkeypatch):
    made = rig([PAY_A], pause=True)
    [pause] = made.invoke(START)
    ask = operator.approve(pause["ask_id"])
    made.client.consume(ask.id, ask.action, ask.binding)
    with pytest.raises(askd.AlreadyConsumed):
        made.invoke(None)
    monkeypatch.setattr("askd.langchain._WINNERS_TIME", timedelta())
    assert (made.invoke(None), made.paid) == ([], [])
    assert "not run again" in made.model.heard[0]


def test_a_resume_goes_on_when_another_has_won_only_some_of_its_calls(rig, operator, pending):
    made = rig([PAY_A, PAY_B], pause=True)
    made.invoke(START)
    lost, won = map(operator.approve, pending(2))
    made.client.consume(lost.id, lost.action, lost.binding)
    assert (made.invoke(None), made.paid) == ([], [won.action.arguments["to"]])


def test_replaying_an_old_checkpoint_does_not_run_the_tool_again(rig, operator):
    made = rig([PAY_A], pause=True)
    [pause] = made.invoke(START)
    paused_at = made.graph.get_state(THREAD).config
    operator.approve(pause["ask_id"])
    made.invoke(None)
    with pytest.raises(askd.AlreadyConsumed):
        made.graph.invoke(None, paused_at)
    assert made.paid == ["a"]


def test_mistakes_in_the_set_up_name_their_cause(down):
    with pytest.raises(TypeError, match="misspelt"):
        ApprovalMiddleware(["pay"], client=down)

    def pay(to: str) -> None:
        """Pays."""
        pytest.fail("it ran")

    with pytest.raises(askd.InvalidValue, match="checkpointer"):
        create_agent(model([PAY_A]), [pay], middleware=[ApprovalMiddleware(client=down, pause=True)]).invoke(START)


@pytest.fixture
def checkpoints(server, workspace):
    return server.database_url(workspace.name)


@pytest.mark.parametrize("mode", ["blocking", "pause"])
def test_an_agent_that_is_killed_while_pending_finishes_in_a_new_process(spawn, checkpoints, operator, pending, mode):
    first = spawn(langchain_support.__file__, checkpoints, mode, "start")
    first.stdin.close()
    assert first.stdout.readline() == "started\n"
    [ask] = pending()
    if mode == "pause":
        assert first.stdout.readline() == "\n"
    first.kill()
    first.wait()

    second = spawn(langchain_support.__file__, checkpoints, mode, "resume")
    # By the time that the new process has started, askd has seen the old one hang up.
    assert second.stdout.readline() == "started\n"
    operator.approve(ask)
    assert second.communicate("go\n")[0] == "paid a\nPaid.\n"
    assert [ask.state for ask in operator.list_asks()] == ["consumed"]


def test_two_simultaneous_resumes_run_the_tool_twice_without_askd_and_once_with_it(example, workspace, checkpoints):
    env = {"ASKD_OPERATOR_KEY": workspace.operator_key, "CHECKPOINTS": checkpoints}
    printed, errors = example("langgraph_resume_twice", env=env).communicate()
    assert printed.splitlines() == [
        "With LangGraph alone: 2 refunded, and the thread says 'Refunded.'",
        "With askd: 1 refunded, and the thread says 'Refunded.'",
    ], errors


@pytest.fixture
def load_example(monkeypatch, workspace):
    monkeypatch.syspath_prepend(REPOSITORY / "examples/python")
    monkeypatch.setenv("ASKD_URL", workspace.url)
    monkeypatch.setenv("ASKD_KEY", workspace.agent_key)
    return importlib.import_module


REFUND = [("refund", {"order": "A-17", "cents": 900})]


def test_the_blocking_example_refunds_after_an_approval(load_example, operator, pending, background):
    scripted = model(REFUND)
    replying = background(load_example("langchain_agent").reply, scripted, "Refund A-17.")
    operator.approve(pending()[0])
    assert (replying.result(), scripted.heard) == ("Done.", ("Refunded 900 cents on A-17",))


def test_the_pausing_example_refunds_on_the_resume_after_an_approval(load_example, checkpoints, operator):
    advance, scripted = load_example("langgraph_pause").advance, model(REFUND)
    with PostgresSaver.from_conn_string(checkpoints) as saver:
        saver.setup()
        [id] = advance(scripted, saver, "t-1", "Refund A-17.")
        assert advance(scripted, saver, "t-1") == [id]
        operator.approve(id)
        assert (advance(scripted, saver, "t-1"), scripted.heard) == ([], ("Refunded 900 cents on A-17",))


def test_an_edit_that_is_approved_and_resumed_logs_no_mismatch(rig, workspace, operator):
    made = rig([PAY_A], pause=True, editable=True)
    [pause] = made.invoke(START)
    operator.approve(pause["ask_id"], arguments={"to": "b"})
    assert (made.invoke(None), made.paid) == ([], ["b"])
    logged = [event.type for event in workspace.admin.list_events(ask=pause["ask_id"])]
    assert logged == ["ask.requested", "ask.approved", "ask.consumed", "ask.outcome"]


def test_a_suspension_ends_a_call_that_would_pause_and_the_model_is_told(rig, workspace, proxy):
    proxy.next(
        "/asks", lambda exchange: exchange.reply(403, {"status": 403, "code": "suspended", "detail": "Stopped."})
    )
    with askd.Client(proxy.url, workspace.agent_key) as client:
        made = rig([PAY_A], pause=True, client=client)
        assert (made.invoke(START), made.paid) == ([], [])
    assert "has been suspended" in made.model.heard[0]
