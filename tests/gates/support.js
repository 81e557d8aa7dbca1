import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { askdBinary, eventually, repository, startAskd } from "../node/askd.mjs";

export { eventually };

export const here = join(repository, "tests/gates");
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "askd-gates-")));
export const folder = () => mkdtempSync(join(scratch, "test-"));

/** The one server of a test file. */
export const askd = await startAskd();
after(async () => {
  await askd.close();
  rmSync(scratch, { recursive: true });
});

const bin = folder();
symlinkSync(askdBinary(), join(bin, "askd"));
const PATH = [bin, join(here, "node_modules/.bin"), process.env.PATH].join(delimiter);

/** A new workspace, with the environment of its agent, in which `askd` is on the PATH. */
export async function workspace() {
  const it = await askd.workspace();
  return {
    ...it,
    env: { PATH, ASKD_URL: askd.url, ASKD_KEY: it.agent },
    next: async () => (await it.pending())[0],
    /** Waits until the ask's `field` is set, and returns that. */
    until: (id, field) => eventually(`the ask's ${field}`, async () => (await it.read(id))[field]),
  };
}

/** Starts a program, and keeps what it prints. */
export function start(t, [program, ...args], env) {
  const child = spawn(program, args, { env });
  t.after(() => child.kill("SIGKILL"));
  const run = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      run[name] += text;
    });
  }
  // It may well end without having read everything.
  child.stdin.on("error", () => {});
  run.ended = once(child, "close").then(([code, signal]) => ({ ...run, code, signal }));
  return run;
}

/** A server of the test's own in askd's place. Returns its address. */
export async function standIn(t, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** An example's text, which `page` must show as it is. */
export function example(path, page) {
  const text = readFileSync(join(repository, "examples", path), "utf8");
  assert.ok(
    readFileSync(join(repository, "docs/guides", page), "utf8").includes(text),
    `${page} shows ${path}`,
  );
  return text;
}
