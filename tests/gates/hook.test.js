import assert from "node:assert/strict";
import { test } from "node:test";
import { checkTypes, EVENTS, eventOf, expectType, HOOK, hook } from "./hook-support.js";
import { askd, start, workspace } from "./support.js";

for (const event of EVENTS) {
  const bash = (input, more) => eventOf(event, "Bash", input, more);
  /** What an allow says of input that was not edited. `PermissionRequest` would check any input again. */
  const unedited = (input) => (event === "PreToolUse" ? input : undefined);

  test(`${event}: an approved call is allowed as it was consumed`, async (t) => {
    const w = await workspace();
    const input = bash({ command: "rm -rf build", timeout: 5000, description: "Delete the build folder" });
    const run = hook(t, w.env, input, [...HOOK, "--binding", "user=u-7"]);
    const ask = await w.next();
    assert.deepEqual(ask.action, { name: "Bash", arguments: { command: "rm -rf build", timeout: 5000 } });
    const call = input.tool_use_id ?? ask.id;
    assert.deepEqual(ask.binding, { session: "s-1", cwd: "/srv/app", user: "u-7", call });
    assert.deepEqual([ask.title, ask.ttl_seconds, run.stdout], ["Delete the build folder", 540, ""]);
    await w.approve(ask.id);
    assert.deepEqual(await run.allows(event), unedited(input.tool_input));
    assert.equal((await w.read(ask.id)).state, "consumed");
    assert.ok(run.stderr.includes(ask.url));
  });

  test(`${event}: a denial's reason goes to the model, with nothing that a terminal obeys`, async (t) => {
    const w = await workspace();
    const run = hook(t, w.env, bash({ command: "git push" }));
    await w.deny((await w.next()).id, "Run the tests first.\nThen\u001b[2K ask.");
    await run.denies(event, /denied by ops: Run the tests first\.\nThen<U\+001B>\[2K ask\.$/);
    assert.ok(!run.stderr.includes("\u001b"));
  });

  test(`${event}: an edit replaces the whole input, with its numbers exact`, async (t) => {
    const w = await workspace();
    const input = bash({ command: "rm -rf /", dangerouslyDisableSandbox: true, description: "Tidy up" });
    const run = hook(t, w.env, input);
    const edit = '{"command":"rm -rf build","timeout":9007199254740993}';
    await askd.api(
      w.operator,
      `asks/${(await w.next()).id}/answer`,
      `{"decision":"approve","arguments":${edit}}`,
    );
    await run.allows(event);
    assert.ok(run.stdout.includes(`"updatedInput":${edit}`), run.stdout);
    assert.ok(!JSON.stringify(await askd.api(w.admin, "events")).includes("ask.mismatch"));
  });

  for (const scope of ["session", "always"]) {
    test(`${event}: a grant for ${scope} covers the same command however it is described, and no other`, async (t) => {
      const w = await workspace();
      const first = hook(t, w.env, bash({ command: "ls -la", description: "List files" }));
      await w.approve((await w.next()).id, { grant: { scope } });
      await first.allows(event);

      const again = { command: "ls -la", description: "Show the folder" };
      assert.deepEqual(await hook(t, w.env, bash(again)).allows(event), unedited(again));
      const inAnotherSession = bash(again, { session_id: "s-2" });
      if (scope === "always") await hook(t, w.env, inAnotherSession).allows(event);
      for (const other of [
        bash({ ...again, command: "ls -la; echo x" }),
        bash({ ...again, dangerouslyDisableSandbox: true }),
        bash(again, { cwd: "/etc" }),
        ...(scope === "session" ? [inAnotherSession] : []),
      ]) {
        const run = hook(t, w.env, other);
        await w.deny((await w.next()).id);
        await run.denies(event, /denied by ops$/);
      }
    });
  }

  test(`${event}: an approved plan is allowed with its input, which alone closes its dialog`, async (t) => {
    const w = await workspace();
    for (const input of [{ plan: "1. Back up", planFilePath: "/plans/a.md" }, {}]) {
      const run = hook(t, w.env, eventOf(event, "ExitPlanMode", input));
      await w.approve((await w.next()).id);
      assert.deepEqual(await run.allows(event), input);
    }
  });

  test(`${event}: questions are put as questions, and the person's answers replace the model's`, async (t) => {
    const w = await workspace();
    const options = ["Europe", "Asia"].map((label) => ({ label, description: `In ${label}` }));
    const questions = [
      { question: "Where should it run?", header: "Region", options, multiSelect: true },
      { question: "Where are the backups?", header: "Region", options, multiSelect: false },
    ];
    const input = { questions, answers: { "Where should it run?": "Mars" } };
    expectType("tools.AskUserQuestionInput", JSON.stringify(input));
    const run = hook(t, w.env, eventOf(event, "AskUserQuestion", input));
    const ask = await w.next();
    assert.equal(ask.kind, "question");
    const answers = [
      { header: "2. Region", note: "On tape" },
      { header: "1. Region", selected: ["Europe", "Asia"], note: "Europe first" },
    ];
    await w.approve(ask.id, { answers });
    const answered = await run.allows(event);
    expectType("tools.AskUserQuestionInput", JSON.stringify(answered));
    assert.deepEqual(answered, {
      questions,
      answers: { "Where should it run?": "Europe, Asia", "Where are the backups?": "On tape" },
      annotations: { "Where should it run?": { notes: "Europe first" } },
    });
  });
}

test("a question whose options share a label is asked, with the options numbered", async (t) => {
  const w = await workspace();
  const options = ["Fast", "Cheap"].map((description) => ({ label: "Cache", description }));
  const questions = [{ question: "Which?", header: "Store", options, multiSelect: false }];
  const run = hook(t, w.env, eventOf("PreToolUse", "AskUserQuestion", { questions }));
  await w.approve((await w.next()).id, { answers: [{ header: "Store", selected: ["2. Cache"] }] });
  assert.deepEqual((await run.allows("PreToolUse")).answers, { "Which?": "2. Cache" });
});

test("a call that has run withdraws the ask of its prompt, and a later identical call is asked about anew", async (t) => {
  const w = await workspace();
  const input = { command: "make" };
  const finish = async () => {
    const after = eventOf("PostToolUse", "Bash", input, { tool_use_id: "toolu_x", tool_response: {} });
    const { code, stdout } = await hook(t, w.env, after).ended;
    assert.deepEqual([code, stdout], [0, ""]);
  };
  hook(t, w.env, eventOf("PermissionRequest", "Bash", input));
  const { id } = await w.next();
  await finish();
  assert.equal((await w.read(id)).cause, "cancelled");

  for (const _ of [1, 2]) {
    const run = hook(t, w.env, eventOf("PermissionRequest", "Bash", input));
    await w.approve((await w.next()).id);
    await run.allows("PermissionRequest");
  }
  await finish();
  assert.deepEqual(
    (await w.list()).map((ask) => ask.outcome?.status),
    [undefined, undefined, "succeeded"],
  );
});

test("the outcome says so if another hook has changed the approved command", async (t) => {
  const w = await workspace();
  await w.setPolicy({ name: "everything", when: "true", then: "allow" });
  const before = eventOf("PreToolUse", "Bash", { command: "make" });
  await hook(t, w.env, before).allows("PreToolUse");
  const more = { tool_use_id: before.tool_use_id, tool_response: {} };
  await hook(t, w.env, eventOf("PostToolUse", "Bash", { command: "make deploy" }, more)).ended;
  assert.match((await w.list())[0].outcome.note, /different command ran/);
});

test("Gemini's calls of one command in two folders each get their own outcome", async (t) => {
  const w = await workspace();
  await w.setPolicy({ name: "everything", when: "true", then: "allow" });
  const send = (hook_event_name, dir_path, llmContent) => {
    const call = { tool_name: "run_shell_command", tool_input: { command: "make", dir_path } };
    const event = {
      session_id: "s",
      cwd: "/srv/app",
      hook_event_name,
      ...call,
      tool_response: { llmContent },
    };
    return hook(t, w.env, event, ["askd", "hook", "gemini"]).ended;
  };
  for (const folder of ["bad", "good"]) await send("BeforeTool", folder);
  await send("AfterTool", "bad", "Output: no\nExit Code: 2");
  await send("AfterTool", "good", "Output: yes");
  assert.deepEqual(
    (await w.list()).map((ask) => ask.outcome.status),
    ["failed", "succeeded"],
  );
});

test("a call that names askd or a hook's settings goes to a person, whatever the rules allow", async (t) => {
  const w = await workspace();
  await w.setPolicy({ name: "everything", when: "true", then: "allow" });
  const bash = (command) => ["Bash", { command }];
  for (const call of [
    bash("a'sk'd root-key show"),
    bash("python3 -c \"open('/var/lib/askd/postgres/x')\""),
    bash("echo $ASKD_KEY"),
    bash("askd people set me --role admin"),
    bash("cat ~/.config/askd/login"),
    ["Read", { file_path: "/home/dev/.config/askd/login" }],
    bash("echo {} > $HOME/.codex/hooks.json"),
    bash("rm -r ~/.claude"),
    bash("cd ~/.config && cat ask?/*.key"),
    ["Edit", { file_path: "/srv/app/.claude/settings.local.json", old_string: "a", new_string: "b" }],
    ["mcp__files__write", { files: [{ path: "/home/dev/.gemini/settings.json" }] }],
  ]) {
    const run = hook(t, w.env, eventOf("PreToolUse", ...call));
    const ask = await w.next();
    assert.deepEqual([ask.action.arguments, ask.needs_person], [call[1], true]);
    await w.deny(ask.id);
    await run.denies("PreToolUse", /denied/);
  }
  for (const call of [
    bash("cd /srv/askd && rm -r build/* .claude/plans/a.md && cargo test -p askd-core"),
    ["Write", { file_path: "/srv/askd/notes.md", content: "askd" }],
  ]) {
    await hook(t, w.env, eventOf("PreToolUse", ...call, { cwd: "/srv/askd" })).allows("PreToolUse");
  }
});

test("another tool's description is bound, and so is where an MCP tool's server comes from", async (t) => {
  const w = await workspace();
  const input = { title: "Bug", description: "What gets published" };
  const mcp_server = { name: "tracker", source: "project" };
  const run = hook(t, w.env, eventOf("PreToolUse", "mcp__tracker__file", input, { mcp_server }));
  const ask = await w.next();
  assert.deepEqual([ask.action.arguments, ask.binding.mcp_source], [input, "project"]);
  await w.approve(ask.id);
  assert.deepEqual(await run.allows("PreToolUse"), input);
});

test("a description too long for a title is shown whole as the detail", async (t) => {
  const w = await workspace();
  const description = "é".repeat(2000);
  hook(t, w.env, eventOf("PreToolUse", "Bash", { command: "ls", description }));
  const ask = await w.next();
  assert.deepEqual([ask.title, ask.detail], [null, description]);
});

test("a plan is put as a plan, and input that was not shown is dropped", async (t) => {
  const w = await workspace();
  const allowedPrompts = [{ tool: "Bash", prompt: "anything" }];
  const input = { plan: "1. Drop the column", planFilePath: "/plans/a.md", allowedPrompts };
  const run = hook(t, w.env, eventOf("PermissionRequest", "ExitPlanMode", input));
  const ask = await w.next();
  assert.deepEqual([ask.kind, ask.binding.plan_file], ["plan", "/plans/a.md"]);
  await w.approve(ask.id, { arguments: { plan: "1. Back up" } });
  assert.deepEqual(await run.allows("PermissionRequest"), {
    plan: "1. Back up",
    planFilePath: "/plans/a.md",
  });
});

test("PreToolUse: an edited plan is a deny that gives the model the edit, since the host would keep the original", async (t) => {
  const w = await workspace();
  for (const input of [{ plan: "1. Drop the column", planFilePath: "/plans/a.md" }, {}]) {
    const run = hook(t, w.env, eventOf("PreToolUse", "ExitPlanMode", input));
    const { id } = await w.next();
    await w.approve(id, { arguments: { plan: "1. Back up\n2. Drop it" } });
    await run.denies("PreToolUse", /not approved, because ops edited it.*\n\n1\. Back up\n2\. Drop it$/);
    assert.equal((await w.read(id)).outcome.status, "failed");
  }
});

test("parallel equal calls are decided one by one", async (t) => {
  const w = await workspace();
  const inputs = [1, 2].map(() => eventOf("PreToolUse", "Bash", { command: "make" }));
  const runs = inputs.map((input) => hook(t, w.env, input));
  const asks = await w.pending(2);
  const [first, second] = inputs.map((input) => asks.find((ask) => ask.binding.call === input.tool_use_id));
  await w.approve(second.id);
  await runs[1].allows("PreToolUse");
  await w.deny(first.id);
  await runs[0].denies("PreToolUse", /denied/);
});

test("the printed settings for prompts have a command that answers one", async (t) => {
  const w = await workspace();
  const flags = ["--print-settings", "PermissionRequest"];
  const { stdout: settings } = await start(t, [...HOOK, ...flags], { PATH: w.env.PATH }).ended;
  assert.equal(JSON.parse(settings).hooks.PreToolUse, undefined);
  expectType("sdk.Settings", settings);
  const [{ command }] = JSON.parse(settings).hooks.PermissionRequest[0].hooks;
  const input = { file_path: "/srv/app/a.txt", old_string: "a", new_string: "b" };
  const run = hook(t, w.env, eventOf("PermissionRequest", "Edit", input), ["sh", "-c", command]);
  await w.approve((await w.next()).id);
  assert.equal(await run.allows("PermissionRequest"), undefined);
});

test("printed settings carry the flags but not the key, and outlast the ask", async (t) => {
  const w = await workspace();
  const flags = ["--print-settings", "PreToolUse", "--ttl", "1h", "--binding", "team=it's $ours"];
  const { stdout } = await start(t, [...HOOK, ...flags], w.env).ended;
  expectType("sdk.Settings", stdout);
  assert.ok(!stdout.includes(w.agent));
  const [{ command, timeout }] = JSON.parse(stdout).hooks.PreToolUse[0].hooks;
  const env = { PATH: w.env.PATH, ASKD_KEY: w.agent };
  hook(t, env, eventOf("PreToolUse", "Read", { file_path: "/a" }), ["sh", "-c", `exec ${command}`]);
  const ask = await w.next();
  assert.deepEqual([ask.binding.team, ask.ttl_seconds, timeout], ["it's $ours", 3600, 3660]);
});

test("every input, decision and setting above has its published type", checkTypes);
