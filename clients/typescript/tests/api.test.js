import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { Client, Forbidden, InvalidValue } from "askd";
import { all, askd, failure, setUp, startProxy } from "./support/index.js";
import { nobody } from "./support/policy.js";

test("an ask can be requested, waited for, consumed and reported on in steps", async () => {
  const { agent, operator } = await setUp();
  const ask = await agent.request("pay", { amount: 1 });
  const consume = (options) => agent.consume(ask.id.toUpperCase(), ask.action, ask.binding, options);
  await assert.rejects(consume({ waitSeconds: 0.1 }), { name: "StillPending" });
  assert.equal((await agent.get(ask.id, { waitSeconds: 0.1 })).state, "pending");
  const answered = agent.get(ask.id, { waitSeconds: Infinity });
  await operator.approve(ask, { reason: "Fine.", onBehalfOf: "u-7" });
  assert.equal((await answered).answer.on_behalf_of, "u-7");
  await assert.rejects(agent.consume(ask.id, { name: "pay" }, ask.binding), { name: "DigestMismatch" });
  await assert.rejects(operator.deny(ask), { name: "AlreadyDecided" });
  assert.deepEqual((await consume()).arguments, { amount: 1 });
  assert.equal((await agent.reportOutcome(ask.id, "failed", { note: "Closed." })).outcome.note, "Closed.");
});

test("answering with an ask sends the digest of what was seen", async () => {
  const { agent, operator } = await setUp();
  const [one, other] = [await agent.request("a"), await agent.request("b")];
  await assert.rejects(operator.approve({ ...one, id: other.id }), { name: "DigestMismatch" });
  assert.equal((await operator.deny(other.id, { reason: "No." })).answer.reason, "No.");
});

test("consumeAll takes all or none, and follows each edit", async () => {
  const { agent, operator } = await setUp();
  const asks = [
    await agent.request("debit", {}, { editable: true }),
    await agent.request("credit", {}, { editable: true }),
  ];
  await operator.approve(asks[0], { arguments: { n: 1 } });
  await assert.rejects(agent.consumeAll(asks), { name: "StillPending", pointer: "/items/1" });
  await operator.approve(asks[1], { arguments: { n: 2 } });
  assert.deepEqual(
    (await agent.consumeAll(asks)).map((approval) => approval.arguments),
    [{ n: 1 }, { n: 2 }],
  );
});

test("a question and a plan come back with their answers", async () => {
  const { agent, operator } = await setUp();
  const answers = [{ header: "Name", selected: ["atlas"] }];
  const questions = [{ header: "Name", question: "What is it called?", allow_other: true }];
  const asked = await agent.require(
    "ask_user",
    { questions },
    { kind: "question", onPending: (ask) => operator.approve(ask, { answers }) },
  );
  assert.deepEqual(asked.ask.answer.answers, answers);
  const onPending = (ask) => operator.approve(ask, { mode: "step", arguments: { plan: "Back up" } });
  const plan = await agent.require("plan", { plan: "Drop", modes: ["step"] }, { kind: "plan", onPending });
  assert.deepEqual([plan.arguments.plan, plan.ask.answer.mode], ["Back up", "step"]);
});

test("a list follows its pages, and a filter's text stays text", async () => {
  const { agent, operator } = await setUp();
  const binding = { "a&b": "c=d &+#é" };
  await Promise.all(Array.from({ length: 105 }, () => agent.request("many", {}, { binding })));
  await agent.request("many");
  assert.equal(
    (await all(operator.listAsks({ binding, state: "pending", agent: "builder", action: "many" }))).length,
    105,
  );
  await assert.rejects(all(operator.listAsks({ binding: { user: undefined } })), InvalidValue);
  assert.equal(await agent.cancelAll(binding), 105);
  assert.deepEqual(await operator.revokeAll({ agent: "builder" }), { asks: 1, grants: 0 });
});

test("a list takes the conditions of a search", async () => {
  const { agent, operator } = await setUp();
  const denied = await operator.deny(await agent.request("refund", { order: "ORD48213" }));
  const pending = await agent.request("refund", { order: "ORD77" });
  for (const [conditions, expected] of [
    [{ q: "48213" }, denied],
    [{ answeredBy: denied.answer.by, decision: "deny" }, denied],
    [{ since: pending.created_at }, pending],
    [{ until: pending.created_at }, denied],
    [{ mine: true }, pending],
  ]) {
    assert.deepEqual(await all(operator.listAsks(conditions)), [expected]);
  }
});

test("coalescing requests share an ask, which cancel ends", async () => {
  const { agent } = await setUp();
  const ask = await agent.request("a", {}, { coalesce: true });
  assert.equal((await agent.request("a", {}, { coalesce: true })).id, ask.id);
  assert.equal((await agent.cancel(ask.id)).cause, "cancelled");
});

test("grants, keys, tickets and the log can be managed and read", async () => {
  const { agent, operator, admin, client, space } = await setUp();
  const ask = await agent.request("ls");
  await operator.approve(ask, { grant: { scope: "always", maxUses: 3, ttlSeconds: 600 } });
  const [grant] = await all(operator.listGrants({ state: "active" }));
  assert.equal(grant.max_uses, 3);
  assert.equal((await operator.revokeGrant(grant.id)).state, "revoked");

  const key = await admin.createKey("portal", "auditor", { only: { userId: "u-7" }, ttlSeconds: 600 });
  assert.deepEqual((await all(admin.listKeys())).at(-1).only, { userId: "u-7" });
  assert.ok((await client(key.secret).createTicket()).ticket);
  assert.ok((await admin.revokeKey(key.id)).revoked_at);

  assert.equal((await all(admin.listEvents({ ask: ask.id })))[0].type, "ask.requested");
  const { seq, workspace } = await admin.checkpoint();
  assert.equal(workspace, space.name);
  assert.deepEqual(
    (await all(admin.listEvents({ after: seq - 1 }))).map(({ type }) => type),
    ["key.revoked"],
  );
});

test("a portal's token lets its user approve, through an address that has a path", async (t) => {
  const { space, admin, agent, client } = await setUp();
  await space.setPolicy({ name: "confirm", when: "true", then: "ask", user: true });
  const proxy = await startProxy(t, askd.url, (call) => {
    if (!call.url.pathname.startsWith("/askd/v1/")) return call.reply(404);
    call.url.pathname = call.url.pathname.slice("/askd".length);
  });
  const url = `${proxy.url}/askd/`;
  const portal = client((await admin.createKey("shop", "portal")).secret, { url });
  const { token, expires_at } = await portal.createToken("u-7", { ttlSeconds: 60 });
  assert.ok(Math.abs(Date.parse(expires_at) - Date.now() - 60_000) < 30_000);

  const ask = await agent.request("pay", {}, { binding: { user: "u-7" } });
  assert.deepEqual([ask.route.user, ask.route.approvals], [true, 0]);
  const { answer } = await client(token, { url }).approve(ask);
  assert.deepEqual([answer.via, answer.by], ["user", "end user"]);
});

test("an operator gets a link to the inbox, and an agent does not", async () => {
  const { agent, operator } = await setUp();
  const { url, expires_at } = await operator.createLoginLink();
  assert.ok(url.startsWith(askd.url) && Date.parse(expires_at) > Date.now());
  await assert.rejects(agent.createLoginLink(), { name: "Forbidden" });
});

test("each refusal has its class, status and code", async () => {
  const { agent, client } = await setUp();
  const ask = await agent.request("a");
  await assert.rejects(agent.approve(ask), { name: "Forbidden", status: 403, code: "forbidden" });
  await assert.rejects(agent.get(crypto.randomUUID()), { name: "NotFound", status: 404 });
  await assert.rejects(client("wrong").require("a"), { name: "Unauthenticated", status: 401 });
  await assert.rejects(agent.request(""), { name: "InvalidRequest", pointer: "/action/name" });
  await assert.rejects(agent.cancel("../keys"), InvalidValue);
});

test("bad settings are refused, and no error or inspection shows a secret", async () => {
  const url = askd.url;
  const settings = [
    { url: "localhost:8080" },
    { url: url.replace("//", "//u:secret@") },
    { apiKey: "secret\nx" },
    { key: "secret" },
    { retrySeconds: -1 },
  ];
  for (const options of settings) {
    assert.throws(
      () => new Client(options),
      (error) => error instanceof InvalidValue && !error.message.includes("secret"),
    );
  }
  await assert.rejects(new Client({ url, apiKey: "" }).require("a"), /Set ASKD_KEY/);
  const client = new Client({ url, apiKey: "secret" });
  assert.doesNotMatch(
    inspect([client, await failure(client.request("a"))], { depth: 9, showHidden: true }),
    /secret/,
  );
});

test("a grant is read by its id", async () => {
  const { agent, operator } = await setUp();
  const { answer } = await operator.approve(await agent.request("t"), { grant: { scope: "always" } });
  assert.deepEqual([await operator.getGrant(answer.grant_id)], await all(operator.listGrants()));
});

test("grants with offered patterns cover other commands", async () => {
  const { agent, operator } = await setUp();
  const shell = (command, options) =>
    agent.request("Bash", { command }, { binding: { session: "s-1" }, ...options });
  const ids = [];
  for (const prefix of ["cargo test", "cargo build"]) {
    const ask = await shell(`${prefix} -p x`);
    const [first, { pattern, covers }] = await operator.grantChoices(ask.id);
    assert.deepEqual(
      [first.pattern, pattern],
      [{ kind: "command" }, { kind: "prefixes", prefixes: [prefix] }],
    );
    assert.ok(covers.includes(prefix), covers);
    const { answer } = await operator.approve(ask, { grant: { scope: "session", pattern } });
    assert.deepEqual((await operator.getGrant(answer.grant_id)).pattern, pattern);
    ids.push(answer.grant_id);
  }
  const { answer } = await shell("cargo test -p y && cargo build");
  assert.deepEqual([answer.decision, [answer.grant_id, ...answer.other_grant_ids]], ["approve", ids]);
  const held = await shell("cargo test -p y", { needsPerson: true });
  assert.deepEqual([held.state, held.needs_person], ["pending", true]);
});

test("a denial for the session denies later asks at once", async () => {
  const { agent, operator } = await setUp();
  const binding = { session: "s-1" };
  const first = await agent.request("t", {}, { binding });
  const { at } = (await operator.deny(first, { reason: "Not today.", forSession: true })).answer;
  const { name, ask } = await failure(agent.require("t", {}, { binding, onPending: nobody }));
  assert.deepEqual([name, ask.answer.via, ask.answer.decision], ["Denied", "grant", "deny"]);
  assert.deepEqual(ask.denied_before, { ask_id: first.id, by: "ops", at, reason: "Not today." });
  assert.equal((await operator.getGrant(ask.answer.grant_id)).decision, "deny");
});

test("a cause and a field that are new to the client are kept", async (t) => {
  const { agent, client, space } = await setUp();
  const proxy = await startProxy(t, askd.url, async ({ forward, reply }) => {
    const problem = JSON.parse((await forward()).text);
    return reply(
      409,
      JSON.stringify({ ...problem, hint: 1, ask: { ...problem.ask, cause: "eclipse", phase: 2 } }),
    );
  });
  const { id, action, binding } = await agent.cancel((await agent.request("t")).id);
  const error = await failure(client(space.agent, { url: proxy.url }).consume(id, action, binding));
  assert.deepEqual([error.name, error.cause, error.ask.phase], ["Expired", "eclipse", 2]);
});

test("a suspension is final, at the request or at the consume", async (t) => {
  const { client, space } = await setUp();
  const problem = JSON.stringify({ status: 403, code: "suspended", detail: "Stopped." });
  for (const step of ["asks", "consume"]) {
    const proxy = await startProxy(t, askd.url, ({ verb, reply }) => verb === step && reply(403, problem));
    const error = await failure(client(space.agent, { url: proxy.url }).require("t"));
    assert.deepEqual(
      [error.name, error instanceof Forbidden, proxy.calls(step).length],
      ["Suspended", true, 1],
    );
  }
});
