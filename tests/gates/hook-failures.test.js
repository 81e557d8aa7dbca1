import assert from "node:assert/strict";
import { test } from "node:test";
import { checkTypes, EVENTS, eventOf, HOOK, hook } from "./hook-support.js";
import { askd, standIn, start, workspace } from "./support.js";

const ls = (event) => eventOf(event, "Bash", { command: "ls" });

for (const event of EVENTS) {
  test(`${event}: a wrong command line or key is a deny that names the cause`, async (t) => {
    const w = await workspace();
    for (const [argv, env, cause] of [
      [[...HOOK, "--nonsense"], {}, /--nonsense/],
      [[...HOOK, "--ttl", "soon"], {}, /--ttl/],
      [[...HOOK, "--binding", "a=1", "--binding", "a=2"], {}, /twice/],
      [["askd", "hook", "claude"], {}, /claude/],
      [["askd", "hook"], {}, /command line/],
      [["askd", "--ttl", "5m", "hook", "claude-code"], {}, /--ttl/],
      [HOOK, { ASKD_KEY: undefined }, /ASKD_KEY/],
      [HOOK, { ASKD_KEY: "wrong" }, /unauthenticated/],
      [HOOK, { ASKD_KEY: w.operator }, /forbidden/],
      [HOOK, { ASKD_URL: "nowhere" }, /ASKD_URL/],
    ]) {
      await hook(t, { ...w.env, ...env }, ls(event), argv).denies(event, cause);
    }
    assert.deepEqual(await w.list(), []);
  });

  test(`${event}: a call that cannot be read exactly is a deny`, async (t) => {
    const w = await workspace();
    const text = JSON.stringify(ls(event));
    for (const [input, cause] of [
      [text.replace('"ls"', '"ls","command":"rm"'), /duplicate key "command"/],
      [text.replace('"ls"', '"\\ud800"'), /surrogate/],
      [{ ...ls(event), tool_input: "ls" }, /tool_input/],
      [{ ...ls(event), tool_name: undefined }, /tool_name/],
      [{ ...ls(event), session_id: "" }, /session_id/],
      [{ ...ls(event), cwd: null }, /cwd/],
      [{ ...ls(event), tool_name: "AskUserQuestion", tool_input: { questions: [1] } }, /questions/],
    ]) {
      await hook(t, w.env, input).denies(event, cause);
    }
    assert.deepEqual(await w.list(), []);
  });

  test(`${event}: an ask that expires is a deny`, async (t) => {
    const w = await workspace();
    await hook(t, w.env, ls(event), [...HOOK, "--ttl", "1s"]).denies(event, /deadline/);
  });
}

test("no gate tells a model how to get a key", async (t) => {
  const w = await workspace();
  for (const argv of [HOOK, ["askd", "run", "true"], ["askd", "mcp", "true"]]) {
    for (const ASKD_KEY of [undefined, " ", ...(argv[1] === "mcp" ? [] : ["wrong", w.operator])]) {
      const { stdout, stderr } = await hook(t, { ...w.env, ASKD_KEY }, ls("PreToolUse"), argv).ended;
      assert.match(stderr, /key/);
      assert.doesNotMatch(stdout + stderr, /root|askd keys|login-link/);
    }
  }
});

test("a call over askd's size limit is a deny that says so", async (t) => {
  const w = await workspace();
  const input = { ...ls("PreToolUse"), tool_input: { command: "x".repeat(5 << 20) } };
  await hook(t, w.env, input).denies("PreToolUse", /too_large/);
});

test("input that is no event is denied by the exit code too", async (t) => {
  const w = await workspace();
  for (const input of ["", "{", "[]", "null", { ...ls("PreToolUse"), hook_event_name: "Stop" }]) {
    await hook(t, w.env, input).denies(undefined, /no event/);
  }
});

test("input that never ends is a deny, whether it is silent or a flood", async (t) => {
  const w = await workspace();
  const silent = hook(t, w.env);
  await hook(t, w.env, "", ["sh", "-c", "yes | askd hook claude-code"]).denies(undefined, /is over/);
  await silent.denies(undefined, /did not end/);
});

test("a signal is a deny, and cancels the ask", async (t) => {
  const w = await workspace();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"]) {
    const run = hook(t, w.env, ls("PermissionRequest"));
    const { id } = await w.next();
    run.child.kill(signal);
    await run.denies("PermissionRequest", new RegExp(signal));
    assert.equal((await w.read(id)).cause, "cancelled");
  }
});

test("a server that never answers is a deny at the hook's own deadline", async (t) => {
  const w = await workspace();
  const env = { ...w.env, ASKD_URL: await standIn(t, () => {}) };
  await hook(t, env, ls("PreToolUse"), [...HOOK, "--ttl", "1s"]).denies("PreToolUse", /hook's deadline/);
});

test("a decision that cannot be printed blocks by the exit code", async (t) => {
  const w = await workspace();
  const run = start(t, ["sh", "-c", "askd hook claude-code > /dev/full"], w.env);
  run.child.stdin.end(JSON.stringify(ls("PreToolUse")));
  const { id } = await w.approve((await w.next()).id);
  assert.equal((await run.ended).code, 2);
  assert.equal((await w.read(id)).outcome.status, "failed");
});

test("a hook that nobody listens to withdraws its ask", async (t) => {
  const w = await workspace();
  const run = hook(t, w.env, ls("PreToolUse"));
  const { id } = await w.next();
  run.child.stdout.destroy();
  assert.equal(await w.until(id, "cause"), "cancelled");
});

test("a failure to report an outcome does not block the agent", async (t) => {
  const after = eventOf("PostToolUse", "Bash", { command: "ls" }, { tool_use_id: "a", tool_response: {} });
  const { code, stdout, stderr } = await hook(t, { ...(await workspace()).env, ASKD_KEY: "wrong" }, after)
    .ended;
  assert.deepEqual([code, stdout, /unauthenticated/.test(stderr)], [0, "", true]);
});

test("askd being down is a deny, and a hook that was waiting rides it out", async (t) => {
  const w = await workspace();
  const waiting = hook(t, w.env, ls("PreToolUse"));
  const { id } = await w.next();
  await askd.stop();
  try {
    await hook(t, w.env, ls("PreToolUse"), [...HOOK, "--ttl", "1s"]).denies("PreToolUse", /unreachable/);
  } finally {
    await askd.start();
  }
  await w.approve(id);
  await waiting.allows("PreToolUse");
});

test("every denial above has its published type", checkTypes);
