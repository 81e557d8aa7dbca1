"""Reporting how an approved call went, for `guard` and the adapters."""

import logging
import time
from types import TracebackType
from typing import Self

import anyio

from ._calls import Patience, Request, call
from ._errors import Conflict
from ._methods import Connected
from ._models import Approval
from ._steps import Flow

# The caller is waiting for the function's result, so an askd that is away gets little time.
_REPORT_SECONDS = 2.0

_log = logging.getLogger("askd")


class Reporter:
    """A context manager, blocking or async, around one approved call. It reports the outcome when its block ends.

    It never changes the block's result or error. A note holds no message or result, since either may hold a secret.
    `handoffs` are the exceptions by which a framework's tool passes its work on, and so has no outcome yet.
    """

    def __init__(self, client: Connected, approval: Approval, *handoffs: type[BaseException]) -> None:
        self._client = client
        self._id = approval.ask.id
        self._handoffs: tuple[type[BaseException], ...] = (GeneratorExit, *handoffs)
        self._failure: str | None = "Not run: the approved arguments do not fit the function."
        self._skipped = False

    def start(self) -> None:
        """Marks the point at which the function is called. A block that ends before it reports that nothing ran."""
        self._failure = None

    def fail(self, error: BaseException | None = None) -> None:
        """Records a failure, such as one that a framework has turned into a result."""
        if self._failure is None:
            self._failure = "The tool returned an error." if error is None else f"Raised {type(error).__name__}."

    def skip(self) -> None:
        """Reports nothing, because the work goes on after the block."""
        self._skipped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if self._is_due(error):
            self._client._transport.run(self._report())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if self._is_due(error):
            # A call that was cancelled is reported too.
            with anyio.CancelScope(shield=True):
                await self._client._transport.arun(self._report())

    def _is_due(self, error: BaseException | None) -> bool:
        if error is not None:
            self.fail(error)
        return not (self._skipped or isinstance(error, self._handoffs))

    def _report(self) -> Flow[None]:
        body = {"status": "succeeded" if self._failure is None else "failed", "note": self._failure}
        patience = Patience(self._client._patience.retry_seconds, time.monotonic() + _REPORT_SECONDS)
        try:
            yield from call(patience, Request("POST", f"/v1/asks/{self._id}/outcome", body))
        except Conflict:
            pass  # The function has reported an outcome of its own.
        except Exception as error:  # noqa: BLE001 (nothing may replace the function's result or error)
            _log.warning("The outcome of ask %s was not reported: %s", self._id, error)
