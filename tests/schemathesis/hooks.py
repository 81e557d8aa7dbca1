"""What scripts/schemathesis adds to schemathesis."""

import re
import tomllib
from pathlib import Path
from typing import Any

import endpoints
import jsonschema_rs
import schemathesis
import subjects
from schemathesis import Case, CheckContext, HookContext, Response
from schemathesis.openapi.checks import RejectedPositiveData

MAX_WAIT_SECONDS = 300
EXCUSED = tomllib.loads(Path(__file__).with_name("excused.toml").read_text(encoding="utf-8"))


@schemathesis.hook
def before_call(context: HookContext, case: Case, kwargs: dict[str, Any]) -> None:
    endpoints.confine(case)
    subjects.supply(case)
    # A wait on an ask that nobody answers would last for all of its time.
    try:
        if 0 < float(case.query["wait"]) <= MAX_WAIT_SECONDS:
            case.query = {**case.query, "wait": 0.01}
    except (KeyError, TypeError, ValueError, OverflowError):
        pass


def fits_schema(case: Case) -> bool:
    """The coverage phase overlooks `dependentSchemas` in a list's items, so a body that it calls valid may not be."""
    content = case.operation.definition.raw.get("requestBody", {}).get("content", {}).get("application/json")
    if content is None or not isinstance(case.body, dict):
        return True
    schema = {**content["schema"], "components": case.operation.schema.raw_schema["components"]}
    return jsonschema_rs.Draft202012Validator(schema).is_valid(case.body)


@schemathesis.hook
def filter_failure(context: HookContext, failure: Exception, case: Case, response: Response) -> bool:
    if not isinstance(failure, RejectedPositiveData) or response.status_code != 400:
        return True
    # The link that schemathesis infers from an event's `ask_id` is followed even where that is null.
    if case.path_parameters.get("id", "") in (None, "None"):
        return False
    if not fits_schema(case):
        return False
    excused = EXCUSED.get(case.operation.definition.raw["operationId"], [])
    return not any(re.search(pattern, response.json()["detail"]) for pattern in excused)


@schemathesis.check
class EveryOperationSucceeds:
    """An operation that was only ever refused has had none of its own responses checked."""

    def __init__(self) -> None:
        self.tried: set[str] = set()
        self.succeeded: set[str] = set()

    def after_response(self, ctx: CheckContext, response: Response, case: Case) -> None:
        self.tried.add(case.operation.label)
        if response.status_code < 300:
            self.succeeded.add(case.operation.label)

    def after_run(self, ctx: CheckContext) -> None:
        assert self.tried == self.succeeded, f"never succeeded: {sorted(self.tried - self.succeeded)}"
