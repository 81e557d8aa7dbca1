"""Approval for the tools of Pydantic AI. Needs `askd[pydantic-ai]`."""

import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelResponse,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_json

from askd import Action, Approval, AskdError, AsyncClient, Client, InvalidValue, StillPending
from askd._adapting import as_approved, call_key, clients, edit_note, ends_call, jsonable, misfit, refusal, refusal_of
from askd._outcome import Reporter

__all__ = ["Approvals"]

# The entry of a deferred call's metadata that holds its ask's id.
_ASK_ID = "ask_id"


@dataclass(kw_only=True)
class Approvals(AbstractCapability[Any]):
    """A capability by which each call that requires approval runs only by consuming one from askd.

    The call waits for the answer. With `pause`, the run ends with `DeferredToolRequests` instead: see `answers`.
    """

    client: Client | AsyncClient | None = None
    pause: bool = False
    editable: bool = False
    needs_person: bool | None = None
    ttl_seconds: int | None = None
    binding: Mapping[str, str] | Callable[[RunContext[Any]], Mapping[str, str]] | None = None

    def __post_init__(self) -> None:
        self._client = clients(self.client)[1]

    async def answers(self, requests: DeferredToolRequests, *, wait: float = 0.0) -> DeferredToolResults | None:
        """The results to resume with, or `None` if an ask is still pending after `wait` seconds.

        It consumes nothing, so it is safe to repeat. The results of `requests.calls` are left to the caller.
        """
        deadline = time.monotonic() + wait
        results = DeferredToolResults()
        for call in requests.approvals:
            reason = None
            # A validator or hook defers a call before it has an ask. It gets one when it reaches the tool.
            if (ask_id := requests.metadata.get(call.tool_call_id, {}).get(_ASK_ID)) is not None:
                ask = await self._client.get(ask_id, wait=max(0.0, deadline - time.monotonic()))
                if ask.state == "pending":
                    return None
                reason = refusal_of(ask)
                if ask.answer:
                    results.answered_by[call.tool_call_id] = ask.answer.by
            results.approvals[call.tool_call_id] = ToolApproved() if reason is None else ToolDenied(reason)
        return results

    @classmethod
    def get_serialization_name(cls) -> str | None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Innermost, so that no other capability changes the arguments after they are bound.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Gate(toolset, self)

    async def _consume(self, name: str, arguments: dict[str, Any], ctx: RunContext[Any]) -> Approval:
        # Providers reuse call ids, and a resumed run has a new id. The model's response is unique, and is saved.
        response = next((message for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), None)
        if response is None:
            session, origin = ctx.conversation_id, [ctx.run_id or "", str(ctx.run_step)]
        else:
            session, origin = response.conversation_id, [response.run_id or "", _instant(response)]
        binding = self.binding(ctx) if callable(self.binding) else self.binding
        options: dict[str, Any] = {
            "key": call_key("pydantic-ai", *origin, ctx.tool_call_id or ""),
            "binding": ({"session": session} if session else {}) | dict(binding or {}),
            "editable": self.editable,
            "needs_person": self.needs_person,
            "ttl_seconds": self.ttl_seconds,
        }
        if not self.pause:
            return await self._client.require(name, arguments, **options)
        ask = await self._client.request(name, arguments, **options)
        try:
            return await self._client.consume(ask.id, Action(name, arguments), ask.binding)
        except StillPending:
            raise ApprovalRequired({_ASK_ID: ask.id}) from None


def _instant(response: ModelResponse) -> str:
    return response.timestamp.astimezone(UTC).isoformat()


@dataclass(kw_only=True)
class _MarkedTool(ToolsetTool[Any]):
    """A tool with `requires_approval`, shown to the run as a plain one so that its calls reach the gate."""

    original: ToolsetTool[Any]


@dataclass
class _Gate(WrapperToolset[Any]):
    approvals: Approvals

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        return {
            name: _MarkedTool(
                toolset=tool.toolset,
                tool_def=replace(tool.tool_def, kind="function"),
                max_retries=tool.max_retries,
                args_validator=tool.args_validator,
                args_validator_func=tool.args_validator_func,
                original=tool,
            )
            if tool.tool_def.kind == "unapproved"
            else tool
            for name, tool in tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if isinstance(tool, _MarkedTool):
            tool = tool.original
        elif not ctx.tool_call_approved:
            try:
                return await super().call_tool(name, tool_args, ctx, tool)
            except ApprovalRequired:
                pass

        # The run's own word that a call is approved counts for nothing: it may be a replay, or come from a browser.
        try:
            approval = await self.approvals._consume(name, jsonable(tool_args), ctx)
        except AskdError as error:
            if self.approvals.pause and not ends_call(error):
                raise
            return ToolDenied(refusal(error))
        async with Reporter(self.approvals._client, approval, CallDeferred) as reporter:
            ctx = replace(ctx, tool_call_approved=True)
            try:
                if approval.edited:
                    tool_args = await _edited(approval.arguments, ctx, tool)
                # The tool takes the validated objects, not the snapshot, and a hook may have kept them.
                if not as_approved(tool_args, approval):
                    raise InvalidValue("Validation or other code changes the arguments from those that were approved.")
            except InvalidValue as error:
                return ToolDenied(refusal(error))
            reporter.start()
            result = await super().call_tool(name, tool_args, ctx, tool)
        return _with_note(result, edit_note(approval)) if approval.edited else result


def _with_note(result: Any, note: str) -> ToolReturn[Any]:
    """Beside the tool's value, which keeps its type."""
    if not isinstance(result, ToolReturn):
        return ToolReturn(result, content=note)
    content = [result.content] if isinstance(result.content, str) else result.content or []
    return replace(result, content=[*content, note])


async def _edited(edit: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    """The person's arguments as the tool's own types."""
    try:
        # The ask shows fields by their names, not their aliases.
        arguments: dict[str, Any] = tool.args_validator.validate_json(
            to_json(edit), context=ctx.validation_context, by_name=True
        )
    except ValidationError as error:
        raise misfit("The approver's edit", error) from error
    if tool.args_validator_func is not None:
        checked = tool.args_validator_func(ctx, **arguments)
        if inspect.isawaitable(checked):
            await checked
    return arguments
