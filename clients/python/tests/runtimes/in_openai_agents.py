import json

from agents import Agent, Runner, RunState, function_tool, set_trace_processors, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from askd.openai_agents import apply_answers, named_run, require_approval

set_tracing_disabled(True)
set_trace_processors([])


def scripted(*arguments, tool="refund", namespace=None):
    def respond(call):
        if outputs := [item["output"] for item in call.input if item.get("type") == "function_call_output"]:
            return [assistant_message(json.dumps(outputs))]
        return [function_call(tool, each, call_id=f"call_{n}", namespace=namespace) for n, each in enumerate(arguments)]

    return ScriptedModel([ModelStep.respond(respond)] * 20)


class Runtime:
    def __init__(self, client, *, pause=False, job="job", binding=None, **options):
        self.ran = []
        self.job = job
        self.binding = binding

        @require_approval(client=client, pause=pause, **options)
        @function_tool
        def refund(amount: int) -> str:
            self.ran.append(amount)
            return f"refunded {amount}"

        self.agent = Agent(name="support", tools=[refund], model=scripted())

    async def start(self, *amounts):
        self.agent.model = scripted(*({"amount": amount} for amount in amounts))
        with named_run(self.job, binding=self.binding):
            result = await Runner.run(self.agent, "Refund.")
            while result.interruptions:
                state = result.to_state()
                saved = state.to_string()
                if not await apply_answers(state):
                    return saved
                result = await Runner.run(self.agent, state)
            return json.loads(result.final_output)

    async def start_or_restart(self, amount, _saved):
        await self.start(amount)

    async def prepare(self, saved, wait=0):
        state = await RunState.from_string(self.agent, saved)
        with named_run(self.job, binding=self.binding):
            return state if await apply_answers(state, wait=wait) else None

    async def finish(self, state):
        with named_run(self.job, binding=self.binding):
            return json.loads((await Runner.run(self.agent, state)).final_output)

    async def resume(self, saved, wait=0):
        state = await self.prepare(saved, wait)
        return state and await self.finish(state)
