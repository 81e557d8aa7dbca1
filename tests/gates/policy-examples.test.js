// The example policy, and the one in the docs, through the gates that send them their asks.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { repository } from "../node/askd.mjs";
import { eventOf } from "./hook-support.js";
import { eventually, folder, start, workspace } from "./support.js";

const read = (path) => readFileSync(join(repository, path), "utf8");
const EXAMPLE = read("examples/policy.toml");
const [, IN_DOCS] = /```toml\n(.*?)```/s.exec(read("docs/guides/policy.md"));

/** Applies a policy. Gives a function that starts a gate, and returns what the policy made of its ask. */
async function routerFor(t, toml) {
  const w = await workspace();
  const applying = start(t, ["askd", "policy", "apply", "-"], { ...w.env, ASKD_KEY: w.admin });
  applying.child.stdin.end(toml);
  assert.equal((await applying.ended).code, 0, applying.stderr);
  let count = 0;
  return async (argv, input, { staysOpen = false } = {}) => {
    const { child } = start(t, ["sh", "-c", 'cd "$0" && exec askd "$@"', folder(), ...argv], w.env);
    child.stdin[staysOpen ? "write" : "end"](`${JSON.stringify(input)}\n`);
    const { route } = await eventually("the ask", async () => (await w.list())[count]);
    count++;
    assert.equal(route.error, null);
    return route.then === "ask" ? route.approvals : route.then;
  };
}

// A number is how many people must approve.
const COMMANDS = [
  ["git status", "allow"],
  ["ls", "allow"],
  ["git diff --output=notes.txt", 1],
  ["./ls", 1],
  ["git push --follow-tags", 1],
  ["git push origin my-fix", 1],
  ["git push -f", "deny"],
  ["git -C app push origin --force-with-lease", "deny"],
  ["/usr/bin/git push origin +main", "deny"],
];

test("the example policy decides the hook's commands, and allows none that leaves the sandbox", async (t) => {
  const route = await routerFor(t, EXAMPLE);
  const bash = (input) => route(["hook", "claude-code"], eventOf("PermissionRequest", "Bash", input));
  for (const [command, expected] of COMMANDS) {
    assert.equal(await bash({ command, description: "A step", timeout: 5000 }), expected, command);
  }
  assert.equal(await bash({ command: "git status ; touch x" }), 1);
  assert.equal(await bash({ command: "git push && rm -f a.tmp" }), 1);
  assert.equal(await bash({ command: "git status", dangerouslyDisableSandbox: true }), 1);
});

test("the example policy decides the commands of askd run", async (t) => {
  const route = await routerFor(t, EXAMPLE);
  // `askd run` asks only about a program that exists. A command that is allowed runs, in an empty folder.
  for (const [command, expected] of COMMANDS.filter(([command]) => !command.includes("/"))) {
    assert.equal(await route(["run", "--", ...command.split(" ")]), expected, command);
  }
  assert.equal(await route(["run", "--", "sh", "-c", "git push -f"]), "deny");
  assert.equal(await route(["run", "--", "sh", "-c", "ls"]), "allow");
});

const callTool = (route, name, args) =>
  route(
    ["mcp", "--binding", "user=ann", "--", "cat"],
    { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } },
    { staysOpen: true },
  );

test("the example policy allows no MCP tool that only shares a command's name", async (t) => {
  const route = await routerFor(t, EXAMPLE);
  assert.equal(await callTool(route, "run", { script: "x" }), 1);
  assert.equal(await callTool(route, "run", { argv: ["ls"], script: "x" }), 1);
  assert.equal(await callTool(route, "shell", { command: "ls", env: { PATH: "." } }), 1);
});

for (const [where, toml] of Object.entries({ "example policy": EXAMPLE, "policy in the docs": IN_DOCS })) {
  test(`the ${where} decides the refunds of the MCP gate`, async (t) => {
    const route = await routerFor(t, toml);
    const routes = [];
    for (const amount of [50, -5, 51, 501]) routes.push(await callTool(route, "refund", { amount }));
    assert.deepEqual(routes, ["allow", 1, 1, 2]);
  });
}
