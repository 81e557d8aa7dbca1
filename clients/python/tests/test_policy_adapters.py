"""Each adapter under a policy. The `policy` fixture has the rules."""

import asyncio

import pytest
import runtimes
from kernel.approval import ApprovalIdentity, build_approval_invocation
from langchain.agents import create_agent
from langchain_support import START, THREAD, model
from langgraph.checkpoint.memory import InMemorySaver

from askd import Client
from askd.langchain import ApprovalMiddleware
from askd.lisa import AskdApprovalService

pytestmark = pytest.mark.usefixtures("policy")
either_way = pytest.mark.parametrize("pause", [False, True])


class InLangChain:
    """As much of the face of `runtimes` as these tests use."""

    def __init__(self, client, **options):
        self.ran = []
        self.options = {"middleware": [ApprovalMiddleware(client=client, **options)], "checkpointer": InMemorySaver()}

    async def start(self, *amounts):
        def refund(amount: int) -> str:
            """Refunds."""
            self.ran.append(amount)
            return f"refunded {amount}"

        self.model = model([("refund", {"amount": amount}) for amount in amounts])
        self.graph = create_agent(self.model, [refund], **self.options)
        return await self.advance(START) or "paused"

    async def resume(self, _saved):
        return await self.advance(None)

    async def advance(self, given):
        return None if "__interrupt__" in await self.graph.ainvoke(given, THREAD) else list(self.model.heard)


@pytest.fixture(params=["langchain", "openai_agents", "pydantic_ai", "lisa"])
def name(request):
    return request.param


@pytest.fixture
def make(name):
    return InLangChain if name == "langchain" else runtimes.load(name)


@either_way
async def test_a_call_that_a_rule_allows_runs_without_a_pause(make, agent, operator, pause):
    runtime = make(agent, pause=pause)
    assert (await runtime.start(5), runtime.ran) == (["refunded 5"], [5])
    assert [(ask.state, ask.answer.via) for ask in operator.list_asks()] == [("consumed", "policy")]


@either_way
@pytest.mark.parametrize("name", ["langchain", "openai_agents", "pydantic_ai"])
async def test_only_a_call_that_waits_in_place_consumes_with_its_request(make, workspace, proxy, pause):
    with Client(proxy.url, workspace.agent_key) as client:
        assert await make(client, pause=pause).start(5) == ["refunded 5"]
    assert {"consume" in request.body for request in proxy.saw("/asks")} == {not pause}
    assert len(proxy.saw("/consume")) == (1 if pause else 0)


@either_way
async def test_a_call_that_a_rule_denies_gives_the_model_the_rule_without_a_pause(make, agent, pause):
    runtime = make(agent, pause=pause)
    [told] = await runtime.start(5000)
    assert "denied" in told
    assert "huge" in told
    assert runtime.ran == []


@either_way
@pytest.mark.parametrize("name", ["langchain", "openai_agents", "pydantic_ai"])
async def test_a_call_that_needs_a_person_waits_though_a_rule_allows_it(make, agent, finance, asked, pause):
    runtime = make(agent, pause=pause, needs_person=True)
    run = asyncio.create_task(runtime.start(5))
    if pause:
        await run  # An answer that came sooner would leave nothing to pause for.
    [ask] = await asked()
    for person in finance:
        person.approve(ask)
    await (runtime.resume(await run) if pause else run)
    assert (ask.needs_person, runtime.ran) == (True, [5])


@either_way
@pytest.mark.parametrize("name", ["langchain", "openai_agents", "pydantic_ai"])
async def test_a_call_that_was_denied_for_the_session_runs_nothing_and_does_not_pause(make, agent, finance, pause):
    binding = {"session": "s-1"}
    finance[0].deny(agent.request("refund", {"amount": 40}, binding=binding), reason="Paid before.", for_session=True)
    runtime = make(agent, pause=pause, binding=binding)
    [told] = await runtime.start(40)
    assert "Paid before." in told
    assert runtime.ran == []


async def test_a_paused_run_resumes_only_with_the_second_vote(make, agent, finance, asked):
    runtime = make(agent, pause=True)
    saved = await runtime.start(40)
    [ask] = await asked()
    finance[0].approve(ask)
    assert (await runtime.resume(saved), runtime.ran) == (None, [])
    finance[1].approve(ask)
    assert (await runtime.resume(saved), runtime.ran) == (["refunded 40"], [40])


async def test_a_waiting_call_with_one_vote_runs_nothing_once_the_other_denies(make, agent, finance, asked):
    runtime = make(agent)
    run = asyncio.create_task(runtime.start(40))
    [ask] = await asked()
    finance[0].approve(ask)
    finance[1].deny(ask, reason="Paid before.")
    assert "Paid before." in (await run)[0]
    assert runtime.ran == []


@pytest.mark.parametrize("name", ["langchain", "openai_agents", "pydantic_ai"])
async def test_of_parallel_calls_only_the_one_that_needs_people_is_waited_for(make, agent, finance, asked):
    runtime = make(agent, pause=True)
    saved = await runtime.start(5, 5000, 40)
    [ask] = await asked()
    for person in finance:
        person.approve(ask)
    await runtime.resume(saved)
    assert (ask.action.arguments, sorted(runtime.ran)) == ({"amount": 40}, [5, 40])


@either_way
@pytest.mark.parametrize("name", ["langchain", "pydantic_ai"])
async def test_an_edit_runs_once_the_second_person_approves_it(make, agent, finance, asked, pause):
    runtime = make(agent, pause=pause, editable=True)
    run = asyncio.create_task(runtime.start(40))
    edited = finance[0].approve((await asked())[0], arguments={"amount": 30})
    if pause:
        assert await runtime.resume(await run) is None
    finance[1].approve(edited, digest=edited.proposed.digest)
    await (runtime.resume(await run) if pause else run)
    assert runtime.ran == [30]


def invocation(user_id):
    target = {"target_kind": "tool", "target_id": "refund", "pack_id": "billing", "effect": "write"}
    identity = ApprovalIdentity(user_id=user_id)
    return build_approval_invocation(**target, parameters={"amount": 40}, identity=identity, pack_config={})


async def test_a_lisa_host_s_approval_that_is_one_vote_of_two_gives_no_receipt(agent, finance):
    first, second = (AskdApprovalService(agent, operator=person) for person in finance)
    call = await first.request(invocation("u-7"))
    for _ in range(2):
        assert await first.approve(call.request_id, call.identity) is None
    assert ((await first.get(call.request_id)).state, await first.consume(call.request_id, call)) == ("pending", None)
    assert await second.approve(call.request_id, call.identity)
    assert await first.consume(call.request_id, call)


async def test_a_lisa_host_does_not_relay_the_approval_of_a_requester_who_is_excluded(workspace, agent, operator):
    workspace.set_policy({"name": "not-oneself", "when": "true", "then": "ask", "exclude_requester": True})
    service = AskdApprovalService(agent, operator=operator)
    call = await service.request(invocation("u-7"))
    assert await service.approve(call.request_id, call.identity) is None
    ask = operator.get(call.request_id)
    assert (ask.state, ask.votes) == ("pending", [])
    operator.approve(ask)
    assert await service.consume(call.request_id, call)

    with pytest.raises(PermissionError, match="not-oneself"):
        await service.request(invocation(""))
