"""What the client raises. Every error means "do not run the action"."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._models import Ask


class AskdError(Exception):
    """The base of every error here."""


class InvalidValue(AskdError, ValueError):
    """A value or setting that cannot be used as it is."""


class Unavailable(AskdError):
    """askd gave no answer within `retry_seconds`. A change may or may not have been made."""


class TimedOut(AskdError, TimeoutError):
    """The caller's `timeout` passed before an approval came."""


class UnexpectedResponse(AskdError):
    """A response that is not askd's reply to the request, such as a proxy's sign-in page."""


class InvalidReceipt(AskdError):
    """A receipt that does not allow the action.

    `code` is `malformed`, `unknown_key`, `signature`, `issuer`, `workspace`, `kind`, `expired`, `digest` or `used`.
    """

    def __init__(self, message: str, code: str = "malformed") -> None:
        super().__init__(message)
        self.code = code


class ApiError(AskdError):
    """A refusal by askd. One whose `code` has no class of its own gets the class of its status."""

    # The defaults let an error be unpickled, as task queues do.
    def __init__(
        self, detail: str, status: int = 0, code: str = "", pointer: str | None = None, ask: Ask | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.code = code
        self.pointer = pointer
        self.ask = ask


class InvalidRequest(ApiError):
    """The request is malformed or over a limit. `pointer` names the field."""


class Unauthenticated(ApiError):
    """The key is unknown, expired or revoked."""


class Forbidden(ApiError):
    """The key's role or filter does not allow this, or the ask needs other approvers."""


class Suspended(Forbidden):
    """The key's principal has been suspended. Trying again does not help until a person resumes it."""


class NotFound(ApiError):
    """It does not exist, or is not this key's to see."""


class Conflict(ApiError):
    """The state of the ask, which is in `ask`, rules this out."""


class StillPending(Conflict):
    """The ask has no answer yet, or too few votes."""


class Denied(Conflict):
    """The ask was denied, by a person or by a rule."""

    @property
    def reason(self) -> str | None:
        return self.ask.answer.reason if self.ask and self.ask.answer else None

    def __str__(self) -> str:
        return f"The ask was denied: {self.reason}" if self.reason else "The ask was denied."


class Expired(Conflict):
    """The ask ended without being consumed."""

    @property
    def cause(self) -> str | None:
        """`deadline`, `cancelled`, `revoked`, `suspended` or `restored`. A newer askd may add others."""
        return self.ask.cause if self.ask else None

    def __str__(self) -> str:
        return f"The ask has expired ({self.cause})."


class AlreadyConsumed(Conflict):
    """Another attempt used the approval, and may have run the action."""


class AlreadyDecided(Conflict):
    """The ask has another answer."""


class DigestMismatch(Conflict):
    """That is not the action and binding of the ask, or of the edit that is now proposed."""


class ActionEdited(Conflict):
    """The approval is for edited arguments."""


class DeniedByPolicy(Conflict):
    """A rule denies the edited action. The ask is as it was."""


class IdConflict(Conflict):
    """The id, or the key that it came from, belongs to another request."""


_BY_CODE: dict[str, type[ApiError]] = {
    "suspended": Suspended,
    "still_pending": StillPending,
    "denied": Denied,
    "expired": Expired,
    "already_consumed": AlreadyConsumed,
    "already_decided": AlreadyDecided,
    "digest_mismatch": DigestMismatch,
    "action_edited": ActionEdited,
    "denied_by_policy": DeniedByPolicy,
    "id_conflict": IdConflict,
}
_BY_STATUS: dict[int, type[ApiError]] = {
    400: InvalidRequest,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: InvalidRequest,
}


def error_class(status: int, code: str) -> type[ApiError]:
    return _BY_CODE.get(code) or _BY_STATUS.get(status, ApiError)
