// The gateway between Stripe's own SDK and a local upstream.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import Stripe from "stripe";
import { repository } from "../node/askd.mjs";
import { ALLOW, gateway, json, recorder, SECRET, send, watchedAskd } from "./gateway-support.js";
import { eventually, start } from "./support.js";

const [, POLICY] = /```toml\n(.*?)```/s.exec(
  readFileSync(join(repository, "docs/guides/gateway.md"), "utf8"),
);
const refund = { charge: "ch_1", amount: 500 };
/** The test makes the second attempt itself, so that it can act between the two. */
const ONE_ATTEMPT = { idempotencyKey: "refund-1", maxNetworkRetries: 0 };
const timedOut = { type: "StripeConnectionError", message: /timeout/ };

async function setUp(t, { reply, ...options } = {}) {
  const { url, seen } = await recorder(t, reply);
  const g = await gateway(t, url, options);
  const httpAgent = new Agent();
  // With telemetry, the SDK would also write an id into the home folder.
  const stripe = new Stripe(g.agent, {
    protocol: "http",
    host: "127.0.0.1",
    port: g.port,
    httpAgent,
    telemetry: false,
  });
  const attempts = [];
  stripe.on("request", (it) => attempts.push(it));
  /** Fires the SDK's timeout now. A real one could come too early on a busy machine. */
  const timeOut = () => {
    for (const socket of Object.values(httpAgent.sockets).flat()) socket.emit("timeout");
  };
  return { g, stripe, seen, attempts, timeOut, upstream: url };
}

/** Sends a refund that times out while the upstream holds it. `held` is the upstream's response. */
async function afterATimeout(t, flags = []) {
  const held = [];
  const reply = (response) => (held.push(response) > 1 ? json(response, { id: "re_again" }) : null);
  const { g, stripe, seen, timeOut } = await setUp(t, { reply, flags });
  await g.setPolicy(ALLOW);
  const first = assert.rejects(stripe.refunds.create(refund, ONE_ATTEMPT), timedOut);
  await eventually("the request", () => held[0]);
  timeOut();
  await first;
  // Another request goes all the way, so the gateway has had the time to see that the first client has left.
  await stripe.charges.retrieve("ch_1");
  return { g, stripe, seen, held: held[0] };
}

const joined = (g) => eventually("the retry", () => g.run.stderr.includes("joined an identical"));
const methodsOf = (requests) => requests.map((it) => it.method);

async function applyPolicy(t, g) {
  const applying = start(t, ["askd", "policy", "apply", "-"], { ...g.env, ASKD_KEY: g.admin });
  applying.child.stdin.end(POLICY);
  assert.equal((await applying.ended).code, 0, applying.stderr);
}

/** Makes a request, and returns what the policy made of its ask. */
async function routeOf(g, act) {
  const before = (await g.list()).length;
  const acting = act().catch(() => {});
  const ask = await eventually("the ask", async () => (await g.list())[before]);
  if (ask.state === "pending") await g.deny(ask.id, "No.");
  await acting;
  return ask.state === "pending" ? "ask" : ask.route.then;
}

test("a refund is sent once it is approved, with the credential in place of the key", async (t) => {
  const { g, stripe, seen, upstream } = await setUp(t);
  const refunding = stripe.refunds.create({ ...refund, metadata: { order: "a b&c" } });
  const ask = await g.next();
  const { headers, ...shown } = ask.action.arguments;
  const body = { charge: "ch_1", amount: "500", "metadata[order]": "a b&c" };
  assert.equal(ask.action.name, "http");
  assert.deepEqual(shown, { upstream, method: "POST", path: "/v1/refunds", query: {}, body });
  assert.deepEqual(Object.keys(headers).sort(), [
    "accept",
    "content-type",
    "idempotency-key",
    "stripe-version",
  ]);
  await assert.rejects(g.approve(ask.id, { arguments: { ...shown, path: "/v1/charges" } }), /edit/);
  assert.deepEqual(seen, []);

  await g.approve(ask.id);
  assert.equal((await refunding).id, "re_1");
  assert.equal(seen.length, 1);
  assert.equal(seen[0].headers.authorization, `Bearer ${SECRET}`);
  assert.deepEqual(Object.fromEntries(new URLSearchParams(String(seen[0].body))), body);
  assert.ok(!JSON.stringify([seen, ask]).includes(g.agent));
  assert.equal((await g.until(ask.id, "outcome")).status, "succeeded");
});

test("a denial is an error with its reason, which the SDK does not retry", async (t) => {
  const { g, stripe, seen, attempts } = await setUp(t);
  const error = { type: "StripePermissionError", message: /denied by ops: Over the limit\.$/ };
  const refused = assert.rejects(stripe.refunds.create(refund), error);
  await g.deny((await g.next()).id, "Over the limit.");
  await refused;
  assert.deepEqual([seen.length, attempts.length], [0, 1]);
});

test("a refund whose ask expires is refused", async (t) => {
  const { stripe, seen } = await setUp(t, { flags: ["--ttl", "1s"] });
  await assert.rejects(stripe.refunds.create(refund), { statusCode: 403, message: /expired/ });
  assert.deepEqual(seen, []);
});

test("the upstream's error reaches the SDK, and makes the outcome failed", async (t) => {
  const error = { type: "card_error", code: "card_declined", message: "Declined." };
  const { g, stripe } = await setUp(t, { reply: (response) => json(response, { error }, 402) });
  await g.setPolicy(ALLOW);
  await assert.rejects(stripe.refunds.create(refund), { type: "StripeCardError", code: "card_declined" });
  const outcome = await g.until((await g.list())[0].id, "outcome");
  assert.deepEqual([outcome.status, outcome.note], ["failed", "The upstream answered 402 Payment Required."]);
});

test("a POST with no body keeps its length of 0, without which some servers answer 411", async (t) => {
  const { g, stripe, seen } = await setUp(t);
  await g.setPolicy(ALLOW);
  await stripe.refunds.cancel("re_1");
  assert.deepEqual([seen[0].method, seen[0].headers["content-length"]], ["POST", "0"]);
});

test("the manual's policy allows reads, and small refunds until the budget is spent", async (t) => {
  const { g, stripe, seen } = await setUp(t);
  await applyPolicy(t, g);
  const refunds = (more) => routeOf(g, () => stripe.refunds.create({ ...refund, ...more }));
  assert.equal(await routeOf(g, () => stripe.charges.retrieve("ch_1", { expand: ["customer"] })), "allow");
  assert.equal(await routeOf(g, () => stripe.customers.del("cus_1")), "ask");
  for (const more of [{ amount: 5001 }, { amount: undefined }, { amount: -1 }, { reverse_transfer: true }]) {
    assert.equal(await refunds(more), "ask", JSON.stringify(more));
  }
  for (let count = 0; count < 10; count++) assert.equal(await refunds({ amount: 5000 }), "allow");
  assert.equal(await refunds({ amount: 1 }), "ask");
  assert.equal(seen.length, 11);
});

test("the manual's policy allows no refund with further parameters in its query", async (t) => {
  const { g } = await setUp(t);
  await applyPolicy(t, g);
  const form = {
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: "charge=c&amount=1",
  };
  assert.equal(await routeOf(g, () => send(g, "/v1/refunds", form)), "allow");
  assert.equal(await routeOf(g, () => send(g, "/v1/refunds?reverse_transfer=true", form)), "ask");
});

test("an SDK that times out and retries causes one ask and one run", async (t) => {
  const { g, stripe, seen, timeOut } = await setUp(t);
  const refunding = stripe.refunds.create(refund, { maxNetworkRetries: 1 });
  const { id } = await g.next();
  timeOut();
  await joined(g);
  await g.approve(id);
  assert.equal((await refunding).id, "re_1");
  assert.deepEqual([(await g.list()).length, seen.length], [1, 1]);
});

test("an approval between two attempts is not consumed until the second, and serves no third", async (t) => {
  const { url, consuming } = await watchedAskd(t);
  const { g, stripe, seen, timeOut } = await setUp(t, { url });
  const first = assert.rejects(stripe.refunds.create(refund, ONE_ATTEMPT), timedOut);
  const { id } = await g.next();
  await consuming(1);
  timeOut();
  await first;
  await consuming(0);
  await g.approve(id);
  // Another request goes all the way, so the gateway has had the time to send this one too.
  const reading = stripe.charges.retrieve("ch_1");
  await g.approve((await g.next()).id);
  await reading;
  assert.deepEqual([(await g.read(id)).state, seen.length], ["approved", 1]);

  assert.equal((await stripe.refunds.create(refund, ONE_ATTEMPT)).id, "re_1");
  assert.equal((await g.until(id, "outcome")).status, "succeeded");
  assert.deepEqual([(await g.list()).length, seen.length], [2, 2]);
  assert.equal(await routeOf(g, () => stripe.refunds.create(refund, ONE_ATTEMPT)), "ask");
});

test("a retry while the upstream is slow gets the first attempt's reply", async (t) => {
  const { g, stripe, seen, held } = await afterATimeout(t);
  const refunding = stripe.refunds.create(refund, ONE_ATTEMPT);
  await joined(g);
  json(held, { id: "re_slow" });
  assert.equal((await refunding).id, "re_slow");
  assert.deepEqual([(await g.list()).length, methodsOf(seen)], [2, ["POST", "GET"]]);
});

test("a reply that came while no client waited is kept for the retry, even past the ask's deadline", async (t) => {
  const { g, stripe, seen, held } = await afterATimeout(t, ["--ttl", "1s"]);
  json(held, { id: "re_slow" });
  const [{ id, created_at }] = await g.list();
  assert.equal((await g.until(id, "outcome")).status, "succeeded");
  // The gateway keeps an unanswered ask for 10 s after its deadline.
  await eventually("that margin to pass", () => Date.now() > Date.parse(created_at) + 11_500);
  assert.equal((await stripe.refunds.create(refund, ONE_ATTEMPT)).id, "re_slow");
  assert.deepEqual(methodsOf(seen), ["POST", "GET"]);
});
