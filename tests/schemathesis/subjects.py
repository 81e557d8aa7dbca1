"""Makes the ask, grant, key, webhook, device or account that a generated request is about, so that it gets past 404 and 409."""

import os
import subprocess
import uuid
from typing import Any

import endpoints
import requests
from schemathesis import Case

SHELL = {"action": {"name": "shell"}, "binding": {"session": "s-1"}}
# The generator of P-256, which is a valid public key.
BROWSER_KEY = "BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"


def post(key: str, path: str, body: Any) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {key}"}
    response = requests.post(f"{os.environ['ASKD_URL']}/v1/{path}", json=body, headers=headers, timeout=30)
    response.raise_for_status()
    return response.json()


def as_root(path: str, body: Any) -> dict[str, Any]:
    return post(os.environ["ASKD_ROOT_KEY"], path, body)


def new_key() -> dict[str, Any]:
    """Of the principal that the agent's run uses. It is new each time, since the admin's run revokes keys."""
    return as_root("keys", {"name": "builder", "role": "agent"})


def pending(request: dict[str, Any]) -> str:
    return post(new_key()["secret"], "asks", {**request, "coalesce": False})["id"]


def approved(claim: dict[str, Any]) -> str:
    ask_id = pending({"action": claim["action"], "binding": claim.get("binding")})
    as_root(f"asks/{ask_id}/answer", {"decision": "approve"})
    return ask_id


def consumed() -> str:
    ask_id = approved(SHELL)
    post(new_key()["secret"], f"asks/{ask_id}/consume", SHELL)
    return ask_id


def granted() -> str:
    # An action of its own, so that the grant approves no other ask.
    ask_id = pending({"action": {"name": str(uuid.uuid4())}})
    answer = {"decision": "approve", "grant": {"scope": "always"}}
    return as_root(f"asks/{ask_id}/answer", answer)["ask"]["answer"]["grant_id"]


def webhook() -> str:
    endpoints.make_room()
    return as_root("webhooks", {"url": endpoints.listener(), "types": ["webhook.removed"]})["id"]


def device() -> str:
    return as_root("devices", {"endpoint": endpoints.listener(), "keys": {"p256dh": BROWSER_KEY, "auth": "A" * 22}})[
        "id"
    ]


def account() -> str:
    """Only a sign-in makes one, and there is no provider here."""
    new = str(uuid.uuid4())
    insert = f"""
        INSERT INTO principals SELECT id, '{new}', 'operator', ARRAY['finance'] FROM workspaces WHERE name = 'default';
        INSERT INTO accounts (workspace, id, seq, name, issuer, subject, role, groups, terms, signed_in_at)
        SELECT id, '{new}', (SELECT coalesce(max(seq), 0) + 1 FROM accounts), '{new}', 'https://login.test', '{new}',
            'operator', ARRAY['finance'], head_hash, now()
        FROM workspaces WHERE name = 'default'
    """
    database = ["--host", os.environ["DATABASE_FOLDER"], "--port", "5432", "--username", "askd", "--dbname", "askd"]
    subprocess.run([os.environ["PSQL"], "-X", "--quiet", *database, "--command", insert], check=True, timeout=30)
    return new


def answerable(answer: dict[str, Any]) -> str:
    """An ask that is as near as can be to what this answer expects."""
    if answer.get("answers"):
        headers = dict.fromkeys(selection["header"] for selection in answer["answers"])
        questions = [{"header": it, "question": "?", "multi_select": True, "allow_other": True} for it in headers]
        return pending({"kind": "question", "action": {"name": "ask", "arguments": {"questions": questions}}})
    if answer.get("mode"):
        plan = {"plan": "1. Do it", "modes": [answer["mode"]]}
        return pending({"kind": "plan", "action": {"name": "review", "arguments": plan}})
    return pending({**SHELL, "action": {"name": str(uuid.uuid4())}, "editable": True})


def subject(operation: str, body: Any) -> str:
    match operation:
        case "answer_ask":
            return answerable(body)
        case "consume_ask":
            return approved(body)
        case "report_outcome":
            return consumed()
        case "read_grant" | "revoke_grant":
            return granted()
        case "revoke_key":
            return new_key()["id"]
        case "read_webhook" | "replay_webhook" | "rotate_webhook" | "remove_webhook":
            return webhook()
        case "remove_device":
            return device()
        case "sign_out_account" | "remove_account":
            return account()
        case _:
            return pending(SHELL)


def supply(case: Case) -> None:
    """Changes the ids of valid requests in the coverage phase. The other phases keep theirs, found or made up."""
    if case.path_parameters.get("name") == "builder":
        # The other subjects are this agent's, so it must not be suspended or changed.
        case.path_parameters = {"name": as_root("keys", {"name": str(uuid.uuid4()), "role": "operator"})["name"]}
    meta = case.meta
    if meta is None or meta.phase.name.value != "coverage" or not meta.generation.mode.is_positive:
        return
    operation = case.operation.definition.raw["operationId"]
    if operation == "consume_asks":
        # A few are enough: each costs three requests.
        items = case.body["items"]
        case.body = {**case.body, "items": [{**item, "id": approved(item)} for item in items[:3]] + items[3:]}
    elif operation == "revoke_secret":
        case.body = {"secret": new_key()["secret"]}
    elif "id" in case.path_parameters:
        case.path_parameters = {"id": subject(operation, case.body)}
