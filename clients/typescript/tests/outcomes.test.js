import assert from "node:assert/strict";
import { test } from "node:test";
import { all, askd, setUp, startProxy } from "./support/index.js";

const declined = new RangeError("postgres://app:hunter2@db");

function refund({ amount }) {
  if (amount < 0) throw declined;
  return `Refunded ${amount}.`;
}

async function allowingAll() {
  const made = await setUp();
  await made.space.setPolicy({ name: "all", when: "true", then: "allow" });
  const outcomes = async () =>
    (await made.space.list()).map(({ outcome }) => outcome && [outcome.status, outcome.note]);
  return { ...made, outcomes };
}

test("guard reports a return and a throw, without the result or the message", async () => {
  const { agent, outcomes } = await allowingAll();
  assert.equal(await agent.guard("refund", refund)({ amount: 5 }), "Refunded 5.");
  await assert.rejects(agent.guard("refund", refund)({ amount: -5 }), declined);
  await assert.rejects(agent.guard("refund", () => Promise.reject("hunter2"))({}), /hunter2/);
  assert.deepEqual(await outcomes(), [
    ["succeeded", null],
    ["failed", "Threw RangeError."],
    ["failed", "Threw an error."],
  ]);
});

test("a guarded async generator is reported once it has been read", async () => {
  const { agent, outcomes } = await allowingAll();
  const guarded = agent.guard("refund", async function* (input) {
    yield refund(input);
  });
  const [good, bad] = [await guarded({ amount: 5 }), await guarded({ amount: -5 })];
  assert.deepEqual(await outcomes(), [null, null]);
  assert.deepEqual(await all(good), ["Refunded 5."]);
  await assert.rejects(all(bad), declined);
  assert.deepEqual(await outcomes(), [
    ["succeeded", null],
    ["failed", "Threw RangeError."],
  ]);
});

test("a report that hangs or is refused hides neither the result nor the error", async (t) => {
  const { client, space, outcomes } = await allowingAll();
  const proxy = await startProxy(
    t,
    askd.url,
    ({ verb, count, reply }) => verb === "outcome" && (count === 1 || reply(200, "<h1>Sign in</h1>")),
  );
  const guarded = client(space.agent, { url: proxy.url }).guard("refund", refund);
  assert.equal(await guarded({ amount: 5 }), "Refunded 5.");
  await assert.rejects(guarded({ amount: -5 }), declined);
  assert.deepEqual([await outcomes(), proxy.calls("outcome").length], [[null, null], 2]);
});
