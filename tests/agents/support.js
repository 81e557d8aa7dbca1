// A user's machine, with one coding agent, a fresh home folder and a project.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { askdBinary, eventually, repository, startAskd } from "../node/askd.mjs";
import { AGENTS } from "./agents.js";
import { startModel } from "./model.js";

export { eventually };

export const askd = await startAskd();
export const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "askd-agents-")));
after(async () => {
  await askd.close();
  fs.rmSync(scratch, { recursive: true, maxRetries: 10 });
});

const programs = [join(repository, "tests/agents/node_modules/.bin"), dirname(process.execPath)];
const PATH = [...programs, "/usr/bin", "/bin"].join(delimiter);

export function put(file, text) {
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

/** The processes whose command lines have this text. */
export function processesWith(text) {
  const commandOf = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  const all = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return all.filter((pid) => commandOf(pid).includes(text)).map(Number);
}

export async function machine(t, name) {
  const [agent, w, model] = [AGENTS[name], await askd.workspace(), await startModel(t)];
  const root = fs.mkdtempSync(join(scratch, "machine-"));
  const [home, project] = [join(root, "home"), join(root, "shop")];
  fs.mkdirSync(project);
  for (const [file, text] of Object.entries(agent.files(model.url))) put(join(home, file), text);

  /** Starts a program with only the variables that it is given. */
  function start([program, ...args], env = {}, options = {}) {
    const all = { PATH, HOME: home, ...agent.env(model.url), ...env };
    const child = spawn(program, args, { cwd: project, env: all, detached: true, ...options });
    t.after(() => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    });
    const run = { child, output: "" };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        run.output += text;
      });
    }
    run.ended = once(child, "close").then(([code]) => ({ code, output: run.output }));
    return run;
  }
  const noInput = { stdio: ["ignore", "pipe", "pipe"] };
  const cli = (args, env) => start([askdBinary(), ...args], env, noInput).ended;

  return {
    ...{ agent, w, model, home, project, start, cli },
    keyFile: join(home, ".config/askd", `${name}.key`),
    path: (file) => resolve(project, file),
    /** The text of a file in the project, or `undefined` if it does not exist. */
    text: (file) =>
      fs.existsSync(resolve(project, file)) ? fs.readFileSync(resolve(project, file), "utf8") : undefined,
    next: async () => (await w.pending())[0],
    async install(...flags) {
      const env = { ASKD_URL: askd.url, ASKD_KEY: w.admin };
      const { code, output } = await cli(["hook", "install", name, "--trial", ...flags], env);
      assert.equal(code, 0, output);
    },
    async applyPreset() {
      put(join(root, "policy.toml"), (await cli(["policy", "init", "coding"])).output);
      const env = { ASKD_URL: askd.url, ASKD_KEY: w.admin };
      assert.equal((await cli(["policy", "apply", join(root, "policy.toml")], env)).code, 0);
    },
    /** Runs the agent until its model has made all of `calls`. */
    async run(calls, { argv = agent.argv, env } = {}) {
      model.calls = calls;
      const { output } = await start(argv, env, noInput).ended;
      return output;
    },
    /** Starts the agent's interface in a terminal. */
    interactive(command, calls) {
      model.calls = calls;
      const line = `stty rows 40 cols 120; exec ${command}`;
      return start(["script", "-qfc", line, "/dev/null"], { TERM: "xterm-256color" });
    },
  };
}
