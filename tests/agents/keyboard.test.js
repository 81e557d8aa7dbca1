// The agents' own interfaces, in a terminal, where a prompt races askd.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { eventually, machine, put } from "./support.js";

const shows = (run, pattern) =>
  eventually(`${pattern} on the screen`, () => pattern.test(stripVTControlCharacters(run.output))).catch(
    (error) => {
      throw new Error(`${error.message}\n${stripVTControlCharacters(run.output).slice(-2000)}`);
    },
  );

const ended = (m, ask) => eventually("the ask to end", async () => (await m.w.read(ask.id)).cause);

/** Presses Enter until the prompt takes it, because a prompt ignores keys when it has just opened. */
async function accept(run, isDone) {
  const timer = setInterval(() => run.child.stdin.write("\r"), 500);
  await eventually("the command to run", isDone).finally(() => clearInterval(timer));
}

async function claude(t, ...flags) {
  const m = await machine(t, "claude-code");
  const projects = { [m.project]: { hasTrustDialogAccepted: true } };
  const state = { hasCompletedOnboarding: true, customApiKeyResponses: { approved: ["dummy"] }, projects };
  put(join(m.home, ".claude.json"), JSON.stringify(state));
  await m.install(...flags);
  return m;
}

test("claude-code: its interface asks askd in the mode that it starts in", async (t) => {
  const m = await claude(t);
  m.interactive("claude go", [m.agent.shell("echo a >> ran")]);
  const ask = await m.next();
  assert.equal(m.text("ran"), undefined);
  await m.w.approve(ask.id);
  await eventually("the outcome", async () => (await m.w.read(ask.id)).outcome);
  assert.equal(m.text("ran"), "a\n");
});

// This command runs until the test lets it end.
const SLOW = "echo a >> ran; until [ -e done ]; do sleep 0.1; done";

test("claude-code --prompts-only: a yes at the keyboard withdraws the ask while the command runs", async (t) => {
  const m = await claude(t, "--prompts-only");
  const run = m.interactive("claude --permission-mode default go", [m.agent.shell(SLOW)]);
  const ask = await m.next();
  await shows(run, /Do\s*you\s*want\s*to\s*proceed/);
  await accept(run, () => m.text("ran"));
  assert.equal(await ended(m, ask), "cancelled");
  put(m.path("done"), "");
});

test("opencode --prompts-only: the first answer counts, in askd or at the keyboard", async (t) => {
  const m = await machine(t, "opencode");
  put(m.path("opencode.json"), '{"permission": {"bash": "ask"}}');
  await m.install("--prompts-only");
  const run = m.interactive(
    "opencode --prompt go",
    ["echo a >> approved", "touch denied", SLOW].map(m.agent.shell),
  );
  await m.w.approve((await m.next()).id);
  await m.w.deny((await m.next()).id, "Not that one.");
  const ask = await m.next();
  await accept(run, () => m.text("ran"));
  assert.equal(await ended(m, ask), "cancelled");
  assert.deepEqual(["approved", "denied"].map(m.text), ["a\n", undefined]);
  assert.match(m.model.results[1], /Not that one/);
  put(m.path("done"), "");
});
