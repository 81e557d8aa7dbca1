"""What the adapters share."""

import dataclasses
import json
import sys
from collections.abc import Mapping
from datetime import date, time
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ._client import AsyncClient, Client
from ._errors import (
    AlreadyConsumed,
    AskdError,
    Conflict,
    Denied,
    Expired,
    IdConflict,
    InvalidRequest,
    InvalidValue,
    Suspended,
    TimedOut,
)
from ._json import encode, snapshot
from ._models import Approval, Ask


def clients(client: Client | AsyncClient | None) -> tuple[Client, AsyncClient]:
    """Returns both forms of a client, by default of the one that the environment describes."""
    client = client or Client()
    return client._as(Client), client._as(AsyncClient)


def call_key(*parts: str) -> str:
    """Joins the parts so that no other parts give the same key."""
    return json.dumps(parts, separators=(",", ":"))


def ends_call(error: AskdError) -> bool:
    """Whether another try would fare no better.

    A paused run raises any other error, such as an outage or a revoked key, since it can then be resumed again.
    Telling the model would waste an answer that may have taken days.
    """
    return isinstance(error, Conflict | InvalidValue | InvalidRequest | Suspended)


def as_approved(arguments: Mapping[str, Any], approval: Approval) -> bool:
    """Whether validated arguments are exactly those that were consumed."""
    return encode(jsonable(arguments), canonical=True) == encode(approval.arguments, canonical=True)


def refusal(error: AskdError) -> str:
    """Returns what the model is told in place of the tool's result."""
    match error:
        case Denied():
            return f"This call was denied and was not run. Reason: {error.reason or 'none was given.'}"
        case Expired():
            return f"This call was not run: its request for approval expired ({error.cause})."
        case Suspended():
            return "This call was not run: this agent has been suspended. Do not try again."
        case TimedOut():
            return "This call was not run: it was not approved in time."
        case AlreadyConsumed():
            return "This call was not run again: another attempt already used its approval, and may have run it."
        case IdConflict():
            return "This call was not run: its id was already used for a different call."
        case _:
            return f"This call was not run, because approval could not be obtained. {error}"


def refusal_of(ask: Ask) -> str | None:
    """Returns what the model is told of an ask that was denied or has expired."""
    kind = {"denied": Denied, "expired": Expired}.get(ask.state)
    return None if kind is None else refusal(kind("", ask=ask))


def edit_note(approval: Approval) -> str:
    """Returns what the model is told of an edit. It would otherwise believe that its own arguments ran."""
    return f"A person edited this call. It ran with: {encode(approval.arguments).decode()}"


def misfit(what: str, error: Exception) -> InvalidValue:
    """Says why values do not fit a tool. Pydantic's own text would repeat them, and add links."""
    fault = str(error)
    pydantic = sys.modules.get("pydantic")
    if pydantic and isinstance(error, pydantic.ValidationError):
        fault = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return InvalidValue(f"{what} does not fit the tool ({fault}).")


def jsonable(value: Any) -> Any:
    """Returns the exact JSON form of arguments that a framework has validated, or raises `InvalidValue`."""
    try:
        return snapshot(_plain(value)) if isinstance(value, Mapping) else snapshot({"": _plain(value)})[""]
    except RecursionError:
        raise InvalidValue("The arguments contain themselves, or are nested too deeply.") from None


def _plain(value: Any) -> Any:
    # If pydantic is not loaded, the value is not one of its models.
    pydantic = sys.modules.get("pydantic")
    if pydantic and isinstance(value, pydantic.BaseModel):
        # Not `model_dump`, whose serializers and exclusions could hide what the tool receives.
        return _plain(value.root if isinstance(value, pydantic.RootModel) else dict(iter(value)))
    if isinstance(value, Enum):
        return _plain(value.value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        # Sorted, so that another process binds the same list.
        return sorted(map(_plain, value), key=lambda item: encode(item, canonical=True))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath) or (pydantic and isinstance(value, pydantic.AnyUrl)):
        return str(value)
    return value
