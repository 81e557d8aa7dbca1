"""Approvals for the tool calls of LangChain agents and LangGraph graphs. Needs the `langchain` extra."""

import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn, TypeAlias

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from . import _asking
from ._adapting import call_key, clients, edit_note, ends_call, refusal
from ._calls import Patience, Request, call, seconds
from ._client import AsyncClient, Client
from ._ctrl_c import ended_by_ctrl_c
from ._errors import AlreadyConsumed, AskdError, InvalidValue
from ._langchain_calls import message_of, others_in_message, received, shares_its_node, thread_of, with_approved
from ._models import Approval, Ask, load
from ._outcome import Reporter
from ._steps import Flow

__all__ = ["ApprovalMiddleware"]

_Result: TypeAlias = ToolMessage | Command[Any]

# For this long, whoever consumed an approval is taken to be alive, and about to record the tool's result.
_WINNERS_TIME = timedelta(minutes=5)

# The threads of one node share its resume values, and LangGraph does not lock them.
_lock = threading.Lock()
_blockers: deque[tuple[object, Ask | None]] = deque(maxlen=256)


class ApprovalMiddleware(AgentMiddleware[Any, Any, Any]):
    """Runs a tool only after consuming an approval for that call. Put it last, so that nothing changes the call later.

    `tools` are those that need approval; by default, all do. A call waits in place, for up to `timeout` seconds, or
    with `pause` interrupts the graph. The binding's `session` is the thread's id, unless `binding` gives another.
    """

    def __init__(
        self,
        tools: Iterable[BaseTool | Callable[..., Any]] | None = None,
        *,
        client: Client | AsyncClient | None = None,
        pause: bool = False,
        editable: bool = False,
        needs_person: bool | None = None,
        binding: Mapping[str, str] | Callable[[ToolCallRequest], Mapping[str, str]] | None = None,
        ttl_seconds: int | None = None,
        timeout: float | None = None,
    ) -> None:
        super().__init__()
        if pause and timeout is not None:
            raise InvalidValue("A paused graph does not wait, so it has no `timeout`. Set `ttl_seconds`.")
        self._tools = None if tools is None else list(tools)
        self._names = {_name(tool) for tool in self._tools or ()}
        self._client, _ = clients(client)
        self._pause = pause
        self._binding = binding
        self._terms: _asking.Options = {"editable": editable, "needs_person": needs_person, "ttl_seconds": ttl_seconds}
        self._timeout = float("inf") if timeout is None else seconds("timeout", timeout)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        if not self._guards(request):
            return handler(request)
        run = self._client._transport.run
        try:
            wanted, asking = self._draft(request)
            # A paused call's ask belongs to the thread, which can be resumed again.
            with ended_by_ctrl_c(lambda: self._pause or run(_asking.cancel(Patience(0), wanted.id))):
                approval = run(self._consume(request, wanted, asking))
        except AskdError as error:
            return self._refuse(request, error)
        with Reporter(self._client, approval, ParentCommand) as reporter:
            try:
                approved = with_approved(request, approval)
            except AskdError as error:
                return self._refuse(request, error)
            reporter.start()
            return _noting_edit(approval, _noting_error(reporter, handler(approved)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        if not self._guards(request):
            return await handler(request)
        try:
            approval = await self._client._transport.arun(self._consume(request, *self._draft(request)))
        except AskdError as error:
            return self._refuse(request, error)
        async with Reporter(self._client, approval, ParentCommand) as reporter:
            try:
                approved = with_approved(request, approval)
            except AskdError as error:
                return self._refuse(request, error)
            reporter.start()
            return _noting_edit(approval, _noting_error(reporter, await handler(approved)))

    def _guards(self, request: ToolCallRequest) -> bool:
        if self._tools is None or request.tool_call["name"] in self._names:
            return True
        # The tool may have another name than its function, or than the call that a middleware has redirected to it.
        functions = [getattr(request.tool, field, None) for field in ("func", "coroutine")]
        return getattr(request.tool, "name", None) in self._names or any(each in self._tools for each in functions)

    def _refuse(self, request: ToolCallRequest, error: AskdError) -> ToolMessage:
        if self._pause and (thread_of(request) is None or not ends_call(error) or self._lost_race(request, error)):
            raise error
        tool_call = request.tool_call
        return ToolMessage(refusal(error), name=tool_call["name"], tool_call_id=tool_call["id"], status="error")

    def _lost_race(self, request: ToolCallRequest, error: AskdError) -> bool:
        """Whether another resume is carrying the thread on. This one would write its refusal over that one's result."""
        consumed_at = error.ask.consumed_at if isinstance(error, AlreadyConsumed) and error.ask else None
        if consumed_at is None or datetime.now(UTC) - consumed_at > _WINNERS_TIME:
            return False
        # Of several calls, each resume can win some, and then none would go on.
        return not any(map(self._guards, others_in_message(request)))

    def _consume(self, request: ToolCallRequest, wanted: _asking.Call, asking: Request) -> Flow[Approval]:
        patience = self._client._patience
        if not self._pause:
            patience = replace(patience, deadline=time.monotonic() + self._timeout)
            return (yield from _asking.require(patience, wanted, asking, None))

        asks = [load(Ask, (yield from call(patience, asking)))]
        # A node that is interrupted loses its results, so none of its calls may run while another is pending.
        for other in filter(self._guards, others_in_message(request) if shares_its_node(request) else []):
            try:
                asks.append(load(Ask, (yield from call(patience, self._draft(other)[1]))))
            except AskdError as error:
                if not ends_call(error):  # Otherwise that call gets its own refusal.
                    raise
        blocker = next((ask for ask in asks if ask.state == "pending"), None)
        if len(asks) > 1:
            blocker = _agreed(request.runtime.execution_info, blocker)
        if blocker:
            _interrupt(blocker)
        return (yield from _asking.consume(patience, wanted, until=0))

    def _draft(self, request: ToolCallRequest) -> tuple[_asking.Call, Request]:
        tool_call, thread = request.tool_call, thread_of(request)
        if self._pause and thread is None:
            raise InvalidValue("To pause, the graph needs a checkpointer and a `thread_id`.")
        binding = dict((self._binding(request) if callable(self._binding) else self._binding) or {})
        key = None
        if thread is not None:
            binding.setdefault("session", thread)
            # Some models number their calls afresh in each message.
            message, task = message_of(request), request.runtime.execution_info
            origin = (message and message.id) or (task and task.task_id) or ""
            key = call_key("langchain", thread, origin, tool_call["id"] or "")
        options: _asking.Options = {**self._terms, "key": key, "binding": binding}
        return _asking.draft(tool_call["name"], received(request, tool_call["args"]), options)


def _name(tool: BaseTool | Callable[..., Any]) -> str:
    if isinstance(tool, str):
        raise TypeError("Pass the tools themselves: a misspelt name would leave a tool unguarded.")
    return tool.name if isinstance(tool, BaseTool) else tool.__name__


def _agreed(run: object, blocker: Ask | None) -> Ask | None:
    """Gives all the calls in one run of a node the view of the first, since an answer can land between their reads."""
    with _lock:
        for other, first in _blockers:
            if other is run:
                return first
        if run is not None:
            _blockers.append((run, blocker))
        return blocker


def _interrupt(ask: Ask) -> NoReturn:
    value = {"ask_id": ask.id, "url": ask.url, "name": ask.action.name}
    # `interrupt` returns each earlier resume's value before it pauses again. None of them is an approval.
    with _lock:
        while True:
            interrupt(value)


def _noting_error(reporter: Reporter, result: _Result) -> _Result:
    """A tool or its node may catch an error, and give it to the model as a result."""
    if isinstance(result, ToolMessage) and result.status == "error":
        reporter.fail()
    return result


def _noting_edit(approval: Approval, result: _Result) -> _Result:
    if not (approval.edited and isinstance(result, ToolMessage)):
        return result
    note = edit_note(approval)
    content = result.content
    noted = f"{content}\n\n{note}" if isinstance(content, str) else [*content, {"type": "text", "text": note}]
    return result.model_copy(update={"content": noted})
