// `askd hook install`, `askd hook uninstall` and `askd doctor`.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { askdBinary } from "../node/askd.mjs";
import { AGENTS } from "./agents.js";
import { askd, eventually, machine, put, scratch } from "./support.js";

/** The text of each file in a folder, by its path. */
const snapshot = (folder) =>
  Object.fromEntries(
    fs
      .readdirSync(folder, { recursive: true })
      .filter((file) => fs.statSync(join(folder, file)).isFile() && !file.endsWith(".gitignore"))
      .map((file) => [file, fs.readFileSync(join(folder, file), "utf8")]),
  );

const change = (file, from, to) => put(file, fs.readFileSync(file, "utf8").replace(from, to));

for (const name of Object.keys(AGENTS)) {
  test(`${name}: installing twice changes nothing, and uninstalling gives back every byte`, async (t) => {
    for (const [flags, saved] of [
      [[], (text) => text],
      [[], (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
      [["--project"], (text) => text],
    ]) {
      const m = await machine(t, name);
      for (const [file, text] of Object.entries(snapshot(m.home))) put(join(m.home, file), saved(text));
      const both = () => [snapshot(m.home), snapshot(m.project)];
      const before = both();
      await m.install(...flags);
      const installed = both();
      const [[keyFile, key]] = Object.entries(installed[0]).filter(([file]) => file.endsWith(".key"));
      assert.equal(fs.statSync(join(m.home, keyFile)).mode & 0o777, 0o600);
      assert.equal(JSON.stringify(installed).split(key).length, 2);
      assert.equal((await askd.api(key, "me")).role, "agent");
      await m.install(...flags);
      assert.deepEqual(both(), installed);
      assert.equal((await m.cli(["hook", "uninstall", name, ...flags])).code, 0);
      assert.deepEqual(both(), before);
    }
  });

  test(`${name}: doctor passes a good set-up, and names a wrong key and a missing hook`, async (t) => {
    const m = await machine(t, name);
    assert.match((await m.cli(["doctor"])).output, /no hook is installed/);
    await m.install();
    const { code, output } = await m.cli(["doctor"]);
    assert.equal(code, 0, output);
    assert.deepEqual(
      (await m.w.list()).map((ask) => ask.cause),
      ["cancelled"],
    );

    put(m.keyFile, "wrong");
    const { hooks, settings } = JSON.parse(m.text(m.keyFile.replace(/key$/, "json")));
    fs.rmSync([...hooks, ...settings][0].file);
    const broken = await m.cli(["doctor", name]);
    assert.equal(broken.code, 1);
    assert.match(broken.output, /FAILED .* has changed; run `askd hook install.*FAILED .*unauthenticated/s);
  });
}

test("the user's own hooks and later changes stay, and a hook that was added by hand is replaced", async (t) => {
  const m = await machine(t, "claude-code");
  const file = join(m.home, "dotfiles/settings.json");
  const own = { matcher: "Bash", hooks: [{ type: "command", command: "/src/askd/audit hook claude-code" }] };
  const byHand = { matcher: "*", hooks: [{ type: "command", command: "askd hook claude-code" }] };
  put(
    file,
    JSON.stringify({ env: { ASKD_KEY: "old" }, hooks: { PreToolUse: [own], PermissionRequest: [byHand] } }),
  );
  fs.rmSync(join(m.home, ".claude/settings.json"));
  fs.symlinkSync(file, join(m.home, ".claude/settings.json"));
  await m.install("--prompts-only");
  const { hooks, env } = JSON.parse(m.text(file));
  assert.deepEqual([hooks.PreToolUse, hooks.PermissionRequest.length, env.ASKD_KEY], [[own], 1, ""]);

  change(file, "{", '{"model": "opus",');
  await m.cli(["hook", "uninstall", "claude-code"]);
  assert.deepEqual(JSON.parse(m.text(file)), {
    model: "opus",
    env: { ASKD_KEY: "old" },
    hooks: { PreToolUse: [own] },
  });
});

test("settings that cannot be read, a person's key or a wrong flag change nothing", async (t) => {
  const m = await machine(t, "gemini");
  const refuses = async (flags, ASKD_KEY, cause) => {
    const before = snapshot(m.home);
    const { code, output } = await m.cli(["hook", "install", "gemini", "--trial", ...flags], {
      ASKD_URL: askd.url,
      ASKD_KEY,
    });
    assert.notEqual(code, 0);
    assert.match(output, cause);
    assert.deepEqual(snapshot(m.home), before);
  };
  await refuses([], m.w.operator, /key of an operator/);
  await refuses([], "", /no key was given/);
  await refuses(["--prompts-only"], m.w.agent, /no hook for its prompts/);
  await refuses(["--nonsense"], m.w.agent, /^error: unexpected argument/);
  put(join(m.home, ".gemini/settings.json"), '{\n  "hooks": {\n');
  await refuses([], m.w.agent, /settings\.json.*line \d/);
  assert.equal((await askd.api(m.w.admin, "keys")).items.length, 3);
});

test("a server whose root key this user can get is refused, with the way out", async (t) => {
  const m = await machine(t, "claude-code");
  const env = { ASKD_URL: askd.url, ASKD_KEY: m.w.agent };
  const install = ["hook", "install", "claude-code"];
  assert.match((await m.cli(install, env)).output, /this user.*systemd unit.*--trial/);
  assert.equal(m.text(m.keyFile), undefined);
  // Only root can become another user.
  if (process.getuid() !== 0) return;

  const [nobody, program] = [65534, join(m.home, "askd")];
  fs.copyFileSync(askdBinary(), program);
  for (const folder of [scratch, join(m.home, "..")]) fs.chmodSync(folder, 0o711);
  fs.rmSync(join(m.home, ".claude"), { recursive: true });
  fs.chownSync(m.home, nobody, nobody);
  const asNobody = (args, more) => m.start([program, ...args], more, { uid: nobody, gid: nobody }).ended;
  assert.equal((await asNobody(install, env)).code, 0);
  assert.match((await asNobody(["doctor"])).output, /ok +The root key is out of this user's reach/);

  put(join(m.home, ".config/askd/login"), JSON.stringify({ url: askd.url, secret: m.w.admin }));
  assert.match((await asNobody(["doctor"])).output, /FAILED +a coding agent could read the login/);
  assert.equal((await asNobody(["logout"])).code, 0);
  assert.match((await asNobody(["doctor"])).output, /ok +This user has no saved login/);

  put(join(m.home, ".local/share/askd/root.key"), askd.rootKey);
  assert.match((await asNobody(install, env)).output, /data folder can be read by this user/);
  assert.match((await asNobody(["doctor"])).output, /FAILED +the server's data folder/);
});

test("doctor finds what makes an agent skip its hook, and a key in the environment", async (t) => {
  for (const [name, spoil, cause] of [
    [
      "claude-code",
      (m) => put(m.path(".claude/settings.json"), '{"disableAllHooks": true}'),
      /disableAllHooks/,
    ],
    ["claude-code", (m) => ({ ASKD_KEY: m.w.admin }), /ASKD_KEY is set/],
    [
      "claude-code",
      (m) => change(join(m.home, ".claude/settings.json"), "{", '{"cleanupPeriodDays": "30",'),
      /rejects its settings/,
    ],
    ["claude-code", (m) => ({ CLAUDE_CONFIG_DIR: join(m.home, "work") }), /no hook is installed/],
    ["claude-code", (m) => m.install("--project"), /installed twice/],
    [
      "codex",
      (m) => change(join(m.home, ".codex/hooks.json"), "[", '[{"hooks": []},'),
      /does not trust the hook/,
    ],
    ["gemini", () => ({ GEMINI_CLI_TRUST_WORKSPACE: "" }), /until you trust this folder/],
    [
      "gemini",
      (m) => put(m.path(".gemini/settings.json"), '{"hooksConfig": {"enabled": false}}'),
      /hooksConfig/,
    ],
    ["opencode", (m) => put(join(m.home, ".config/opencode/plugins/askd.js"), "}"), /askd\.js has changed/],
    ["opencode", (m) => m.w.setPolicy({ name: "no", when: "true", then: "deny" }), /denied by policy:no/],
  ]) {
    const m = await machine(t, name);
    await m.install();
    const { code, output } = await m.cli(["doctor"], await spoil(m));
    assert.equal(code, 1, output);
    assert.match(output, cause);
  }
});

test("doctor --wait ends when a person has answered", async (t) => {
  const m = await machine(t, "codex");
  await m.install();
  await m.w.setPolicy({ name: "everything", when: "true", then: "allow" });
  const doctor = m.start([askdBinary(), "doctor", "--wait"]);
  const ask = await m.next();
  await eventually("the link", () => doctor.output.includes(ask.url));
  await m.w.approve(ask.id);
  assert.match((await doctor.ended).output, /ok +A person approved a test call/);
});

test("codex: uninstalling leaves a later hook in the position by which Codex trusts it", async (t) => {
  const m = await machine(t, "codex");
  await m.install();
  const file = join(m.home, ".codex/hooks.json");
  const [settings, own] = [JSON.parse(m.text(file)), { hooks: [{ type: "command", command: "./guard" }] }];
  settings.hooks.PreToolUse.push(own);
  put(file, JSON.stringify(settings));
  await m.cli(["hook", "uninstall", "codex"]);
  assert.deepEqual(JSON.parse(m.text(file)), { hooks: { PreToolUse: [{ hooks: [] }, own] } });
});

test("opencode: one permission for every tool is kept", async (t) => {
  const m = await machine(t, "opencode");
  const file = join(m.home, ".config/opencode/opencode.json");
  change(file, "{", '{"permission": "ask",');
  await m.install();
  assert.deepEqual(Object.entries(JSON.parse(m.text(file)).permission), [
    ["*", "ask"],
    ["**", "deny"],
  ]);
  await m.cli(["hook", "uninstall", "opencode"]);
  assert.equal(JSON.parse(m.text(file)).permission, "ask");
});
