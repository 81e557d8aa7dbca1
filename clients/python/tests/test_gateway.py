"""`askd gateway --mcp` between the official MCP SDK's client and its Streamable HTTP server."""

import asyncio
import subprocess
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace
from typing import Annotated

import httpx2
import mcp
import pytest
import uvicorn
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import ElicitResult
from pydantic import BaseModel
from support import eventually, reserved_port

CREDENTIAL = "Bearer 0123456789abcdef"
PAYMENT = {"to": "a", "amount": 100}


class Code(BaseModel):
    code: str


def ask_for_code() -> Elicit[Code]:
    return Elicit("Your code?", Code)


@pytest.fixture
def bank():
    server, payments, credentials = MCPServer("bank"), [], []

    @server.tool()
    async def pay(to: str, amount: int, context: Context) -> str:
        if amount < 0:
            raise ValueError("The amount is negative.")
        await context.report_progress(0, 1, "paying")
        payments.append((to, amount))
        return "paid"

    @server.tool()
    def pay_with_code(to: str, amount: int, given: Annotated[Code, Resolve(ask_for_code)]) -> str:
        payments.append((to, amount, given.code))
        return "paid"

    @server.tool()
    def whoami(context: Context) -> str:
        credentials.append(context.headers["authorization"])
        return credentials[-1]

    with reserved_port() as holder:
        url = f"http://127.0.0.1:{holder.getsockname()[1]}/mcp"
        http = uvicorn.Server(
            uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
        )
        thread = threading.Thread(target=http.run, args=([holder],), daemon=True)
        thread.start()
        eventually(lambda: http.started)
        yield SimpleNamespace(url=url, payments=payments, credentials=credentials)
        http.should_exit = True
        thread.join()


@pytest.fixture(params=["2025-11-25", "2026-07-28"])
def session(request, server, workspace, bank):
    """Connects a client to the bank through a gateway, in each protocol version."""
    command = [server.binary, "gateway", "--listen", "127.0.0.1:0", "--workspace", workspace.name, "--mcp"]
    command += ["--upstream", bank.url, "--header-from-env", "Authorization=TOKEN", "--pass", "whoami"]
    env = {"ASKD_URL": server.url, "TOKEN": CREDENTIAL}

    async def give_code(context, params):
        return ElicitResult(action="accept", content={"code": "1234"})

    @asynccontextmanager
    async def connect():
        mode = "legacy" if request.param == "2025-11-25" else "auto"
        async with httpx2.AsyncClient(headers={"authorization": f"Bearer {workspace.agent_key}"}, timeout=60) as http:
            transport = streamable_http_client(address, http_client=http)
            async with mcp.Client(transport, mode=mode, elicitation_callback=give_code) as client:
                assert client.protocol_version == request.param
                yield client

    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            address = gateway.stdout.readline().split()[-1]
            yield connect
        finally:
            gateway.kill()


@pytest.fixture
def field(operator):
    """Waits until a field of an ask is set, and returns that."""
    return lambda ask, name: asyncio.to_thread(eventually, lambda: getattr(operator.get(ask.id), name))


async def test_a_passed_tool_gets_the_credential_and_cannot_return_it(session, bank, operator):
    async with session() as client:
        assert len((await client.list_tools()).tools) == 3
        assert (await client.call_tool("whoami")).content[0].text == "Bearer " + "*" * 16
    assert (bank.credentials, list(operator.list_asks())) == ([CREDENTIAL], [])


async def test_a_call_runs_only_once_it_is_approved_as_edited_and_has_an_outcome(session, bank, operator, asked, field):
    async with session() as client:
        paying = asyncio.create_task(client.call_tool("pay", PAYMENT))
        operator.deny((await asked())[0].id, reason="Over the limit.")
        assert (await paying).is_error
        assert (await paying).content[0].text.endswith("denied by ops: Over the limit.")

        for edit, status in [
            (None, "succeeded"),
            ({"to": "b", "amount": 5}, "succeeded"),
            ({"to": "b", "amount": -5}, "failed"),
        ]:
            paying = asyncio.create_task(client.call_tool("pay", PAYMENT))
            [ask] = await asked()
            operator.approve(ask.id, arguments=edit)
            assert (await paying).is_error == (status == "failed")
            assert (await field(ask, "outcome")).status == status
    assert bank.payments == [("a", 100), ("b", 5)]


async def test_progress_gives_the_link_and_keeps_increasing(session, operator, asked):
    seen = asyncio.Queue()

    async def note(progress, total, message):
        seen.put_nowait((progress, message))

    async with session() as client:
        paying = asyncio.create_task(client.call_tool("pay", PAYMENT, progress_callback=note))
        [ask] = await asked()
        while ask.url not in (held := await seen.get())[1]:
            pass
        operator.approve(ask.id)
        while (running := await seen.get())[1] != "paying":
            pass
        await paying
    assert running[0] > held[0]


async def test_cancelling_a_call_cancels_its_ask_and_not_that_of_a_client_with_the_same_ids(
    session, bank, operator, asked, field
):
    async with session() as first, session() as second:
        cancelled = asyncio.create_task(first.call_tool("pay", PAYMENT))
        await asked()
        paying = asyncio.create_task(second.call_tool("pay", {"to": "b", "amount": 5}))
        left, kept = await asked(2)
        cancelled.cancel()
        assert await field(left, "cause") == "cancelled"
        operator.approve(kept.id)
        await paying
    assert bank.payments == [("b", 5)]


async def test_a_tool_that_asks_for_input_needs_one_approval_and_keeps_the_edit(session, bank, operator, asked, field):
    async with session() as client:
        paying = asyncio.create_task(client.call_tool("pay_with_code", PAYMENT))
        [ask] = await asked()
        operator.approve(ask.id, arguments={"to": "b", "amount": 5})
        await paying
        assert (await field(ask, "outcome")).status == "succeeded"
    assert (bank.payments, len(list(operator.list_asks()))) == ([("b", 5, "1234")], 1)
