"""The agent's flows: request, consume, and the two together."""

import contextlib
import secrets
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from ._calls import Patience, Request, call, given, wait_for
from ._errors import (
    ActionEdited,
    ApiError,
    AskdError,
    InvalidValue,
    StillPending,
    TimedOut,
    UnexpectedResponse,
)
from ._identity import ask_id, checked_id, digest, presented
from ._json import snapshot, with_types_of
from ._models import Action, Approval, Ask, load
from ._steps import Flow, Notify

# Whoever gives up is not kept for long by an askd that is away. The ask then ends at its deadline.
_WITHDRAW_SECONDS = 2.0


class Terms(TypedDict, total=False):
    """The options of an ask that can be the same for every call of a tool."""

    effect: Literal["read", "write", "execute", "external_write"] | None
    detail: str | None
    metadata: Mapping[str, Any] | None
    editable: bool | None
    needs_person: bool | None
    ttl_seconds: int | None
    use_within_seconds: int | None


class Options(Terms, total=False):
    key: str | None
    id: str | None
    binding: Mapping[str, str] | None
    title: str | None
    kind: Literal["approval", "question", "plan"] | None


def check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


@dataclass(frozen=True)
class Call:
    """One call of an action, in values that the caller can no longer change."""

    id: str
    action: Action
    binding: Mapping[str, str]

    @classmethod
    def of(cls, id: str, action: Action, binding: Mapping[str, str] | None) -> "Call":
        return cls(checked_id(id), replace(action, arguments=snapshot(action.arguments)), dict(binding or {}))

    def edited(self, ask: Ask | None) -> "Call":
        """Returns the call as the answer to `ask` left it."""
        if ask is None or ask.answer is None or ask.answer.arguments is None:
            return self
        arguments = with_types_of(self.action.arguments, ask.answer.arguments)
        return replace(self, action=replace(self.action, arguments=arguments))


def draft(
    name: str, arguments: Mapping[str, Any] | None, options: Options, *, coalesce: bool = False
) -> tuple[Call, Request]:
    check_names(options, Options)
    rest = given(options)
    if "key" in rest and "id" in rest:
        raise InvalidValue("Give a `key` or an `id`, not both.")
    id = checked_id(ask_id(rest.pop("key")) if "key" in rest else rest.pop("id", uuid.uuid4()))
    binding = dict(rest.pop("binding", {}))
    # Equal calls would otherwise have equal digests. A `call` would stop coalescing.
    if not coalesce:
        binding.setdefault("call", id)
    action = Action(name, snapshot({} if arguments is None else arguments), rest.pop("effect", None))
    body = {"id": id, **presented(action, binding), **rest, "coalesce": coalesce or None}
    return Call(id, action, binding), Request("POST", "/v1/asks", body, creates=True)


def cancel(patience: Patience, id: str) -> Flow[Ask]:
    return load(Ask, (yield from call(patience, Request("POST", f"/v1/asks/{checked_id(id)}/cancel"))), "ask")


def _attempt() -> str:
    # Whoever repeats an attempt is told to run the action, so it is random and lives only in its flow.
    return secrets.token_hex(16)


def consume(patience: Patience, wanted: Call, until: float, attempt: str | None = None) -> Flow[Approval]:
    attempt = attempt or _attempt()

    def present(what: Call) -> Flow[Approval]:
        body = {"attempt": attempt, **presented(what.action, what.binding)}
        reply = yield from wait_for(patience, Request("POST", f"/v1/asks/{what.id}/consume", body), until)
        return _approval(what, reply)

    try:
        return (yield from present(wanted))
    except ActionEdited as refusal:
        edited = wanted.edited(refusal.ask)
    return (yield from present(edited))


def consume_all(patience: Patience, asks: Sequence[Ask]) -> Flow[list[Approval]]:
    calls = [Call.of(ask.id, ask.action, ask.binding).edited(ask) for ask in asks]
    attempt = _attempt()
    while True:
        items = [{"id": each.id, **presented(each.action, each.binding)} for each in calls]
        try:
            reply = yield from call(patience, Request("POST", "/v1/asks/consume", {"attempt": attempt, "items": items}))
            break
        except ActionEdited as refusal:
            ask = refusal.ask
            before, calls = calls, [each.edited(ask) if ask and each.id == ask.id else each for each in calls]
            if [digest(each.action) for each in calls] == [digest(each.action) for each in before]:
                raise
    replies = load(list, reply, "items")
    if len(replies) != len(calls):
        raise UnexpectedResponse("The response does not hold every ask that was to be consumed.")
    return list(map(_approval, calls, replies))


def _approval(wanted: Call, reply: object) -> Approval:
    """The only source of leave to run. A bare 200 is not enough, since a proxy or a cache can send one."""
    ask, receipt = load(Ask, reply, "ask"), load(str, reply, "receipt")
    if not (
        receipt
        and ask.id == wanted.id
        and ask.state == "consumed"
        and ask.answer
        and ask.answer.decision == "approve"
        and (ask.answer.digest or ask.digest) == digest(wanted.action, wanted.binding)
    ):
        raise UnexpectedResponse("The response does not show that this action was consumed.")
    edited = ask.answer.arguments is not None
    return Approval(arguments=wanted.action.arguments, edited=edited, ask=ask, receipt=receipt)


def require(
    patience: Patience, wanted: Call, request: Request, on_pending: Callable[[Ask], object] | None
) -> Flow[Approval]:
    ask, attempt = None, _attempt()
    consuming = replace(request, body={**(request.body or {}), "consume": {"attempt": attempt}})
    try:
        reply = yield from call(patience, consuming)
        # A rule or a grant approved it at once. The state `consumed` alone could be another attempt's doing.
        if (receipt := reply.pop("receipt", None)) is not None:
            return _approval(wanted, {"ask": reply, "receipt": receipt})
        ask = made = load(Ask, reply)
        if on_pending and made.state == "pending":
            yield Notify(lambda: on_pending(made))
        try:
            return (yield from consume(patience, wanted, patience.deadline, attempt))
        except StillPending:
            raise TimedOut(f"Ask {wanted.id} was not approved in time.") from None
    except GeneratorExit:
        raise  # This flow can take no further step.
    except BaseException as error:
        last = error.ask if isinstance(error, ApiError) else None
        ended = last and last.id == wanted.id and last.state in ("denied", "expired", "consumed")
        # A refused request made no ask, and after an id conflict the id is another's.
        if not ended and (ask or not isinstance(error, ApiError)):
            yield from _withdraw(patience, wanted, None if ask else request)
        raise


def _withdraw(patience: Patience, wanted: Call, unanswered: Request | None) -> Flow[None]:
    brief = Patience(patience.retry_seconds, time.monotonic() + _WITHDRAW_SECONDS)
    with contextlib.suppress(AskdError):
        if unanswered:
            # It may still be on its way, and a cancel that overtook it would leave it pending.
            # This copy has no `consume`, so that giving up never uses an approval.
            yield from call(brief, unanswered)
        yield from cancel(brief, wanted.id)
