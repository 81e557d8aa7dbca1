"""What `guard` and the adapters report of a call that was approved."""

import asyncio
import contextlib
import json

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langchain_support import START, model
from runtimes import in_openai_agents, in_pydantic_ai

import askd
from askd.langchain import ApprovalMiddleware
from askd.openai_agents import require_approval
from askd.pydantic_ai import Approvals

SECRET = "postgres://app:hunter2@db"


class Declined(ToolException):
    pass


def refund(amount: int) -> str:
    """Refunds."""
    if amount < 0:
        raise Declined(SECRET)
    return f"refunded {amount} from {SECRET}"


async def by_guard(client, amount):
    return client.guard(refund)(amount)


async def by_async_guard(client, amount):
    async def awaited(amount):
        return refund(amount)

    return await client.guard(awaited)(amount)


async def by_guarded_generator(client, amount):
    def generator(amount):
        yield refund(amount)

    return "".join(client.guard(generator)(amount))


async def by_guard_that_returns_a_coroutine(client, amount):
    return await client.guard(lambda amount: asyncio.to_thread(refund, amount), name="refund")(amount)


def graph(client, amount, tool=refund):
    return create_agent(model([("refund", {"amount": amount})]), [tool], middleware=[ApprovalMiddleware(client=client)])


async def by_langchain(client, amount):
    return graph(client, amount).invoke(START)["messages"][-2].text


async def by_async_langchain(client, amount):
    return (await graph(client, amount).ainvoke(START))["messages"][-2].text


async def by_openai_agents(client, amount, tool=None):
    tools = [require_approval(client=client)(tool or agents.function_tool(refund))]
    support = agents.Agent("support", tools=tools, model=in_openai_agents.scripted({"amount": amount}))
    return (await agents.Runner.run(support, "Go.")).final_output


async def by_pydantic_ai(client, amount):
    support = pydantic_ai.Agent(in_pydantic_ai.scripted({"amount": amount}), capabilities=[Approvals(client=client)])
    support.tool_plain(requires_approval=True)(refund)
    return (await support.run("Go.")).output


every_way = pytest.mark.parametrize(
    "run",
    [
        by_guard,
        by_async_guard,
        by_guarded_generator,
        by_guard_that_returns_a_coroutine,
        by_langchain,
        by_async_langchain,
        by_openai_agents,
        by_pydantic_ai,
    ],
)


def declines(run):
    """The OpenAI Agents SDK gives an error to the model. The others raise it."""
    return contextlib.nullcontext() if run is by_openai_agents else pytest.raises(Declined, match="hunter2")


@pytest.fixture
def outcomes(workspace, operator):
    """Allows every call. Gives the status and note of each ask so far."""
    workspace.set_policy({"name": "all", "when": "true", "then": "allow"})
    return lambda: [ask.outcome and (ask.outcome.status, ask.outcome.note) for ask in operator.list_asks()]


@every_way
async def test_a_return_and_a_raise_are_reported_without_the_result_or_the_message(run, agent, outcomes):
    assert "refunded 5" in await run(agent, 5)
    with declines(run):
        await run(agent, -5)
    assert outcomes() == [("succeeded", None), ("failed", "Raised Declined.")]


@every_way
async def test_a_report_that_fails_is_logged_and_hides_neither_result_nor_error(
    run, workspace, proxy, outcomes, caplog
):
    proxy.next("/outcome", lambda exchange: exchange.reply(503, ""))
    proxy.next("/outcome", lambda exchange: exchange.reply(200, "<h1>Sign in</h1>"))
    with askd.Client(proxy.url, workspace.agent_key, retry_seconds=0) as client:
        assert "refunded 5" in await run(client, 5)
        with declines(run):
            await run(client, -5)
    assert (outcomes(), caplog.text.count("was not reported")) == ([None, None], 2)


async def test_a_cancelled_function_has_failed(agent, outcomes):
    started = asyncio.Event()

    @agent.guard
    async def slow():
        started.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(slow())
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert outcomes() == [("failed", "Raised CancelledError.")]


def test_an_outcome_that_the_function_reports_itself_stands(agent, outcomes, caplog):
    @agent.guard(key="own")
    def partly():
        agent.report_outcome(askd.ask_id("own"), "failed", note="Two of three.")

    partly()
    assert (outcomes(), caplog.text) == ([("failed", "Two of three.")], "")


def test_an_edit_that_does_not_fit_is_reported_as_not_run(agent, operator):
    with pytest.raises(askd.InvalidValue):
        agent.guard(refund, editable=True, on_pending=lambda ask: operator.approve(ask, arguments={"sum": 1}))(5)
    [ask] = operator.list_asks()
    assert (ask.outcome.status, ask.outcome.note.startswith("Not run")) == ("failed", True)


def test_an_error_that_a_langchain_tool_handles_has_failed(agent, outcomes):
    graph(agent, -5, StructuredTool.from_function(refund, handle_tool_error=True)).invoke(START)
    assert outcomes() == [("failed", "The tool returned an error.")]


async def test_an_openai_tool_that_times_out_has_failed(agent, outcomes):
    async def stall(amount: int) -> str:
        await asyncio.Event().wait()

    async def invoke(_context, text):
        await stall(**json.loads(text))

    by_hand = agents.FunctionTool("refund", "", {"type": "object"}, invoke, strict_json_schema=False)
    for tool in (agents.function_tool(stall, name_override="refund"), by_hand):
        tool.timeout_seconds = 0.01
        assert "timed out" in await by_openai_agents(agent, 5, tool)
    assert outcomes() == [("failed", "Raised CancelledError.")] * 2
