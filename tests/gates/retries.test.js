// What the three gates share, tested through `askd run` with a faulty proxy before a real askd.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { askd, eventually, standIn, start, workspace } from "./support.js";

/** Runs `echo ran`. `meddle` sees each request, and returns a reply, or nothing to hang up. */
async function runBehind(t, w, meddle) {
  const requests = [];
  const url = await standIn(t, async (request, response) => {
    const [path, body] = [request.url.slice("/v1/".length), await text(request)];
    const step = path.split("?")[0].split("/").at(-1);
    const count = requests.filter((it) => it.step === step).length;
    requests.push({ step, path, body: JSON.parse(body), at: performance.now() });
    const pass = (to = path) => askd.call(w.agent, "POST", to, body);
    const reply = await meddle({ step, path, count, pass }).catch(() => {});
    if (!reply) return response.destroy();
    response.writeHead(reply.status, reply.extra).end(JSON.stringify(reply.body));
  });
  const run = start(t, ["askd", "run", "--", "echo", "ran"], { ...w.env, ASKD_URL: url });
  return { run, sent: (step) => requests.filter((it) => it.step === step) };
}

test("with the first reply to each step lost, there is one ask, one run and one outcome", async (t) => {
  const w = await workspace();
  const lost = new Set();
  const { run, sent } = await runBehind(t, w, async ({ step, pass }) => {
    const reply = await pass();
    if (reply.status >= 300 || lost.has(step)) return reply;
    lost.add(step);
  });
  await w.approve((await w.next()).id);
  const { code, stdout } = await run.ended;
  assert.deepEqual([code, stdout, [...lost]], [0, "ran\n", ["asks", "consume", "outcome"]]);
  const asks = await w.list();
  assert.deepEqual([asks.length, asks[0].outcome.status], [1, "succeeded"]);
  assert.equal(new Set(sent("consume").map((it) => it.body.attempt)).size, 1);
});

test("it waits in rounds that a proxy allows, for as long as the ask is pending", async (t) => {
  const w = await workspace();
  const { run, sent } = await runBehind(t, w, ({ path, pass }) => pass(path.split("?")[0]));
  await eventually("three rounds", () => sent("consume").length >= 3);
  await w.approve((await w.next()).id);
  assert.equal((await run.ended).stdout, "ran\n");
  assert.ok(sent("consume").every(({ path }) => Number(path.split("?wait=")[1]) < 55));
});

test("it does not come back before Retry-After", async (t) => {
  const w = await workspace();
  const busy = { status: 429, extra: { "retry-after": "2" }, body: { code: "too_many", detail: "Wait." } };
  const { run, sent } = await runBehind(t, w, async ({ step, count, pass }) =>
    step === "asks" && count === 0 ? busy : pass(),
  );
  await w.approve((await w.next()).id);
  assert.equal((await run.ended).stdout, "ran\n");
  const [first, second] = sent("asks");
  assert.ok(second.at - first.at >= 2000);
});

test("a proxy's own errors do not end the wait", async (t) => {
  const w = await workspace();
  const statuses = [500, 502, 524];
  const { run } = await runBehind(t, w, async ({ step, count, pass }) =>
    step === "consume" && count < statuses.length ? { status: statuses[count], body: "Oops" } : pass(),
  );
  await w.approve((await w.next()).id);
  assert.equal((await run.ended).stdout, "ran\n");
});

for (const arrives of ["before", "after"]) {
  test(`giving up cancels an ask whose unanswered request reaches askd ${arrives} that`, async (t) => {
    const w = await workspace();
    let deliver;
    const { run } = await runBehind(t, w, async ({ step, count, pass }) => {
      if (step !== "asks" || count > 0) return pass();
      if (arrives === "before") await pass();
      deliver = pass;
      await new Promise(() => {});
    });
    await eventually("the request", () => deliver);
    run.child.kill("SIGINT");
    assert.equal((await run.ended).signal, "SIGINT");
    await deliver();
    assert.deepEqual(
      (await w.list()).map((ask) => ask.cause),
      ["cancelled"],
    );
  });
}

test("giving up while a consume's reply is on its way runs nothing, and says so in the outcome", async (t) => {
  const w = await workspace();
  const { run } = await runBehind(t, w, async ({ step, pass }) => {
    const reply = await pass();
    return step === "consume" && reply.status === 200 ? new Promise(() => {}) : reply;
  });
  const { id } = await w.next();
  await w.approve(id);
  await w.until(id, "consumed_at");
  run.child.kill("SIGTERM");
  assert.equal((await run.ended).stdout, "");
  assert.match((await w.read(id)).outcome.note, /^Not run/);
});

for (const [what, forge] of Object.entries({
  "something else's 200": () => "OK",
  "an empty object": () => ({}),
  "another ask": (body) => ({ ...body, ask: { ...body.ask, id: crypto.randomUUID() } }),
  "another action": (body) => ({ ...body, ask: { ...body.ask, digest: `sha256:${"0".repeat(64)}` } }),
  "an ask that is only approved": (body) => ({ ...body, ask: { ...body.ask, state: "approved" } }),
})) {
  test(`a consume that is answered with ${what} runs nothing`, async (t) => {
    const w = await workspace();
    const { run } = await runBehind(t, w, async ({ step, pass }) => {
      const reply = await pass();
      return step === "consume" && reply.status === 200 ? { status: 200, body: forge(reply.body) } : reply;
    });
    await w.approve((await w.next()).id);
    const { code, stdout, stderr } = await run.ended;
    assert.deepEqual([code, stdout], [125, ""]);
    assert.match(stderr, /not askd's/);
  });
}

test("a server's refusal is printed on one line, with its control characters spelt out once", async (t) => {
  const w = await workspace();
  const ASKD_URL = await standIn(t, (_, response) => {
    response.writeHead(400).end(JSON.stringify({ code: "odd", detail: "a\u001b[2K\naskd: approved" }));
  });
  for (const command of [["run", "true"], ["health"], ["login-link"], ["pending"], ["audit", "export"]]) {
    const { stderr } = await start(t, ["askd", ...command], { ...w.env, ASKD_URL }).ended;
    assert.match(stderr, /^askd: .*: a<U\+001B>\[2K<U\+000A>askd: approved\n$/);
  }
});
