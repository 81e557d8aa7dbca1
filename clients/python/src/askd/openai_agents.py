"""Approval for the function tools of the OpenAI Agents SDK. Needs `askd[openai-agents]`."""

import copy
import functools
import inspect
import json
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agents import (
    FunctionTool,
    RunState,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    UserError,
)
from agents.function_schema import function_schema
from agents.tool import invoke_function_tool
from agents.tool_context import ToolContext
from pydantic import BaseModel, ValidationError

from askd import Action, Approval, AskdError, AsyncClient, Client, InvalidValue
from askd._adapting import as_approved, call_key, clients, ends_call, jsonable, misfit, refusal, refusal_of
from askd._asking import Terms
from askd._outcome import Reporter

__all__ = ["apply_answers", "named_run", "require_approval"]


@dataclass(frozen=True)
class _Run:
    key: str
    binding: dict[str, str]


# The SDK gives a run no id that survives `RunState.to_string()`, so the application names it.
_RUN: ContextVar[_Run | None] = ContextVar("askd_run", default=None)


@contextmanager
def named_run(key: str, *, binding: Mapping[str, str] | None = None) -> Iterator[None]:
    """Name the run that starts or resumes in this block, so that any process finds its asks again.

    `key` must be the run's own, such as the id under which its state is saved. `binding` goes on each of its asks.
    """
    if not key:
        raise UserError("askd: a run's key cannot be empty")
    token = _RUN.set(_Run(key, dict(binding or {})))
    try:
        yield
    finally:
        _RUN.reset(token)


def require_approval(
    *,
    client: Client | AsyncClient | None = None,
    pause: bool = False,
    needs_person: bool | None = None,
    ttl_seconds: int | None = None,
) -> Callable[[FunctionTool], FunctionTool]:
    """Make a copy of a function tool that runs only by consuming an approval.

    The call waits for the answer. With `pause`, it interrupts the run instead: see `apply_answers`.
    """
    terms: Terms = {"needs_person": needs_person, "ttl_seconds": ttl_seconds}

    def guard(tool: FunctionTool) -> FunctionTool:
        if not isinstance(tool, FunctionTool):
            raise UserError("askd: require_approval takes a FunctionTool; put it above @function_tool")
        guarded = copy.copy(tool)
        guarded.on_invoke_tool = _Gate(tool, clients(client)[1], pause, terms)
        guarded.needs_approval = pause
        # The gate applies the timeout to the tool alone, not to the person.
        guarded.timeout_seconds = None
        guarded.tool_output_guardrails = [ToolOutputGuardrail(_pass_refusal), *(tool.tool_output_guardrails or [])]
        return guarded

    return guard


async def apply_answers(state: RunState[Any, Any], *, wait: float = 0.0) -> bool:
    """Ask about each call that `require_approval` paused, and record the answers in `state`.

    Returns whether all are answered, after at most `wait` seconds. It consumes nothing, so it is safe to repeat.
    Other interruptions are left to the caller.
    """
    deadline = time.monotonic() + wait
    asked = []
    for item in state.get_interruptions():
        if (gate := _gate_of(item)) is None:
            continue
        name, text = item.qualified_name or "", item.arguments or ""
        options = gate.options(item.agent.name, name, item.call_id or "", text)
        try:
            asked.append((item, gate.client, await gate.client.request(name, gate.arguments(text), **options)))
        except AskdError as error:
            if not ends_call(error):
                raise
            state.reject(item, rejection_message=refusal(error))

    settled = True
    for item, client, ask in asked:
        ask = await client.get(ask.id, wait=max(0.0, deadline - time.monotonic()))
        if ask.state == "pending":
            settled = False
        elif (reason := refusal_of(ask)) is not None:
            state.reject(item, rejection_message=reason)
        else:
            state.approve(item)
    return settled


class _Refusal(str):
    """Text for the model that stands in for a tool's output."""

    __slots__ = ()


def _pass_refusal(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    # A rejection reaches the model even where the tool has an output schema, which plain text would not fit.
    if isinstance(data.output, _Refusal):
        return ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return ToolGuardrailFunctionOutput.allow()


class _Gate:
    """Stands in for a tool's `on_invoke_tool`."""

    def __init__(self, tool: FunctionTool, client: AsyncClient, pause: bool, terms: Terms) -> None:
        self.client = client
        self._tool = tool
        self._pause = pause
        self._terms = terms
        self._parameters = _parameters_of(tool)

    def options(self, agent: str, name: str, call_id: str, text: str) -> dict[str, Any]:
        run = _RUN.get()
        if run is None:
            if self._pause:
                raise UserError(f"askd: {name} pauses, so answer and resume its run inside `with named_run(key):`")
            return {**self._terms}
        # Some providers number their calls from zero, so a nested or repeated run may reuse an id for other arguments.
        key = call_key("openai-agents", run.key, agent, name, call_id, text)
        return {"key": key, "binding": run.binding, **self._terms}

    def arguments(self, text: str) -> dict[str, Any]:
        """What the tool receives for the model's text: with defaults filled in, and unknown keys dropped."""
        text = text or "{}"
        try:
            if self._parameters is None:
                values = json.loads(text, parse_float=Decimal, object_pairs_hook=_without_duplicates)
            else:
                values = vars(_validated(self._parameters, text))
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise misfit("The input", error) from error
        if not isinstance(values, dict):
            raise InvalidValue("The input is not a JSON object.")
        arguments: dict[str, Any] = jsonable(values)
        return arguments

    async def __call__(self, context: ToolContext[Any], text: str) -> Any:
        name = context.qualified_tool_name
        options = self.options(context.agent.name if context.agent else "", name, context.tool_call_id, text)
        try:
            approval = await self._consume(name, self.arguments(text), options)
        except AskdError as error:
            if self._pause and not ends_call(error):
                raise
            return _Refusal(refusal(error))
        async with Reporter(self.client, approval) as reporter:
            try:
                # The SDK validates the text anew, and a default or validator may not repeat itself.
                if not as_approved(self.arguments(text), approval):
                    raise InvalidValue("Its arguments come out differently each time that they are validated.")
            except InvalidValue as error:
                return _Refusal(refusal(error))
            tool = _noting_errors(self._tool, reporter)
            reporter.start()
            if tool.timeout_seconds is None and self._parameters is not None:
                # Called directly, the tool's own error text is still exempt from its output schema.
                return await tool.on_invoke_tool(context, text)
            return await invoke_function_tool(function_tool=tool, context=context, arguments=text)

    async def _consume(self, name: str, arguments: dict[str, Any], options: dict[str, Any]) -> Approval:
        if not self._pause:
            return await self.client.require(name, arguments, **options)
        # The ask belongs to the saved state, so a resume that fails or is cancelled must not cancel it.
        ask = await self.client.request(name, arguments, **options)
        return await self.client.consume(ask.id, Action(name, arguments), ask.binding, wait=math.inf)


def _noting_errors(tool: FunctionTool, reporter: Reporter) -> FunctionTool:
    """A copy of the tool for one call. The SDK turns an error or a timeout into a result that looks like any other."""

    def noting(invoke: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        @functools.wraps(invoke)
        async def noted(*args: Any) -> Any:
            try:
                return await invoke(*args)
            except BaseException as error:
                reporter.fail(error)
                raise

        return noted

    copied = copy.copy(tool)
    # The copy has its own wrapper that catches errors, if the tool has one. There is no public way to see inside it.
    wrapper: Any = copied.on_invoke_tool
    if wrapper is not tool.on_invoke_tool and hasattr(wrapper, "_invoke_tool_impl"):
        wrapper._invoke_tool_impl = noting(wrapper._invoke_tool_impl)
    else:
        copied.on_invoke_tool = noting(tool.on_invoke_tool)
    return copied


def _gate_of(item: ToolApprovalItem) -> _Gate | None:
    for tool in item.agent.tools:
        if isinstance(tool, FunctionTool) and tool.qualified_name == item.qualified_name:
            return tool.on_invoke_tool if isinstance(tool.on_invoke_tool, _Gate) else None
    return None


def _parameters_of(tool: FunctionTool) -> type[BaseModel] | None:
    """The model of a decorated function's parameters. Any other tool takes the JSON text as it is."""
    function = getattr(tool, "__wrapped__", None)
    if function is None:
        return None
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        function = function.__call__
    return function_schema(function, use_docstring_info=False, strict_json_schema=False).params_pydantic_model


def _validated(parameters: type[BaseModel], text: str) -> BaseModel:
    try:
        return parameters(**json.loads(text))
    except ValidationError:
        # The SDK also lets JSON's spellings stand for strict dates, UUIDs and tuples.
        return parameters.model_validate_json(text)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a key is repeated")
    return members
