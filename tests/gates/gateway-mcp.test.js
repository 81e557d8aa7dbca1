// The gateway between the official SDK's client and its Streamable HTTP server.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  acceptedContent,
  createMcpHandler,
  inputRequired,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { assertFailure, gateway, json, recorder, SECRET, send } from "./gateway-support.js";
import { eventually, standIn } from "./support.js";

const [OLD, NEW] = ["2025-11-25", "2026-07-28"];
const SERVERS = [
  { protocol: OLD, sessions: true, replies: "sse" },
  { protocol: OLD, sessions: true, replies: "json" },
  { protocol: OLD, sessions: false, replies: "sse" },
  { protocol: OLD, sessions: false, replies: "json" },
  { protocol: NEW, sessions: false, replies: "sse" },
  { protocol: NEW, sessions: false, replies: "json" },
];
const payment = { to: "a", amount: 100 };
const say = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const textOf = (result) => result.content[0].text;

function bank(state) {
  const server = new McpServer({ name: "bank", version: "1.0.0" });
  const inputSchema = z.object({ to: z.string(), amount: z.number() });
  const pay = (it) => {
    if (it.amount < 0) throw new Error("The amount is negative.");
    state.payments.push(it);
    return say(it);
  };
  server.registerTool("pay", { inputSchema }, pay);
  const routed = inputSchema.extend({ to: z.string().meta({ "x-mcp-header": "To" }) });
  server.registerTool("pay_routed", { inputSchema: routed }, pay);
  server.registerTool("pay_with_code", { inputSchema }, (it, { mcpReq }) => {
    const requestedSchema = z.object({ code: z.string() });
    const given = acceptedContent(mcpReq.inputResponses, "code", requestedSchema);
    if (given) return pay({ ...it, ...given });
    return inputRequired({
      inputRequests: { code: inputRequired.elicit({ message: "Code?", requestedSchema }) },
    });
  });
  const audit = async ({ mcpReq }) => {
    for (const progress of [0, 0.5, 2]) {
      const params = { progressToken: mcpReq._meta.progressToken, progress, total: 2, message: "auditing" };
      await mcpReq.notify({ method: "notifications/progress", params });
    }
    // It runs until it is cancelled, since a client may drop progress that comes just before a result.
    state.hanging += 1;
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    state.hanging -= 1;
    return say("stopped");
  };
  server.registerTool("audit", {}, audit);
  server.registerTool("watch", {}, audit);
  server.registerTool("whoami", {}, () => say(SECRET));
  return server;
}

/** Returns a function from a `Request` to its `Response`. */
function handlerFor({ protocol, sessions, replies }, state) {
  if (protocol === NEW) {
    return createMcpHandler(() => bank(state), {
      legacy: "reject",
      responseMode: replies,
      logger: { ...console, warn() {} },
    }).fetch;
  }
  const known = new Map();
  return async (request) => {
    if (!sessions && request.method !== "POST") return new Response(null, { status: 405 });
    let transport = known.get(request.headers.get("mcp-session-id"));
    if (!transport) {
      transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: sessions ? randomUUID : undefined,
        onsessioninitialized: (id) => known.set(id, transport),
        enableJsonResponse: replies === "json",
      });
      await bank(state).connect(transport);
    }
    return transport.handleRequest(request);
  };
}

async function setUp(t, kind, flags = []) {
  const state = { payments: [], hanging: 0, credentials: new Set() };
  const handle = handlerFor(kind, state);
  const origin = await standIn(t, async (incoming, outgoing) => {
    const { method, headers } = incoming;
    state.credentials.add(headers.authorization);
    const gone = new AbortController();
    outgoing.on("close", () => outgoing.writableFinished || gone.abort());
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const response = await handle(
      new Request(origin + incoming.url, { method, headers, body, signal: gone.signal }),
    );
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    await pipeline(response.body ? Readable.fromWeb(response.body) : [], outgoing).catch(() => {});
  });
  const upstream = `${origin}/mcp`;
  const g = await gateway(t, upstream, { flags: ["--mcp", "--pass", "whoami", "--pass", "watch", ...flags] });
  const connect = async () => {
    const mode = kind.protocol === NEW ? { pin: NEW } : "legacy";
    const options = { versionNegotiation: { mode }, capabilities: { elicitation: {} } };
    const client = new Client({ name: "test", version: "1.0.0" }, options);
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { code: "1234" } }));
    t.after(() => client.close());
    const requestInit = { headers: { authorization: `Bearer ${g.agent}` } };
    const transport = new StreamableHTTPClientTransport(new URL(g.address), { requestInit });
    await client.connect(transport);
    return {
      client,
      transport,
      call: (name, args, more) => client.callTool({ name, arguments: args }, more),
    };
  };
  return { g, state, upstream, connect, ...(await connect()) };
}

function assertRefused(result, reason) {
  assert.equal(result.isError, true);
  assert.match(textOf(result), reason);
}

/** The short wait keeps a failure from using up the time of the whole file. */
const cancellationOf = (g, { id }) =>
  eventually("the ask to be cancelled", async () => (await g.read(id)).cause === "cancelled", 5);

for (const kind of SERVERS) {
  const { protocol, sessions, replies } = kind;
  const label = `${protocol}, ${sessions ? "sessions" : "no sessions"}, ${replies}`;

  test(`${label}: all but a held call passes with the credential, which does not come back`, async (t) => {
    const { g, state, client, call } = await setUp(t, kind);
    assert.equal(client.getNegotiatedProtocolVersion(), protocol);
    assert.equal((await client.listTools()).tools.length, 6);
    assert.match(textOf(await call("whoami")), /^"\*+"$/);
    assert.deepEqual([[...state.credentials], await g.list()], [[`Bearer ${SECRET}`], []]);
  });

  test(`${label}: a call runs only once it is approved, as edited, and its outcome is reported`, async (t) => {
    const { g, state, upstream, call } = await setUp(t, kind);
    const denied = call("pay", payment);
    const ask = await g.next();
    assert.deepEqual(
      [ask.action, ask.binding.server, "session" in ask.binding],
      [{ name: "pay", arguments: payment }, upstream, sessions],
    );
    await g.deny(ask.id, "Over the limit.");
    assertRefused(await denied, /denied by ops: Over the limit\.$/);
    for (const [edit, outcome, text] of [
      [undefined, "succeeded", /"amount":100/],
      [{ to: "b", amount: 5 }, "succeeded", /"amount":5/],
      [{ to: "b", amount: -5 }, "failed", /negative/],
    ]) {
      const paying = call("pay", payment);
      const { id } = await g.next();
      await g.approve(id, { arguments: edit });
      assert.match(textOf(await paying), text);
      assert.equal((await g.until(id, "outcome")).status, outcome);
    }
    assert.deepEqual(state.payments, [payment, { to: "b", amount: 5 }]);
  });

  test(`${label}: two clients with the same key and request ids get their own answers`, async (t) => {
    const { g, connect } = await setUp(t, kind);
    const clients = [await connect(), await connect(), await connect()];
    const calls = clients.map(({ call }, amount) => call("pay", { to: "a", amount: amount - 1 }));
    calls[2].catch(() => {});
    const asks = await g.pending(3);
    const [bad, good, left] = asks.sort((a, b) => a.action.arguments.amount - b.action.arguments.amount);
    await clients[2].client.close();
    await cancellationOf(g, left);
    await Promise.all([g.approve(good.id), g.approve(bad.id)]);
    assertRefused(await calls[0], /negative/);
    assert.equal(JSON.parse(textOf(await calls[1])).amount, 0);
    assert.equal((await g.until(bad.id, "outcome")).status, "failed");
    assert.equal((await g.until(good.id, "outcome")).status, "succeeded");
  });

  if (replies === "sse") {
    test(`${label}: cancelling a held call cancels its ask`, async (t) => {
      const { g, call } = await setUp(t, kind);
      const stop = new AbortController();
      const paying = call("pay", payment, { signal: stop.signal });
      const ask = await g.next();
      stop.abort();
      await assert.rejects(paying);
      await cancellationOf(g, ask);
    });

    test(`${label}: progress increases from the gateway's to the server's`, async (t) => {
      const { g, state, call } = await setUp(t, kind);
      const [seen, stop] = [[], new AbortController()];
      const auditing = call("audit", {}, { onprogress: (it) => seen.push(it), signal: stop.signal });
      const ask = await g.next();
      await eventually("the ask's link", () => seen.at(-1)?.message.includes(ask.url));
      await g.approve(ask.id);
      await eventually(
        "the server's progress",
        () => seen.filter((it) => it.message === "auditing").length === 3,
      );
      assert.ok(seen.slice(1).every((it, before) => it.progress > seen[before].progress));
      await eventually("the tool to hang", () => state.hanging === 1);
      stop.abort();
      await assert.rejects(auditing);
      // An old server with no sessions cannot tell which call a cancellation means.
      if (sessions || protocol === NEW) await eventually("the tool to stop", () => state.hanging === 0);
    });
  }

  // In the old protocol, the request for input needs a session and a stream.
  if (protocol === NEW || (sessions && replies === "sse")) {
    test(`${label}: a tool that asks its client for input needs one approval, and keeps the edit`, async (t) => {
      const { g, state, call } = await setUp(t, kind);
      const paying = call("pay_with_code", payment);
      const { id } = await g.next();
      await g.approve(id, { arguments: { to: "b", amount: 5 } });
      await paying;
      assert.deepEqual(state.payments, [{ to: "b", amount: 5, code: "1234" }]);
      assert.equal((await g.until(id, "outcome")).status, "succeeded");
      assert.equal((await g.list()).length, 1);
    });
  }
}

const [WITH_SESSIONS, MODERN] = [SERVERS[0], SERVERS[4]];

test("one client's held call does not shift the progress of another with the same token", async (t) => {
  const { g, connect } = await setUp(t, WITH_SESSIONS);
  const [first, second, held, passed] = [await connect(), await connect(), [], []];
  first.call("audit", {}, { onprogress: (it) => held.push(it) }).catch(() => {});
  await eventually("the gateway's progress", () => held.length);
  await g.approve((await g.next()).id);
  await eventually("the server's progress", () => held.at(-1).message === "auditing");
  second.call("watch", {}, { onprogress: (it) => passed.push(it.progress) }).catch(() => {});
  await eventually("the other's progress", () => passed.length === 3);
  assert.deepEqual(passed, [0, 0.5, 2]);
});

test("a call that repeats an argument in a header cannot be edited, and the header must match", async (t) => {
  const { g, state, client, call } = await setUp(t, MODERN);
  await client.listTools();
  const paying = call("pay_routed", payment);
  const ask = await g.next();
  assert.equal(ask.editable, false);
  await g.approve(ask.id);
  await paying;

  const params = { name: "pay_routed", arguments: payment };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  assertFailure(await send(g, "/", { body, headers: { "mcp-param-to": "other" } }), 400, /mcp-param-to/);
  assert.deepEqual(state.payments, [payment]);
});

test("ending a session cancels the ask of its held call", async (t) => {
  const { g, transport, call } = await setUp(t, WITH_SESSIONS);
  call("pay", payment).catch(() => {});
  const ask = await g.next();
  await transport.terminateSession();
  await cancellationOf(g, ask);
});

test("a call whose ask expires is refused", async (t) => {
  const { state, call } = await setUp(t, MODERN, ["--ttl", "1s"]);
  assertRefused(await call("pay", payment), /expired/);
  assert.deepEqual(state.payments, []);
});

test("stopping refuses a held call and cancels its ask", async (t) => {
  const { g, call } = await setUp(t, WITH_SESSIONS);
  const paying = call("pay", payment);
  const { id } = await g.next();
  g.run.child.kill("SIGTERM");
  assertRefused(await paying, /did not let this run/);
  assert.deepEqual([(await g.run.ended).code, (await g.read(id)).cause], [0, "cancelled"]);
});

const CALL = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "pay", arguments: payment } };
const post = (g, message, headers, path = "/") =>
  send(g, path, {
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(message),
  });

test("a message that could hide a call does not reach the server", async (t) => {
  const { url, seen } = await recorder(t);
  const g = await gateway(t, url, { flags: ["--mcp", "--pass", "whoami"] });
  const passed = { ...CALL, params: { name: "whoami" } };
  const repeat = { ...CALL, params: { ...CALL.params, inputResponses: {} } };
  assertFailure(await post(g, passed, { "mcp-name": "pay" }), 400, /does not match/);
  assertFailure(await post(g, CALL, { "mcp-method": "ping" }), 400, /does not match/);
  assertFailure(await post(g, passed, {}, "/admin"), 404, /own address/);
  assertFailure(await post(g, passed, {}, "/?tool=pay"), 404, /own address/);
  assertFailure(await send(g, "/", { method: "PUT", body: "{}" }), 405, /only GET/);
  assertFailure(await send(g, "/", { key: g.operator }), 403, /active agent/);
  assert.ok(JSON.parse((await post(g, [CALL])).text).error);
  assert.ok(JSON.parse((await post(g, { ...CALL, method: "Tools/Call" })).text).error);
  assert.match((await post(g, repeat)).text, /continues no approved call/);
  assert.deepEqual([seen, await g.list()], [[], []]);
  await post(g, passed, { "x-account": "other" });
  assert.equal(seen[0].headers["x-account"], undefined);
});

for (const [what, reply, text, outcome] of [
  ["an HTTP error", (response) => json(response, {}, 500), /"error".*500/, "failed"],
  ["no reply", (response) => response.destroy(), /may have taken effect/, "failed"],
  [
    "an event of several lines",
    (response) =>
      response
        .writeHead(200, { "content-type": "text/event-stream" })
        .end('data: {"jsonrpc":"2.0","id":1,\ndata: "result":{"content":[]}}\n\n'),
    /"content"/,
    "succeeded",
  ],
]) {
  test(`an approved call that gets ${what} is answered, and has an outcome`, async (t) => {
    const g = await gateway(t, (await recorder(t, reply)).url, { flags: ["--mcp"] });
    const calling = post(g, CALL);
    const { id } = await g.next();
    await g.approve(id);
    assert.match((await calling).text, text);
    // It reports what it can before it exits.
    g.run.child.kill("SIGTERM");
    await g.run.ended;
    assert.equal((await g.read(id)).outcome?.status, outcome);
  });
}
