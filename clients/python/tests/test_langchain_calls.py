"""Which LangChain calls are guarded, what their asks show, and Ctrl-C. The common scenarios are in test_langchain.py."""

import uuid
from datetime import date
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.tools import StructuredTool
from langchain_support import START, THREAD, model
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel, Field, field_validator

from askd.langchain import ApprovalMiddleware


@pytest.fixture
def heard(agent):
    """Has the model call `pay` once, and returns what it is told."""

    def run(tools, arguments, *, guarded=None, before=()):
        scripted = model([("pay", arguments)])
        approvals = ApprovalMiddleware(guarded, client=agent, editable=True)
        create_agent(scripted, tools, middleware=[*before, approvals]).invoke(START)
        return scripted.heard[0]

    return run


@pytest.fixture
def approved(heard, background, operator, pending):
    """Returns the arguments that the ask shows, and what the model is told once it is approved."""

    def run(tools, arguments, *, edit=None, **options):
        running = background(heard, tools, arguments, **options)
        return operator.approve(pending()[0], arguments=edit).action.arguments, running.result()

    return run


def test_the_ask_shows_what_the_tool_receives_not_what_the_model_wrote(approved):
    def pay(cents: int, on: date, urgent: bool = True) -> str:
        """Pays."""
        return f"{cents!r} {on!r} {urgent}"

    shown, told = approved([pay], {"cents": "40", "on": 86400, "dry_run": True})
    assert (shown, told) == ({"cents": 40, "on": "1970-01-02", "urgent": True}, "40 datetime.date(1970, 1, 2) True")


def test_injected_arguments_reach_the_tool_and_the_model_cannot_put_them_in_the_ask(approved):
    def pay(
        to: str, state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId], runtime: ToolRuntime
    ) -> str:
        """Pays."""
        return f"{to} {len(state['messages'])} {id} {runtime.tool_call_id}"

    assert approved([pay], {"to": "a", "state": {}, "id": "other"}) == ({"to": "a"}, "a 2 call_0 call_0")


def test_a_default_that_differs_each_time_runs_as_it_was_shown(approved):
    class Payment(BaseModel):
        reference: uuid.UUID = Field(default_factory=uuid.uuid4)

    shown, told = approved(
        [tool("pay", args_schema=Payment, description="Pays.")(lambda reference: str(reference))], {}
    )
    assert shown == {"reference": told}


class Capped(BaseModel):
    cents: int = 5

    @field_validator("cents")
    @classmethod
    def at_most_100(cls, cents):
        return min(cents, 100)


CAPPED = tool("pay", args_schema=Capped, description="Pays.")(lambda cents: f"Paid {cents}.")


@pytest.mark.parametrize("edit", [{"cents": "lots"}, {"cents": 900}, {}, {"cents": 7, "dry_run": True}])
def test_an_edit_that_validation_refuses_or_changes_runs_nothing(approved, edit):
    assert approved([CAPPED], {"cents": 40}, edit=edit)[1].startswith("This call was not run")


def test_arguments_that_do_not_fit_go_back_to_the_model_and_ask_nobody(heard, operator):
    assert "cents: Input should be a valid integer" in heard([CAPPED], {"cents": "many"})
    assert list(operator.list_asks()) == []


def test_a_tool_with_a_json_schema_is_bound_to_the_models_arguments(approved):
    pay = StructuredTool(name="pay", args_schema={"type": "object"}, func=lambda **given: repr(given))
    assert approved([pay], {"cents": "40"}) == ({"cents": "40"}, "{'cents': '40'}")


def send() -> str:
    """Sends."""
    return "Sent."


def test_a_guarded_function_is_guarded_under_another_name(approved):
    assert approved([tool("pay")(send)], {}, guarded=[send]) == ({}, "Sent.")


def test_a_call_that_a_middleware_redirects_to_a_guarded_tool_is_guarded(approved):
    guarded = tool(send)
    redirect = wrap_tool_call(lambda request, handler: handler(request.override(tool=guarded)))
    assert approved([guarded], {}, guarded=[guarded], before=[redirect]) == ({}, "Sent.")


def test_a_call_id_used_again_under_another_messages_key_gets_a_new_ask(agent, operator):
    class State(TypedDict):
        chat: Annotated[list, add_messages]

    approvals = ApprovalMiddleware(client=agent, pause=True)
    node = ToolNode([send], messages_key="chat", wrap_tool_call=approvals.wrap_tool_call)
    graph = StateGraph(State).add_node("tools", node).set_entry_point("tools").compile(InMemorySaver())
    for _ in range(2):
        [pause] = graph.invoke({"chat": [model([("send", {})]).invoke("Go.")]}, THREAD)["__interrupt__"]
        operator.approve(pause.value["ask_id"])
        assert graph.invoke(None, THREAD)["chat"][-1].content == "Sent."


INTERRUPTED = '''
import signal, sys, threading, time, traceback
from langchain.agents import create_agent
from langchain_support import START, model
from askd.langchain import ApprovalMiddleware

def pay() -> None:
    """Pays."""
    print("paid")

def run(calls):
    create_agent(model([("pay", {})] * calls), [pay], middleware=[ApprovalMiddleware()]).invoke(START)

def interrupt():
    main = threading.main_thread().ident
    for _ in range(2):
        sys.stdin.readline()
        # An executor that is interrupted while it starts a thread loses track of that thread.
        while any(frame.f_code.co_name == "submit" for frame, _ in traceback.walk_stack(sys._current_frames()[main])):
            time.sleep(0.01)
        signal.pthread_kill(main, signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, daemon=True).start()
for calls in (1, 2):
    try:
        run(calls)
    except KeyboardInterrupt:
        print("interrupted")
        if calls == 2:
            run(1)
'''


def test_ctrl_c_cancels_the_asks_of_a_blocking_invoke_and_not_those_of_a_later_one(spawn, operator, pending):
    child = spawn("-c", INTERRUPTED)
    for calls in (1, 2):
        pending(calls)
        print(file=child.stdin, flush=True)
        assert child.stdout.readline() == "interrupted\n"
    operator.approve(pending()[0])
    assert child.stdout.read() == "paid\n"
    assert [ask.cause for ask in operator.list_asks()] == ["cancelled"] * 3 + [None]
