import assert from "node:assert/strict";
import { test } from "node:test";
import { askd, eventually, failure, setUp, startProxy } from "./support/index.js";

function watching(t, client, options) {
  const view = client.watchPending(options);
  t.after(() => view.return());
  return async () => (await view.next()).value.map(({ action }) => action.name);
}

test("the view starts with what is pending, and follows each change within its filter", async (t) => {
  const { agent, operator } = await setUp();
  const binding = { user: "u-7" };
  const first = await agent.request("first", {}, { binding });
  const next = watching(t, operator, { binding });
  assert.deepEqual(await next(), ["first"]);
  await agent.request("another user's");
  await agent.request("second 🌍\u2028", { text: "é".repeat(500_000) }, { binding });
  assert.deepEqual(await next(), ["first", "second 🌍\u2028"]);
  await operator.deny(first);
  assert.deepEqual(await next(), ["second 🌍\u2028"]);
});

for (const [how, forget] of [
  ["resumes from its last id", false],
  ["starts afresh if the server resets it", true],
]) {
  test(`after a broken connection the view ${how}`, async (t) => {
    const { agent, client, space } = await setUp();
    const proxy = await startProxy(t, askd.url, ({ url, count, reply }) => {
      if (forget) url.searchParams.set("after", "unknown");
      return count === 2 && reply(502);
    });
    let disconnects = 0;
    const gone = await agent.request("gone");
    const next = watching(t, client(space.operator, { url: proxy.url }), {
      onDisconnect: () => disconnects++,
    });
    assert.deepEqual(await next(), ["gone"]);
    proxy.cut();
    await agent.cancel(gone.id);
    await agent.request("new");
    assert.deepEqual(await next(), ["new"]);
    assert.equal(disconnects, 1);
    assert.ok(proxy.calls("stream")[2].url.searchParams.get("after"));
  });
}

test("frames may be split anywhere, end in CRLF or be of a new kind, and half a snapshot is never shown", async (t) => {
  const { client, space } = await setUp();
  const pending = (name) => `event: pending\r\ndata: {"id":"${name}","action":{"name":"${name}"}}\r\n\r\n`;
  const text = `event: reset\ndata: {}\n\n: note\n\n${pending("é")}event: voted\ndata: 1\n\n${pending("🌍")}event: ready\ndata: {}\n\n`;
  const bytes = new TextEncoder().encode(text);
  const fetch = async () =>
    new Response(ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte))), {
      headers: { "content-type": "text/event-stream" },
    });
  assert.deepEqual(await watching(t, client(space.operator, { fetch }))(), ["é", "🌍"]);
});

for (const [heartbeat, limit] of [
  [undefined, 45],
  [120, 360],
]) {
  test(`a stream that falls silent is opened again after three heartbeats, ${limit} s`, async (t) => {
    const { client, space } = await setUp();
    const stop = new AbortController();
    let tries = 0;
    const headers = { "content-type": "text/event-stream", "askd-heartbeat-seconds": heartbeat ?? "" };
    const fetch = async (_, { signal }) => {
      if (++tries === 2) stop.abort();
      const start = (body) => signal.addEventListener("abort", () => body.error(signal.reason));
      signal.throwIfAborted();
      return new Response(new ReadableStream({ start }), { headers });
    };
    const reasons = [];
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const view = client(space.operator, { fetch }).watchPending({
      signal: stop.signal,
      onDisconnect: ({ message }) => reasons.push(message),
    });
    const ended = failure(view.next());
    let seconds = 0;
    for (; seconds < limit + 60 && tries < 2; seconds++) {
      await new Promise(setImmediate);
      t.mock.timers.tick(1000);
    }
    assert.deepEqual([tries, reasons, seconds >= limit], [2, ["the stream fell silent"], true]);
    await ended;
  });
}

test("the view ends with an error when its key is revoked", async (t) => {
  const { admin, client } = await setUp();
  const key = await admin.createKey("viewer", "auditor");
  const next = watching(t, client(key.secret));
  await next();
  await admin.revokeKey(key.id);
  await assert.rejects(next(), { name: "Unauthenticated" });
});

test("aborting, or leaving the loop, closes the connection", async (t) => {
  const { client, space } = await setUp();
  const proxy = await startProxy(t, askd.url);
  const operator = client(space.operator, { url: proxy.url });
  for await (const _ of operator.watchPending()) break;
  const stop = new AbortController();
  const next = watching(t, operator, { signal: stop.signal });
  await next();
  const ended = failure(next());
  stop.abort();
  assert.equal((await ended).name, "AbortError");
  await eventually(
    "both to close",
    () => proxy.calls("stream").filter(({ response }) => response.closed).length === 2,
  );
});
