"""A durable `ApprovalService` for lisa-harness-kernel. Needs `askd[lisa]`."""

import asyncio
import math
import re
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from weakref import WeakValueDictionary

from kernel.approval import (
    ApprovalDecision,
    ApprovalIdentity,
    ApprovalInvocation,
    ApprovalReceipt,
    ApprovalRecord,
    ApprovalState,
    ApprovalUnavailable,
    is_expired,
)

from askd import (
    Action,
    Ask,
    AskdError,
    AsyncClient,
    Client,
    Conflict,
    IdConflict,
    InvalidValue,
    NotFound,
    Suspended,
    ask_id,
)
from askd._adapting import call_key, clients, refusal_of
from askd._asking import _WITHDRAW_SECONDS

__all__ = ["AskdApprovalService"]

_TITLE_CHARACTERS = 1000
# What tells one action from another, beside its name, parameters, effect and identity.
_BOUND = {"target_kind", "pack_id", "action_digest"}
# The rest of an invocation, kept in the ask's metadata so that any process can rebuild it.
_KEPT = {"request_id", "pack_config_fingerprint", "session_plan_digest", "safe_preview", "created_at", "expires_at"}


class AskdApprovalService:
    """Keeps the kernel's approval requests as asks, so that they outlive the process and are answered in askd.

    `client` has an agent's key. `approve` and `deny` need `operator`, a client with an operator's key.
    Without `pause`, `request` waits for the answer, and the turn goes on by itself.
    """

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        operator: Client | AsyncClient | None = None,
        pause: bool = True,
    ) -> None:
        self._client = clients(client)[1]
        self._operator = self._client if operator is None else clients(operator)[1]
        self._pause = pause
        self._answering: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def request(self, invocation: ApprovalInvocation) -> ApprovalInvocation:
        """Store the invocation and return it, or return the pending one for the same action."""
        if self._pause:
            ask, stored = await self._store(invocation)
            # The kernel would pause the turn for an answer that a rule has already given.
            if ask.state == "denied" and ask.answer and ask.answer.via == "policy":
                raise PermissionError(refusal_of(ask))
            return stored
        try:
            ask, stored = await self._store(invocation)
            ask = await self._client.get(ask.id, wait=math.inf)
        except BaseException:
            # Only its own id: an ask that it joined is still awaited by whoever made it.
            with suppress(AskdError, TimeoutError):
                await asyncio.wait_for(self._client.cancel(_id(invocation.request_id)), _WITHDRAW_SECONDS)
            raise
        if (reason := refusal_of(ask)) is not None:
            # The kernel gives the model an error's text as the tool's result.
            raise PermissionError(reason)
        return stored

    async def approve(self, request_id: str, identity: ApprovalIdentity) -> ApprovalReceipt | None:
        """Approve a pending request of this identity. Returns `None` unless that decides it: it may be one vote."""
        with suppress(Conflict):
            async with self._answerable(request_id, identity) as ask:
                # This is the requester's own answer, though askd sees only the host's key.
                if ask and not (ask.route and ask.route.exclude_requester):
                    return _receipt(await self._operator.approve(ask, on_behalf_of=identity.user_id or None))
        return None

    async def deny(self, request_id: str, identity: ApprovalIdentity, *, reason: str = "") -> bool:
        """Deny a pending request of this identity, or return `False`."""
        with suppress(Conflict):
            async with self._answerable(request_id, identity) as ask:
                if ask:
                    await self._operator.deny(ask, reason=reason.strip() or None, on_behalf_of=identity.user_id or None)
                    return True
        return False

    async def consume(self, request_id: str, invocation: ApprovalInvocation) -> ApprovalReceipt | None:
        """Spend the approval on this very action, or return `None`."""
        try:
            record = await self.get(request_id)
            if record is None or record.state != "approved":
                return None
            await self._client.consume(_id(request_id), _action(invocation), _binding(invocation))
        except (Conflict, Suspended):
            return None
        except AskdError as error:
            # The kernel takes any other error for the tool's own, and would run the rest of the saved batch.
            raise ApprovalUnavailable(f"askd could not consume the approval: {error}") from error
        return record.receipt

    async def get(self, request_id: str) -> ApprovalRecord | None:
        """The request's record, or `None` if there is none."""
        ask = await self._find(request_id)
        return None if ask is None else _record(ask)

    async def list_pending(self, identity: ApprovalIdentity) -> list[ApprovalRecord]:
        """The pending requests of exactly this identity, oldest first."""
        return [record for ask in await self._pending(identity.model_dump()) if (record := _record(ask))]

    async def _store(self, invocation: ApprovalInvocation) -> tuple[Ask, ApprovalInvocation]:
        ask = await self._request(invocation)
        if _overdue(ask):
            # askd rounds a deadline up to whole seconds, and a new request must not join one that the kernel has ended.
            with suppress(Conflict):
                await self._client.cancel(ask.id)
            ask = await self._request(invocation)
        if ask.state != "pending" or ask.binding != _binding(invocation):
            # A known id. As in the kernel's own service, a pending request for the action comes first.
            ask = next(iter(await self._pending(_binding(invocation))), ask)
        if (stored := _invocation(ask)) is None:
            raise InvalidValue(f"The id {invocation.request_id} belongs to an ask that the kernel did not request.")
        return ask, stored

    async def _request(self, invocation: ApprovalInvocation) -> Ask:
        try:
            return await self._client.request(
                invocation.target_id,
                invocation.parameters,
                effect=invocation.effect,
                binding=_binding(invocation),
                id=_id(invocation.request_id),
                coalesce=True,
                title=invocation.safe_preview[:_TITLE_CHARACTERS] or None,
                metadata={"lisa": invocation.model_dump(mode="json", include=_KEPT)},
                ttl_seconds=max(1, math.ceil((invocation.expires_at - datetime.now(UTC)).total_seconds())),
            )
        except IdConflict as conflict:
            if conflict.ask is None:
                raise
            return conflict.ask

    async def _find(self, request_id: str) -> Ask | None:
        try:
            return await self._client.get(_id(request_id))
        except NotFound:
            return None

    @asynccontextmanager
    async def _answerable(self, request_id: str, identity: ApprovalIdentity) -> AsyncIterator[Ask | None]:
        # One answer at a time: askd takes an equal answer for a retry of the first, so both would succeed.
        async with self._answering.setdefault(request_id, asyncio.Lock()):
            ask = await self._find(request_id)
            record = None if ask is None else _record(ask)
            yield ask if record and record.state == "pending" and record.invocation.identity == identity else None

    async def _pending(self, binding: dict[str, str]) -> list[Ask]:
        asks = self._client.list_asks(state="pending", binding=binding)
        return [ask async for ask in asks if (record := _record(ask)) and record.state == "pending"]


def _id(request_id: str) -> str:
    """The kernel's own ids are UUIDs already. Any other text maps to one, so that ids match exactly, as it expects."""
    if re.fullmatch("[0-9a-f]{32}", request_id):
        return str(uuid.UUID(request_id))
    return ask_id(call_key("lisa", request_id))


def _action(invocation: ApprovalInvocation) -> Action:
    return Action(invocation.target_id, invocation.parameters, invocation.effect)


def _binding(invocation: ApprovalInvocation) -> dict[str, str]:
    # `user` is the name by which a policy knows the requester.
    user = {"user": invocation.identity.user_id} if invocation.identity.user_id else {}
    return invocation.identity.model_dump() | user | invocation.model_dump(include=_BOUND)


def _invocation(ask: Ask) -> ApprovalInvocation | None:
    """What the kernel requested; `None` for an ask of another origin, or one that retention has erased."""
    try:
        return ApprovalInvocation.model_validate(
            {
                "target_id": ask.action.name,
                "parameters": ask.action.arguments,
                "effect": ask.action.effect,
                "identity": {name: ask.binding[name] for name in ApprovalIdentity.model_fields},
                **{name: ask.binding[name] for name in _BOUND},
                **{name: ask.metadata["lisa"][name] for name in _KEPT},
            }
        )
    except (KeyError, TypeError, ValueError):
        return None


def _overdue(ask: Ask) -> bool:
    invocation = _invocation(ask)
    return ask.state in ("pending", "approved") and invocation is not None and is_expired(invocation)


def _receipt(ask: Ask) -> ApprovalReceipt | None:
    record = _record(ask)
    return None if record is None else record.receipt


def _record(ask: Ask) -> ApprovalRecord | None:
    if (invocation := _invocation(ask)) is None:
        return None
    record = ApprovalRecord.model_validate(
        {"invocation": invocation, "state": "expired" if _overdue(ask) else ask.state}
    )
    if (answer := ask.answer) is None:
        return record
    whose: dict[str, Any] = {"request_id": invocation.request_id, "identity": invocation.identity}
    if answer.decision != "approve":
        record.decision = ApprovalDecision(state="denied", decided_at=answer.at, reason=answer.reason or "", **whose)
        return record
    record.receipt = ApprovalReceipt(
        action_digest=invocation.action_digest, approved_at=answer.at, expires_at=invocation.expires_at, **whose
    )
    state: ApprovalState = "approved" if ask.consumed_at is None else "consumed"
    record.decision = ApprovalDecision(state=state, decided_at=ask.consumed_at or answer.at, **whose)
    return record
