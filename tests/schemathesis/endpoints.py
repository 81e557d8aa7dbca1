"""Keeps generated webhooks and devices on this machine: askd would look up and post to whatever URL it was given."""

import os
import re
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests
from schemathesis import Case

URL_CHARS = 2000
KEPT_WEBHOOKS = 10


class Accepting(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@cache
def listener() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Accepting)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"


def make_room() -> None:
    """A workspace can have only so many."""
    url, headers = f"{os.environ['ASKD_URL']}/v1/webhooks", {"Authorization": f"Bearer {os.environ['ASKD_ROOT_KEY']}"}
    for webhook in requests.get(url, headers=headers, timeout=30).json()["items"][:-KEPT_WEBHOOKS]:
        requests.delete(f"{url}/{webhook['id']}", headers=headers, timeout=30).raise_for_status()


def confine(case: Case) -> None:
    """Replaces every URL, in every phase, with one that fits the schema just as well or as badly."""
    field = {"/v1/webhooks": "url", "/v1/devices": "endpoint"}.get(case.path)
    if field is None or not isinstance(case.body, dict):
        return
    url = case.body.get(field)
    if isinstance(url, str):
        make_room()
        start = listener() if re.match("https?://", url, re.IGNORECASE | re.ASCII) else "x"
        case.body = {**case.body, field: start.ljust(min(len(url), URL_CHARS + 1), "x")}
