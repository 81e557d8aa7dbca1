// What the hook finds out on the agent's machine: the project, and where symbolic links lead.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventOf, hook } from "./hook-support.js";
import { folder, workspace } from "./support.js";

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", ...args], {
    cwd,
    stdio: "pipe",
  });

/** A repository, and a workspace under the coding preset. */
async function project(t) {
  const [w, root] = [await workspace(), folder()];
  git(root, "init");
  git(root, "commit", "--allow-empty", "-m", "Start");
  mkdirSync(join(root, "src"));
  const askd = (args, input) => execFileSync("askd", args, { env: { ...w.env, ASKD_KEY: w.admin }, input });
  askd(["policy", "apply", "-"], askd(["policy", "init", "coding"]));
  const call = (tool, input, cwd = root, env = { CLAUDE_PROJECT_DIR: root }) =>
    hook(t, { ...w.env, ...env }, eventOf("PreToolUse", tool, input, { cwd }));
  /** Returns the ask of a call that must wait for a person, and denies it. */
  const prompted = async (...args) => {
    const run = call(...args);
    const ask = await w.next();
    await w.deny(ask.id);
    await run.denies("PreToolUse", /denied/);
    return ask;
  };
  return { w, root, call, prompted };
}

test("a link that leaves the project, or leads to a secret or to .git, needs a person", async (t) => {
  const { root, call, prompted } = await project(t);
  const outside = folder();
  writeFileSync(join(outside, "notes.md"), "");
  symlinkSync(outside, join(root, "docs"));
  symlinkSync("../.env", join(root, "src/config.txt"));
  symlinkSync(".git/hooks/pre-commit", join(root, "setup.sh"));
  symlinkSync("src/main.rs", join(root, "main.rs"));

  await call("Write", { file_path: join(root, "main.rs"), content: "" }).allows("PreToolUse");
  for (const [tool, input, target] of [
    ["Read", { file_path: join(root, "docs/notes.md") }, join(outside, "notes.md")],
    ["Bash", { command: "cat src/*.txt" }, join(root, ".env")],
    ["Bash", { command: "cd docs && ls" }, outside],
    ["Bash", { command: "echo x > setup.sh" }, join(root, ".git/hooks/pre-commit")],
  ]) {
    const ask = await prompted(tool, input);
    assert.equal(ask.needs_person, true);
    assert.ok(ask.detail.includes(target), ask.detail);
  }
});

test("the project is the repository that the agent started in, wherever it moves", async (t) => {
  const { root, call, prompted } = await project(t);
  await call("Bash", { command: "cat ../README.md" }, join(root, "src"), {}).allows("PreToolUse");
  const other = folder();
  git(other, "init");
  assert.equal((await prompted("Bash", { command: "ls" }, other)).binding.project_root, root);
});

test("a home folder is no project, even if it is a repository", async (t) => {
  const { root, prompted } = await project(t);
  await prompted("Bash", { command: "ls" }, root, { HOME: root, CLAUDE_PROJECT_DIR: root });
});

test("a grant holds with another timeout and in a worktree, but not in a folder that only claims to be one", async (t) => {
  const { w, root, call, prompted } = await project(t);
  const [worktree, forged] = [join(folder(), "fix"), folder()];
  git(root, "worktree", "add", worktree);
  writeFileSync(join(forged, ".git"), `gitdir: ${join(root, ".git/worktrees/fix")}\n`);

  const first = call("Bash", { command: "npm test" });
  await w.approve((await w.next()).id, { grant: { scope: "always" } });
  await first.allows("PreToolUse");
  await call("Bash", { command: "npm test", timeout: 120000 }, worktree).allows("PreToolUse");
  await prompted("Bash", { command: "npm test" }, forged, { CLAUDE_PROJECT_DIR: forged });
});
