// Calls to askd. All markup comes from its templates: the script never makes any from an agent's text.
import { withPrefix } from "./prefix.js";
import { credentials } from "./proof.js";

const PATIENCE_MS = 30_000;

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no reply.
   * @param {string} message
   * @param {string} [code] The problem's, if askd sent one.
   * @param {string} [pointer] The field at fault.
   */
  constructor(status, message, code, pointer) {
    super(message);
    this.status = status;
    this.code = code;
    this.pointer = pointer;
  }
}

/**
 * A GET, or with `body` a POST. Returns the reply's text, or throws a `Refusal`.
 * @param {string} path
 * @param {{ body?: string, patience?: number }} [options]
 */
export async function call(path, { body, patience = PATIENCE_MS } = {}) {
  const signal = AbortSignal.timeout(patience);
  let response;
  let text;
  try {
    const method = body === undefined ? "GET" : "POST";
    response = await fetch(withPrefix(path), { method, headers: credentials(), body, signal });
    text = await response.text();
  } catch {
    throw new Refusal(0, "askd cannot be reached. Try again.");
  }
  // A proxy that sends the browser to a sign-in page of its own also ends in a 200.
  if (response.status === 401 || response.redirected) throw new Refusal(401, "You are signed out.");
  if (response.ok) return text;
  const isProblem = response.headers.get("content-type") === "application/problem+json";
  const problem = isProblem
    ? JSON.parse(text)
    : { detail: `askd cannot be reached (${response.status}). Try again.` };
  throw new Refusal(response.status, problem.detail, problem.code, problem.pointer);
}

/**
 * One element, rendered by the server.
 * @param {string} path
 * @param {string} [body]
 */
export async function fragment(path, body) {
  const template = document.createElement("template");
  template.innerHTML = await call(path, { body });
  return /** @type {HTMLElement} */ (document.adoptNode(template.content).firstElementChild);
}

/**
 * What came of an answer: it decided the ask, or was counted among the approvals that it needs, or was not recorded
 * because the ask was past answering or its action had changed.
 * @typedef {"decided" | "counted" | "late" | "changed"} Result
 */

/**
 * Answers the ask that `shown` shows, with the digest of what it shows.
 * @param {{ id?: string, digest?: string }} shown
 * @param {object} fields
 * @param {string} [edited] Arguments as JSON text. Parsing them here would round long numbers.
 * @returns {Promise<Result>}
 */
export async function answer({ id, digest = "" }, fields, edited) {
  const known = JSON.stringify({ ...fields, digest });
  const body = edited === undefined ? known : `{"arguments":${edited},${known.slice(1)}`;
  try {
    const { ask } = JSON.parse(await call(`/inbox/asks/${id}/answer`, { body }));
    return ask.state === "pending" ? "counted" : "decided";
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === "already_decided" || error.code === "expired") return "late";
    if (error.code === "digest_mismatch") return "changed";
    if (error.status > 0 && error.status < 500) throw error;
    throw new Refusal(0, "askd did not confirm your answer. It is safe to send it again.");
  }
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  throw error;
}
