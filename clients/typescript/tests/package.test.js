// The tarball, installed outside the checkout, with the examples that the manual shows.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";
import { askd, repository } from "./support/index.js";

const exec = promisify(execFile);
const source = join(repository, "clients/typescript");

const TYPES = `
import { Client, Denied, type Ask } from "askd";
const askd = new Client();
const pay = askd.guard("pay", (args: { cents: number }, note: string) => note.length + args.cents, ({ cents }) => ({ title: cents.toFixed() }));
export const paid: number = await pay({ cents: 1 }, "a");
// @ts-expect-error
await pay({ cents: "1" }, "a");
// @ts-expect-error
(await askd.require("pay", { cents: 1 })).arguments.euros;
export const reason = (error: unknown): string | null => (error instanceof Denied ? error.reason : null);
export const later: Ask["state"] = "a state from a newer askd";
`;

const SDK_TYPES = `
import { type InferToolOutput, tool } from "ai";
import { Client } from "askd";
import { guardTools, isRefusal } from "askd/vercel-ai";
import { z } from "zod";
const count = tool({ inputSchema: z.object({ text: z.string() }), execute: ({ text }) => text.length });
const tools = guardTools(new Client(), { count }, ({ toolName }) => ({ session: "s", title: toolName }));
export const ran = (output: InferToolOutput<typeof tools.count>): number => (isRefusal(output) ? 0 : output);
// @ts-expect-error
export const unchecked = (output: InferToolOutput<typeof tools.count>): number => output;
`;

describe("the package", () => {
  let folder;
  const link = (name, target = name) => {
    rmSync(join(folder, "node_modules", name), { force: true });
    symlinkSync(join(source, "node_modules", target), join(folder, "node_modules", name));
  };
  const compile = (...args) =>
    exec(
      join(source, "node_modules/.bin/tsc"),
      ["--strict", "--module", "nodenext", "--target", "es2022", ...args],
      { cwd: folder },
    ).catch((error) => assert.fail(error.stdout + error.stderr));
  const node = (t, key, ...args) =>
    exec(process.execPath, args, {
      cwd: folder,
      env: { ASKD_URL: askd.url, ASKD_KEY: key },
      signal: t.signal,
    });

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), "askd-package-"));
    const packed = await exec("npm", ["pack", "--silent", "--pack-destination", folder], { cwd: source });
    writeFileSync(join(folder, "package.json"), '{"type": "module"}');
    await exec("npm", ["install", "--offline", "--no-audit", `./${packed.stdout.trim()}`], { cwd: folder });
    assert.deepEqual(
      readdirSync(join(folder, "node_modules")).filter((name) => !name.startsWith(".")),
      ["askd"],
    );
    for (const name of ["typescript", "vercel-ai"])
      cpSync(join(repository, "examples", name), folder, { recursive: true });
    writeFileSync(join(folder, "types.ts"), TYPES);
    await compile("agent.ts", "watch.ts", "receipt.ts", "types.ts");
  });
  after(() => rmSync(folder, { recursive: true, force: true }));

  test("the agent example runs an edit, and prints a denial", async (t) => {
    const space = await askd.workspace();
    const edited = node(t, space.agent, "agent.js");
    await space.approve((await space.pending())[0].id, { arguments: { order: "A-1017", cents: 100 } });
    assert.equal((await edited).stdout, "Refunded 100 cents on A-1017.\n");
    const denied = node(t, space.agent, "agent.js");
    await space.deny((await space.pending())[0].id, "Too late.");
    assert.equal((await denied).stdout, "Denied by ops: Too late.\n");
  });

  test("the watch example counts the pending asks", { timeout: 120_000 }, async (t) => {
    const space = await askd.workspace();
    const watching = node(t, space.operator, "watch.js");
    assert.deepEqual(await once(watching.child.stdout, "data"), ["0 waiting\n"]);
    const next = once(watching.child.stdout, "data");
    await space.request({ action: { name: "a" } });
    assert.deepEqual(await next, ["1 waiting\n"]);
    watching.child.kill();
    await assert.rejects(watching);
  });

  test("the receipt example verifies its receipt", async (t) => {
    const space = await askd.workspace("default");
    const paying = node(t, space.agent, "receipt.js");
    await space.approve((await space.pending())[0].id);
    assert.equal((await paying).stdout, "Paying 9007199254740993, as approved by ops.\n");
  });

  for (const sdk of ["ai", "ai-7"]) {
    test(`the Vercel example type-checks and runs with the package ${sdk}`, async (t) => {
      link("ai", sdk);
      link("zod");
      writeFileSync(join(folder, "sdk-types.ts"), SDK_TYPES);
      await compile("--skipLibCheck", "support.ts", "sdk-types.ts");
      cpSync(join(source, "tests/support/model.js"), join(folder, "model.js"));
      const main = `import { reply } from "./support.js"; import { scriptedModel } from "./model.js";
        console.log(await reply(scriptedModel([{ order: "A-1017", cents: 100 }]), "chat-1", "Refund it."));`;
      const space = await askd.workspace();
      const replying = node(t, space.agent, "--input-type=module", "--eval", main);
      await space.approve((await space.pending())[0].id);
      assert.deepEqual(JSON.parse((await replying).stdout), [
        { type: "text", value: "Refunded 100 cents on A-1017." },
      ]);
    });
  }
});

test("the code on each page is the files in its examples folder", () => {
  for (const name of ["typescript", "vercel-ai"]) {
    const read = (...path) => readFileSync(join(repository, ...path), "utf8");
    const shown = [...read("docs/guides", `${name}.md`).matchAll(/^```ts\n(.*?)^```/gms)].map(
      ([, code]) => code,
    );
    const files = readdirSync(join(repository, "examples", name)).map((file) => read("examples", name, file));
    assert.deepEqual(shown.sort(), files.sort());
  }
});
