import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { UnexpectedResponse } from "askd";
import { askd, eventually, failure, setUp, startAskd, startProxy } from "./support/index.js";
import { nobody, underPolicy } from "./support/policy.js";

/** An agent behind a proxy, and the option that approves its asks. */
async function behind(t, meddle, options) {
  const made = await setUp();
  const proxy = await startProxy(t, askd.url, meddle);
  const agent = made.client(made.space.agent, { url: proxy.url, ...options });
  return { ...made, agent, proxy, approved: { onPending: (ask) => made.space.approve(ask.id) } };
}

test("lost replies make neither a second ask nor a lost approval", async (t) => {
  const { agent, space, proxy, approved } = await behind(
    t,
    async (call) => call.count === 1 && (await call.forward()) && call.drop(),
  );
  await agent.require("pay", {}, approved);
  assert.deepEqual(
    (await space.list()).map(({ state }) => state),
    ["consumed"],
  );
  for (const verb of ["asks", "consume"]) {
    const [first, second] = proxy.calls(verb);
    assert.deepEqual(second.body, first.body);
  }
});

test("what a rule allows takes one request", async (t) => {
  const { agent, proxy, verify } = await underPolicy(await behind(t));
  const approval = await agent.require("pay", { amount: 5 });
  assert.deepEqual([proxy.calls("asks").length, proxy.calls("consume").length], [1, 0]);
  assert.deepEqual([approval.arguments, (await verify(approval)).via], [{ amount: 5 }, "policy"]);
  assert.deepEqual(approval.ask, await agent.get(approval.ask.id));
});

test("what a grant allows takes one request", async (t) => {
  const { agent, client, space, operator, proxy, verify } = await underPolicy(await behind(t));
  await space.setPolicy();
  const first = await client(space.agent).request("pay", { amount: 40 });
  await operator.approve(first, { grant: { scope: "always" } });
  const approval = await agent.require("pay", { amount: 40 }, { onPending: nobody });
  assert.deepEqual([proxy.calls("asks").length, proxy.calls("consume").length], [1, 0]);
  assert.equal((await verify(approval)).via, "grant");
});

test("a plain request consumes nothing, whatever its options", async (t) => {
  const { agent } = await underPolicy(await behind(t));
  assert.equal((await agent.request("pay", { amount: 5 })).state, "approved");
  const options = { consume: { attempt: crypto.randomUUID() } };
  await assert.rejects(agent.request("pay", { amount: 5 }, options), { name: "InvalidValue" });
});

test("the lost reply to a request that consumed is retried, and the action runs once", async (t) => {
  const losing = async (call) =>
    call.verb === "asks" && call.count === 1 && (await call.forward()) && call.drop();
  const { agent, proxy } = await underPolicy(await behind(t, losing));
  const paid = [];
  await agent.guard("pay", ({ amount }) => paid.push(amount))({ amount: 5 });
  const [first, second] = proxy.calls("asks");
  assert.deepEqual([paid, second.body, proxy.calls("consume").length], [[5], first.body, 0]);
});

test("the state consumed without a receipt is no approval", async (t) => {
  const { agent, proxy } = await underPolicy(await behind(t));
  await agent.require("pay", { amount: 5 }, { key: "k" });
  const pay = agent.guard("pay", () => assert.fail("it ran"), { key: "k" });
  await assert.rejects(pay({ amount: 5 }), { name: "AlreadyConsumed" });
  const [first, second] = proxy.calls("asks").map(({ body }) => body.consume.attempt);
  assert.notEqual(first, second);
  assert.equal(proxy.calls("consume")[0].body.attempt, second);
});

test("a receipt with the request must be for this ask and action", async (t) => {
  const changes = [
    { receipt: "" },
    { receipt: true },
    { id: crypto.randomUUID() },
    { state: "approved" },
    { action: { name: "pay", arguments: { amount: 6 } } },
    { binding: {} },
  ];
  const changing = async ({ verb, count, forward, reply }) =>
    verb === "asks" &&
    reply(201, JSON.stringify({ ...JSON.parse((await forward()).text), ...changes[count - 1] }));
  const { agent } = await underPolicy(await behind(t, changing));
  for (const _ of changes) await assert.rejects(agent.require("pay", { amount: 5 }), UnexpectedResponse);
});

test("a receipt that comes after an abort runs nothing", async (t) => {
  const stop = new AbortController();
  const { agent, space } = await underPolicy(await behind(t, ({ verb }) => verb === "asks" && stop.abort()));
  const pay = agent.guard("pay", () => assert.fail("it ran"), { signal: stop.signal });
  await assert.rejects(pay({ amount: 5 }), { name: "AbortError" });
  assert.equal((await space.list())[0].state, "consumed");
});

test("a receipt that comes just after the timeout is not wasted", async (t) => {
  const { agent, proxy } = await underPolicy(
    await behind(t, ({ verb }) => verb === "asks" && setTimeout(200)),
  );
  const { ask } = await agent.require("pay", { amount: 5 }, { timeoutSeconds: 0.05 });
  assert.deepEqual([ask.state, proxy.calls("consume").length], ["consumed", 0]);
});

test("the lost reply to the consume of an edit is replayed too", async (t) => {
  const { agent, space } = await behind(
    t,
    async (call) => call.count === 2 && (await call.forward()) && call.drop(),
  );
  const onPending = (ask) => space.approve(ask.id, { arguments: { amount: 1 } });
  assert.deepEqual((await agent.require("pay", {}, { editable: true, onPending })).arguments, { amount: 1 });
});

test("the same client, key and action get a new attempt, and so cannot run twice", async (t) => {
  const { agent, proxy, approved } = await behind(t);
  await agent.require("pay", {}, { key: "k", ...approved });
  await assert.rejects(agent.require("pay", {}, { key: "k" }), { name: "AlreadyConsumed" });
  assert.equal(new Set(proxy.calls("consume").map(({ body }) => body.attempt)).size, 2);
});

test("Retry-After is honoured, in seconds and as a date", async (t) => {
  const date = () => new Date(Date.now() + 2100).toUTCString();
  const { agent, proxy } = await behind(
    t,
    ({ count, reply }) =>
      count <= 2 && reply(count === 1 ? 429 : 503, "", { "retry-after": count === 1 ? "1" : date() }),
  );
  await agent.request("pay");
  const [first, second, third] = proxy.calls("asks").map(({ at }) => at);
  assert.ok(second - first > 950 && third - second > 950);
});

test("a Retry-After beyond retrySeconds ends the call without another try", async (t) => {
  const { agent, proxy } = await behind(t, ({ reply }) => reply(503, "", { "retry-after": "3600" }));
  await assert.rejects(agent.request("pay"), { name: "Unavailable", message: /status 503/ });
  assert.equal(proxy.calls("asks").length, 1);
});

test("an outage that outlasts retrySeconds is an error, and the ask is cancelled if it can be", async (t) => {
  const { agent, space } = await behind(t, ({ verb, reply }) => verb === "consume" && reply(502), {
    retrySeconds: 0.3,
  });
  await assert.rejects(agent.require("pay"), { name: "Unavailable" });
  assert.equal((await space.list())[0].cause, "cancelled");
});

test("a wait without end goes in rounds under 55 s, and outlives a proxy that cuts them", async (t) => {
  const cutting = ({ url, reply }) => url.searchParams.has("wait") && reply(504);
  const { agent, space, proxy } = await behind(t, cutting, { retrySeconds: 0.5 });
  const running = agent.require("pay");
  const waits = () =>
    proxy
      .calls("consume")
      .map(({ url }) => Number(url.searchParams.get("wait")))
      .filter(Boolean);
  await eventually("five rounds", () => waits().length >= 5);
  await space.approve((await space.pending())[0].id);
  await running;
  assert.ok(waits().every((seconds) => seconds > 10 && seconds < 55));
});

test("making a key is not repeated", async (t) => {
  const { client, space, proxy } = await behind(t, ({ drop }) => drop());
  await assert.rejects(client(space.admin, { url: proxy.url }).createKey("a", "agent"), {
    name: "Unavailable",
  });
  assert.equal(proxy.calls("keys").length, 1);
});

test("only askd's own 200 for this ask and action means run", async (t) => {
  const changed = (change) => async (call) => {
    const reply = JSON.parse((await call.forward()).text);
    change(reply);
    return call.reply(200, JSON.stringify(reply));
  };
  const replies = [
    ({ reply }) => reply(200, "<html>Sign in</html>"),
    ({ reply }) => reply(200, "{}"),
    ({ reply }) => reply(200, '{"ask": true}'),
    ({ reply }) => reply(204),
    ({ reply }) => reply(307, "", { location: "/elsewhere" }),
    async (call) => call.reply(201, (await call.forward()).text),
    changed((reply) => Object.assign(reply, { receipt: null })),
    changed(({ ask }) => Object.assign(ask, { id: crypto.randomUUID() })),
    changed(({ ask }) => Object.assign(ask, { state: "approved" })),
    changed(({ ask }) => Object.assign(ask.action.arguments, { amount: 2 })),
    changed(({ ask }) => Object.assign(ask.binding, { user: "u-8" })),
  ];
  const { agent, proxy, approved } = await behind(
    t,
    (call) => call.verb === "consume" && replies[call.count - 1](call),
  );
  for (const _ of replies)
    await assert.rejects(agent.require("pay", { amount: 1 }, approved), UnexpectedResponse);
  assert.deepEqual(proxy.calls("elsewhere"), []);
});

test("a body without end is given up", async () => {
  const { client, space } = await setUp();
  const piece = new Uint8Array(2 ** 20);
  for (const status of [200, 502]) {
    let cancelled = false;
    const source = { pull: (body) => body.enqueue(piece), cancel: () => (cancelled = true) };
    const fetch = async () => new Response(new ReadableStream(source), { status });
    await assert.rejects(client(space.agent, { fetch }).request("pay"), /an endless body/);
    assert.ok(cancelled);
  }
});

test("a limit on waits of one second does not turn waiting into polling", async (t) => {
  const refusal = '{"status": 400, "code": "invalid_field", "pointer": "/wait", "detail": "At most 1."}';
  const waitOf = ({ url }) => Number(url.searchParams.get("wait"));
  const { agent, proxy } = await behind(t, (call) => waitOf(call) > 1 && call.reply(400, refusal));
  const { id } = await agent.request("pay");
  await agent.get(id, { waitSeconds: 1.5 });
  assert.deepEqual(proxy.calls(id).slice(0, 2).map(waitOf).map(Math.ceil), [2, 1]);
});

test("new fields, words and codes from a newer askd are passed on", async (t) => {
  const { agent, approved } = await behind(t, async (call) => {
    if (call.verb === "cancel") return call.reply(409, '{"status": 409, "code": "novel", "detail": "New."}');
    if (call.verb !== "consume") return false;
    const reply = JSON.parse((await call.forward()).text);
    Object.assign(reply.ask, { seals: [] }).answer.via = "lottery";
    reply.ask.action.risk = "low";
    return call.reply(200, JSON.stringify(reply));
  });
  const { ask } = await agent.require("pay", {}, approved);
  assert.deepEqual([ask.seals, ask.answer.via], [[], "lottery"]);
  await assert.rejects(agent.cancel(ask.id), { name: "Conflict", code: "novel", message: "New." });
});

test("a wait and a live view ride out a crash and a restart, on a server with a low wait limit", async (t) => {
  const server = await startAskd({ flags: ["--max-wait-seconds", "2"] });
  t.after(() => server.close());
  const { client, operator, space } = await setUp(server);
  const running = client(space.agent, { retrySeconds: 600 }).require("pay");
  const [ask] = await space.pending();
  const view = operator.watchPending();
  t.after(() => view.return());
  assert.equal((await view.next()).value.length, 1);

  await server.kill();
  const error = await failure(client(space.agent, { retrySeconds: 0 }).require("other"));
  assert.deepEqual([error.name, error.message.includes(server.url)], ["Unavailable", true]);
  await server.start();
  await server.restart();
  await space.approve(ask.id);
  assert.equal((await running).ask.id, ask.id);
  assert.deepEqual((await view.next()).value, []);
});
