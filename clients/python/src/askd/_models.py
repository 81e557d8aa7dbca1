"""What askd returns. States, kinds and the like are plain text, since the server may add to them."""

import dataclasses
import functools
import types
import typing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from ._errors import UnexpectedResponse

T = TypeVar("T")


@dataclass(frozen=True)
class Action:
    """What will run."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    effect: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Resource:
    raw: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The JSON as it came, with any fields that this version does not know."""


@dataclass(frozen=True, kw_only=True)
class Answer(_Resource):
    decision: str
    by: str
    via: str
    """`operator`, `user`, `grant` or `policy`. Each of them can approve or deny."""
    at: datetime
    reason: str | None
    on_behalf_of: str | None
    arguments: dict[str, Any] | None
    """The edit, if there was one."""
    digest: str | None
    answers: list[dict[str, Any]] | None
    mode: str | None
    grant_id: str | None
    other_grant_ids: list[str] | None
    """The other grants, if it took several to cover the parts of a command."""


@dataclass(frozen=True, kw_only=True)
class Route(_Resource):
    """What the policy made of an ask."""

    policy_version: int
    rule: str | None
    """`None` if no rule matched."""
    then: str
    approvals: int
    """How many operators must approve. The end user is not counted."""
    user: bool = False
    """Whether the end user in `binding["user"]` must approve."""
    groups: list[str]
    """An approver must be in one of these, if there are any."""
    exclude_requester: bool
    error: str | None
    """Why `rule` could not be evaluated."""
    over_limit: bool = False
    """Whether `rule` would have allowed it, but for its limit."""


@dataclass(frozen=True, kw_only=True)
class EarlierDenial(_Resource):
    """A person's denial of the same action by the same agent, in the hour before an ask."""

    ask_id: str
    by: str
    at: datetime
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Vote(_Resource):
    """One person's approval of `digest`."""

    by: str
    at: datetime
    digest: str
    reason: str | None
    on_behalf_of: str | None
    answers: list[dict[str, Any]] | None
    """This or `mode` is on the first vote of a pending question or plan. To agree, send the same."""
    mode: str | None


@dataclass(frozen=True, kw_only=True)
class Proposal(_Resource):
    """An edit that needs more votes."""

    arguments: dict[str, Any]
    digest: str
    by: str


@dataclass(frozen=True, kw_only=True)
class Outcome(_Resource):
    status: str
    note: str | None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Ask(_Resource):
    id: str
    url: str | None
    """Where a person can answer it."""
    kind: str
    state: str
    action: Action
    binding: dict[str, str]
    title: str | None
    detail: str | None
    metadata: dict[str, Any]
    editable: bool
    needs_person: bool = False
    ttl_seconds: int
    use_within_seconds: int | None
    digest: str
    requested_by: str
    created_at: datetime
    expires_at: datetime
    route: Route | None
    """`None` without a policy."""
    escalated: bool = False
    """Whether its rule's `escalate` has let more groups answer."""
    why: str | None
    """A sentence about what decided the route, or about what is left of a budget."""
    denied_before: EarlierDenial | None
    votes: list[Vote]
    proposed: Proposal | None
    answer: Answer | None
    consumed_at: datetime | None
    cause: str | None
    outcome: Outcome | None
    erased_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A consumed approval: leave to run the action with `arguments`, once."""

    arguments: dict[str, Any]
    edited: bool
    ask: Ask
    receipt: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Grant(_Resource):
    id: str
    state: str
    decision: str
    """`deny` for a denial that stands for a session."""
    scope: str
    pattern: dict[str, Any]
    agent: str
    action: Action
    binding: dict[str, str]
    ask_id: str
    granted_by: str
    created_at: datetime
    expires_at: datetime
    max_uses: int | None
    uses: int
    revoked_at: datetime | None
    revoked_by: str | None
    erased_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class GrantChoice(_Resource):
    """A grant that can be given with an approval."""

    pattern: dict[str, Any]
    covers: str
    """What it covers, in words."""


@dataclass(frozen=True, kw_only=True)
class Revoked:
    """How many asks and grants `revoke_all` ended."""

    asks: int
    grants: int


@dataclass(frozen=True, kw_only=True)
class Key(_Resource):
    id: str
    name: str
    role: str
    groups: list[str]
    workspace: str
    only: dict[str, str] | None
    root: bool
    label: str | None
    prefix: str | None
    """The start of the secret."""
    created_by: str | None
    created_at: datetime
    last_used_at: datetime | None
    expires_at: datetime | None
    revoked_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class NewKey(Key):
    secret: str = field(repr=False)
    """Shown this once."""


@dataclass(frozen=True, kw_only=True)
class Event(_Resource):
    seq: int
    workspace: str
    type: str
    at: datetime
    actor: str | None
    ask_id: str | None
    digest: str | None
    data: dict[str, Any]
    hash: str


@dataclass(frozen=True, kw_only=True)
class Checkpoint(_Resource):
    workspace: str
    seq: int
    hash: str
    checkpoint: str


@dataclass(frozen=True, kw_only=True)
class Ticket(_Resource):
    ticket: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True, kw_only=True)
class Token(_Resource):
    """Lets one end user see and answer the asks that need their approval."""

    token: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True, kw_only=True)
class LoginLink(_Resource):
    url: str = field(repr=False)
    expires_at: datetime


def load(kind: type[T], data: Any, *path: str) -> T:
    """Reads the value at `path` in a response as a `kind`."""
    try:
        for name in path:
            data = data[name]
        loaded: T = _convert(kind, data, "/".join(path) or kind.__name__)
    except KeyError as error:
        raise UnexpectedResponse(f"The response is not askd's: it lacks {error}.") from None
    except (TypeError, ValueError) as error:
        raise UnexpectedResponse(f"The response is not askd's: {error}.") from None
    return loaded


@functools.cache
def _fields(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _convert(kind: Any, value: Any, name: str) -> Any:
    if isinstance(kind, types.UnionType):
        return None if value is None else _convert(typing.get_args(kind)[0], value, name)
    if kind is datetime:
        return datetime.fromisoformat(_convert(str, value, name))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        # The class's attributes hold the defaults of the fields that askd may leave out.
        found = {**vars(kind), **_convert(dict, value, name), "raw": value}
        return kind(**{key: _convert(hint, found.get(key), key) for key, hint in _fields(kind).items()})
    if not isinstance(value, typing.get_origin(kind) or kind):
        raise TypeError(f"{name} is missing or of the wrong type")
    if typing.get_origin(kind) is list:
        return [_convert(typing.get_args(kind)[0], item, name) for item in value]
    return value
