// Written by `askd hook install opencode`. It passes OpenCode's tool calls to askd's hook, in Claude Code's format.
import { spawn } from "node:child_process";

const { argv, promptsOnly } = { argv: ["askd"], promptsOnly: false };

/**
 * @typedef {{ tool: string, sessionID: string, callID: string, args: Record<string, unknown> }} Call
 * @typedef {{ permissionDecision?: string, permissionDecisionReason?: string, updatedInput?: object,
 *   decision?: { behavior: string, message?: string } }} Output
 */

/** @param {{ client: any, directory: string }} opencode */
export const Askd = async ({ client, directory }) => {
  /** The calls that have not ended, by their ids. @type {Map<string, Call>} */
  const calls = new Map();
  /** The hooks that are waiting, by the id of their call or prompt. @type {Map<string, AbortController>} */
  const waiting = new Map();

  /** A subagent's calls belong to the session that started it. @param {string} id */
  async function sessionOf(id) {
    const { data } = await client.session.get({ path: { id } });
    /** @type {{ session_id: string, agent_type?: string }} */
    const session = data?.parentID
      ? { ...(await sessionOf(data.parentID)), agent_type: data.agent }
      : { session_id: id };
    return session;
  }

  /**
   * Runs the hook, and throws if it fails or is stopped.
   * @param {string} event @param {Call} call @param {string} id @returns {Promise<Output>}
   */
  async function hook(event, call, id) {
    const stop = new AbortController();
    waiting.set(id, stop);
    try {
      const input = { ...(await sessionOf(call.sessionID)), hook_event_name: event, cwd: directory };
      const tool_use_id = event === "PermissionRequest" ? undefined : call.callID;
      const child = spawn(argv[0], argv.slice(1), {
        cwd: directory,
        stdio: ["pipe", "pipe", "ignore"],
        signal: stop.signal,
      });
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ ...input, tool_use_id, tool_name: call.tool, tool_input: call.args }));
      let output = "";
      child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
        output += text;
      });
      await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
      return output ? JSON.parse(output).hookSpecificOutput : {};
    } finally {
      if (waiting.get(id) === stop) waiting.delete(id);
    }
  }

  /** @param {string} id @param {boolean} hasFailed */
  async function finish(id, hasFailed) {
    const call = calls.get(id);
    calls.delete(id);
    waiting.get(id)?.abort();
    if (call)
      await hook(hasFailed ? "PostToolUseFailure" : "PostToolUse", call, `after ${id}`).catch(() => {});
  }

  /** Answers OpenCode's own prompt. If the hook fails, the prompt stays open. @param {any} prompt */
  async function answer({ id, sessionID, tool }) {
    const call = calls.get(tool?.callID);
    const { decision } = call ? await hook("PermissionRequest", call, id) : {};
    if (decision?.behavior === "allow") {
      const path = { id: sessionID, permissionID: id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
    } else if (decision) {
      const body = { reply: "reject", message: decision.message };
      await client._client.post({
        url: `/permission/${id}/reply`,
        body,
        headers: { "content-type": "application/json" },
      });
    }
  }

  return {
    /** This removes the rule that denies every tool in case this plugin does not load. @param {any} config */
    config: async (config) => {
      delete config.permission?.["**"];
    },
    "shell.env": async (/** @type {unknown} */ _, /** @type {{ env: Record<string, string> }} */ output) => {
      output.env.ASKD_KEY = "";
    },
    /** @param {Omit<Call, "args">} input @param {Pick<Call, "args">} output */
    "tool.execute.before": async (input, { args }) => {
      const call = { ...input, args };
      calls.set(call.callID, call);
      if (promptsOnly) return;
      const result = await hook("PreToolUse", call, call.callID);
      if (result.permissionDecision !== "allow") {
        calls.delete(call.callID);
        throw new Error(result.permissionDecisionReason ?? "The hook of askd failed.");
      }
      // OpenCode ignores a new object, so an edit must change this one.
      if (result.updatedInput) for (const name of Object.keys(args)) delete args[name];
      // A later plugin that changes the approved input now fails, and the call with it.
      Object.freeze(Object.assign(args, result.updatedInput));
    },
    /** @param {Call} call @param {{ metadata?: { exit?: number | null } }} [output] */
    "tool.execute.after": ({ callID }, output) =>
      finish(callID, ![undefined, 0].some((it) => it === output?.metadata?.exit)),
    /** @param {{ event: { type: string, properties: any } }} input */
    event: async ({ event: { type, properties } }) => {
      if (type === "permission.asked") answer(properties).catch(() => {});
      if (type === "permission.replied") waiting.get(properties.requestID)?.abort();
      // A tool that fails, or that the user interrupts, gets no `tool.execute.after`.
      if (properties?.part?.state?.status === "error") await finish(properties.part.callID, true);
    },
  };
};
