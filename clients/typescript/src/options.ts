// What callers pass, and its way to the API's field names.
import type { Ask, Binding, Effect, Kind, Pattern, Scope, Selection, State } from "./types.js";

export interface ClientOptions {
  /** By default `ASKD_URL`, or else `http://127.0.0.1:8080`. */
  url?: string;
  /** By default `ASKD_KEY`. */
  apiKey?: string;
  /** How long to keep trying through one outage. 60 by default; 0 is one try. */
  retrySeconds?: number;
  /** Replaces the global `fetch`, for a proxy or a private certificate authority. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface Abortable {
  signal?: AbortSignal;
}

export interface AskOptions extends Abortable {
  /** Your own name for this one call. The same key is the same ask, in any process. */
  key?: string;
  /** A UUID, in place of `key`. */
  id?: string;
  /** `call` is the ask's id, unless you give one. */
  binding?: Binding;
  effect?: Effect;
  kind?: Kind;
  title?: string;
  detail?: string;
  metadata?: object;
  /** Lets the person approve other arguments. */
  editable?: boolean;
  /** Keeps every allow rule and every grant from approving it. */
  needsPerson?: boolean;
  ttlSeconds?: number;
  useWithinSeconds?: number;
}

export interface RequestOptions extends AskOptions {
  /** Joins an equal ask that is pending. `binding.call` is then not added. */
  coalesce?: boolean;
}

export interface RequireOptions extends AskOptions {
  /** Gives up, and cancels the ask, after this long. By default it waits until the ask expires. */
  timeoutSeconds?: number;
  /** Called once if the ask needs an answer, such as to show its `url`. If it throws, the ask is cancelled. */
  onPending?: (ask: Ask) => unknown;
}

export interface WaitOptions extends Abortable {
  /** How long to wait for an answer. 0 by default; it may be `Infinity`. */
  waitSeconds?: number;
}

export interface DenyOptions extends Abortable {
  reason?: string;
  onBehalfOf?: string;
  /** The digest of what the person saw, such as `ask.proposed.digest`. */
  digest?: string;
  /** Denies the same action for the rest of the ask's `binding.session`, without asking. */
  forSession?: boolean;
}

export interface ApproveOptions extends Omit<DenyOptions, "forSession"> {
  /** An edit. It replaces all the arguments. */
  arguments?: object;
  answers?: Selection[];
  mode?: string;
  grant?: { scope: Scope; ttlSeconds?: number; maxUses?: number; pattern?: Pattern };
}

export interface Filter extends Abortable {
  agent?: string;
  /** The action's name. */
  action?: string;
  binding?: Binding;
}

export interface ListOptions extends Filter {
  state?: State;
  order?: "oldest" | "newest";
  /** Whole words that must all be in the title or the arguments. */
  q?: string;
  /** A person who decided the ask, voted for it or gave its grant, or `policy:` and a rule's name. */
  answeredBy?: string;
  decision?: "approve" | "deny";
  /** A date in UTC, such as `2026-03-01`, or a time from `toISOString`. */
  since?: string;
  /** Asks made before this time, or up to the end of this date. */
  until?: string;
  /** Only the pending asks that this key's holder should answer. */
  mine?: boolean;
}

export interface WatchOptions extends Filter {
  /** Called when the last list may have gone stale. The next list means that it is current again. */
  onDisconnect?: (error: unknown) => void;
}

/** Options as the API's fields. A misspelt one goes through, so that askd refuses it by name. */
export function fieldsOf(options: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(options)
      .filter(([name, value]) => name !== "signal" && value !== undefined)
      .map(([name, value]) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), value]),
  );
}
