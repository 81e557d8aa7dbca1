"""The methods that only read. Each shows what its key may see."""

import time
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

from ._calls import Request, call, filters, given, pages, seconds, wait_for
from ._identity import checked_id
from ._methods import Connected, iterating, method
from ._models import Ask, Checkpoint, Event, Grant, GrantChoice, LoginLink, Ticket, load
from ._steps import Flow, Items
from ._watching import watch


class ReadingMethods(Connected):
    @method
    def get(self, id: str, *, wait: float = 0.0) -> Flow[Ask]:
        """Reads an ask, after up to `wait` seconds if it is pending. Reading `approved` is not leave to run."""
        request = Request("GET", f"/v1/asks/{checked_id(id)}")
        until = time.monotonic() + seconds("wait", wait)
        reply = yield from wait_for(self._patience, request, until, lambda ask: ask.get("state") == "pending")
        return load(Ask, reply)

    @iterating
    def list_asks(
        self,
        *,
        state: str | None = None,
        agent: str | None = None,
        action: str | None = None,
        binding: Mapping[str, str] | None = None,
        order: Literal["oldest", "newest"] | None = None,
        q: str | None = None,
        answered_by: str | None = None,
        decision: Literal["approve", "deny"] | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        mine: bool | None = None,
    ) -> Items[Ask]:
        """Yields the asks that match, fetching pages as they are needed.

        `q` is whole words of the title or the arguments. `since` and `until` each take a date in UTC, or a `datetime`
        with a time zone. `mine` keeps the pending asks that this key's holder should answer.
        """
        since, until = (it.isoformat() if isinstance(it, date) else it for it in (since, until))
        query = filters(binding, state=state, agent=agent, action=action, order=order)
        query |= filters(None, q=q, answered_by=answered_by, decision=decision, since=since, until=until, mine=mine)
        return pages(self._patience, Ask, "/v1/asks", query)

    @iterating
    def watch_pending(
        self, *, agent: str | None = None, action: str | None = None, binding: Mapping[str, str] | None = None
    ) -> Items[list[Ask]]:
        """Yields all the pending asks that match, now and after each change. It reconnects and resumes by itself."""
        return watch(self._patience, filters(binding, agent=agent, action=action))

    @iterating
    def list_grants(
        self,
        *,
        state: str | None = None,
        agent: str | None = None,
        action: str | None = None,
        binding: Mapping[str, str] | None = None,
    ) -> Items[Grant]:
        """Yields the grants that match."""
        return pages(self._patience, Grant, "/v1/grants", filters(binding, state=state, agent=agent, action=action))

    @method
    def get_grant(self, id: str) -> Flow[Grant]:
        """Reads a grant."""
        return load(Grant, (yield from call(self._patience, Request("GET", f"/v1/grants/{checked_id(id)}"))))

    @method
    def grant_choices(self, id: str) -> Flow[list[GrantChoice]]:
        """Returns the grants that this key can give with an approval of the ask. The first is the default."""
        reply = yield from call(self._patience, Request("GET", f"/v1/asks/{checked_id(id)}/grant-choices"))
        return load(list[GrantChoice], reply, "items")

    @iterating
    def list_events(self, *, after: int | None = None, ask: str | None = None) -> Items[Event]:
        """Yields the log from after the `seq` given, for an auditor or an admin."""
        return pages(self._patience, Event, "/v1/events", given({"after": after, "ask": ask}))

    @method
    def checkpoint(self) -> Flow[Checkpoint]:
        """Returns the signed head of the log."""
        return load(Checkpoint, (yield from call(self._patience, Request("GET", "/v1/checkpoint"))))

    @method
    def create_ticket(self) -> Flow[Ticket]:
        """Returns a ticket with which a browser can open the stream."""
        return load(Ticket, (yield from call(self._patience, Request("POST", "/v1/stream/tickets", creates=True))))

    @method
    def create_login_link(self) -> Flow[LoginLink]:
        """Returns a one-time link that signs this key in to the inbox. An agent's key cannot have one."""
        return load(LoginLink, (yield from call(self._patience, Request("POST", "/v1/login-links", creates=True))))

    @method
    def public_keys(self) -> Flow[dict[str, Any]]:
        """Returns the JWKS that `verify_receipt` takes."""
        reply = yield from call(self._patience, Request("GET", "/.well-known/jwks.json"))
        return {"keys": load(list, reply, "keys")}
