"""The methods for an operator's, an admin's or a portal's key."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from ._calls import Request, call, given, pages
from ._identity import checked_id
from ._methods import Connected, iterating, method
from ._models import Ask, Grant, Key, NewKey, Revoked, Token, load
from ._steps import Flow, Items


class GrantTerms(TypedDict):
    scope: Literal["session", "always"]
    ttl_seconds: NotRequired[int]
    max_uses: NotRequired[int]
    pattern: NotRequired[Mapping[str, Any]]


class Selection(TypedDict):
    header: str
    selected: NotRequired[Sequence[str]]
    note: NotRequired[str]


class OperatorMethods(Connected):
    @method
    def approve(
        self,
        ask: Ask | str,
        *,
        reason: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        answers: Sequence[Selection] | None = None,
        mode: str | None = None,
        grant: GrantTerms | None = None,
        on_behalf_of: str | None = None,
        digest: str | None = None,
    ) -> Flow[Ask]:
        """Approves an ask, or with `arguments` an edit of it. The result is still pending if it needs more votes.

        Given an `Ask`, it approves that one's `action`. To approve another's edit, pass `digest=ask.proposed.digest`.
        """
        # Never the proposal's by default: a caller that has checked only `action` would approve what it did not read.
        if digest is None and isinstance(ask, Ask):
            digest = ask.digest
        more = {"arguments": arguments, "answers": answers, "mode": mode, "grant": grant}
        return self._answer(ask, digest, decision="approve", reason=reason, on_behalf_of=on_behalf_of, **more)

    @method
    def deny(
        self,
        ask: Ask | str,
        *,
        reason: str | None = None,
        for_session: bool | None = None,
        on_behalf_of: str | None = None,
        digest: str | None = None,
    ) -> Flow[Ask]:
        """Denies an ask, whatever edit has been proposed. The agent sees the `reason`.

        With `for_session`, askd denies the same action for the rest of the ask's `binding["session"]`, without asking.
        """
        more = {"reason": reason, "for_session": for_session, "on_behalf_of": on_behalf_of}
        return self._answer(ask, digest, decision="deny", **more)

    def _answer(self, ask: Ask | str, digest: str | None, **body: object) -> Flow[Ask]:
        id = checked_id(ask.id if isinstance(ask, Ask) else ask)
        request = Request("POST", f"/v1/asks/{id}/answer", body | {"digest": digest})
        return load(Ask, (yield from call(self._patience, request)), "ask")

    @method
    def revoke(self, id: str) -> Flow[Ask]:
        """Ends a live ask, and the grant that it made or used."""
        return load(Ask, (yield from call(self._patience, Request("POST", f"/v1/asks/{checked_id(id)}/revoke"))), "ask")

    @method
    def revoke_all(self, *, agent: str | None = None, binding: Mapping[str, str] | None = None) -> Flow[Revoked]:
        """Ends the live asks and the grants that match. It needs at least one filter."""
        request = Request("POST", "/v1/asks/revoke", {"agent": agent, "binding": binding})
        reply = yield from call(self._patience, request)
        return Revoked(asks=load(int, reply, "revoked"), grants=load(int, reply, "grants_revoked"))

    @method
    def revoke_grant(self, id: str) -> Flow[Grant]:
        """Ends a grant, and its approvals that are not yet consumed."""
        reply = yield from call(self._patience, Request("DELETE", f"/v1/grants/{checked_id(id)}"))
        return load(Grant, reply, "grant")

    @method
    def create_key(
        self,
        name: str,
        role: Literal["agent", "operator", "auditor", "admin", "portal"],
        *,
        groups: Sequence[str] | None = None,
        workspace: str | None = None,
        only: Mapping[str, str] | None = None,
        ttl_seconds: int | None = None,
    ) -> Flow[NewKey]:
        """Makes a key. A request whose response was lost is not repeated, since that would make a second key."""
        terms = {"groups": groups, "workspace": workspace, "only": only, "ttl_seconds": ttl_seconds}
        request = Request("POST", "/v1/keys", {"name": name, "role": role, **terms}, creates=True, repeatable=False)
        return load(NewKey, (yield from call(self._patience, request)))

    @iterating
    def list_keys(self, *, workspace: str | None = None) -> Items[Key]:
        """Yields the keys, without their secrets."""
        return pages(self._patience, Key, "/v1/keys", given({"workspace": workspace}))

    @method
    def revoke_key(self, id: str) -> Flow[Key]:
        """Ends a key, on every replica."""
        return load(Key, (yield from call(self._patience, Request("DELETE", f"/v1/keys/{checked_id(id)}"))), "key")

    @method
    def create_token(self, user: str, *, ttl_seconds: int | None = None) -> Flow[Token]:
        """With a portal's key, makes a token with which one end user can see and answer their own asks."""
        request = Request("POST", "/v1/tokens", {"user": user, "ttl_seconds": ttl_seconds}, creates=True)
        return load(Token, (yield from call(self._patience, request)))
