import { bindingOf, callOf, idOf } from "./call.js";
import { consume, consumeAll, read } from "./consume.js";
import { InvalidValue } from "./errors.js";
import { copyObject, type JsonObject } from "./json/value.js";
import {
  type Abortable,
  type ApproveOptions,
  type ClientOptions,
  type DenyOptions,
  type Filter,
  fieldsOf,
  type ListOptions,
  type RequestOptions,
  type RequireOptions,
  type WaitOptions,
  type WatchOptions,
} from "./options.js";
import { reporting } from "./outcome.js";
import { draft, requireApproval } from "./require.js";
import { watch } from "./stream.js";
import { Transport } from "./transport.js";
import type * as api from "./types.js";

/** askd's API, for one key. Every call but `createKey` is retried, safely, through an outage. */
export class Client {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
  }

  /**
   * Requests, waits and consumes. Run the `arguments` that it returns: a snapshot of yours, or the person's edit.
   * It throws if the action may not run, and cancels the ask if it gives up.
   */
  require<Arguments extends object = JsonObject>(
    name: string,
    args?: Arguments,
    options: RequireOptions = {},
  ): Promise<api.Approval<Arguments>> {
    return requireApproval(this.#transport, name, args ?? {}, options) as Promise<api.Approval<Arguments>>;
  }

  /**
   * Wraps a function so that each call needs an approval, and runs with the approved arguments.
   * Only its first parameter is bound. `options` may be a function of the call.
   * Whether the function returns or throws is reported as the ask's outcome.
   */
  guard<Arguments extends object, Rest extends unknown[], Result>(
    name: string,
    run: (args: Arguments, ...rest: Rest) => Result,
    options:
      | RequireOptions
      | NoInfer<(args: Arguments, ...rest: Rest) => RequireOptions | PromiseLike<RequireOptions>> = {},
  ): (args: Arguments, ...rest: Rest) => Promise<Awaited<Result>> {
    if (typeof run !== "function") throw new InvalidValue("guard takes the action's name, then a function.");
    const client = this;
    return async function (this: unknown, args, ...rest): Promise<Awaited<Result>> {
      const snapshot = copyObject(args ?? {}, "arguments") as Arguments;
      const chosen = typeof options === "function" ? options(snapshot, ...rest) : options;
      // Plain options are read at once, before the caller can change them. A promise may be another realm's.
      const approval = await client.require(name, snapshot, "then" in chosen ? await chosen : chosen);
      return await reporting(client, approval.ask.id, () => run.call(this, approval.arguments, ...rest));
    };
  }

  /** Only requests. With the same `key` and action again, it returns that ask in whatever state. */
  async request(name: string, args: object = {}, options: RequestOptions = {}): Promise<api.Ask> {
    const { body } = await draft(name, args, options);
    return this.#transport.send("/v1/asks", { body, expect: "state", signal: options.signal });
  }

  /** Uses up the approval of this action, or of its edit. It throws `StillPending` after `waitSeconds`. */
  async consume<Arguments extends object = JsonObject>(
    id: string,
    action: api.Action<Arguments>,
    binding?: api.Binding,
    options: WaitOptions = {},
  ): Promise<api.Approval<Arguments>> {
    const item = { id: idOf(id), ...callOf(action, binding) };
    return (await consume(this.#transport, item, options)) as api.Approval<Arguments>;
  }

  /** Consumes all of these asks, or none. It does not wait. */
  async consumeAll(
    asks: readonly { id: string; action: api.Action; binding?: api.Binding }[],
    { signal }: Abortable = {},
  ): Promise<api.Approval[]> {
    const items = asks.map(({ id, action, binding }) => ({ id: idOf(id), ...callOf(action, binding) }));
    return consumeAll(this.#transport, items, signal);
  }

  /** Reads an ask. `approved` here is not leave to run: only a consume is. */
  async get(id: string, options: WaitOptions = {}): Promise<api.Ask> {
    return read(this.#transport, idOf(id), options);
  }

  cancel(id: string, options: Abortable = {}): Promise<api.Ask> {
    return this.#change(id, "cancel", options);
  }

  /** Cancels this agent's live asks that have these binding entries, and returns how many. */
  async cancelAll(binding: api.Binding, { signal }: Abortable = {}): Promise<number> {
    const exchange = { body: { binding: bindingOf(binding) }, expect: "cancelled", signal };
    return (await this.#transport.send<{ cancelled: number }>("/v1/asks/cancel", exchange)).cancelled;
  }

  reportOutcome(
    id: string,
    status: "succeeded" | "failed",
    options: Abortable & { note?: string } = {},
  ): Promise<api.Ask> {
    return this.#change(id, "outcome", { ...options, status });
  }

  listAsks(options: ListOptions = {}): AsyncGenerator<api.Ask, void> {
    return this.#transport.pages("/v1/asks", options);
  }

  /** The whole set of pending asks, now and after each change. It reconnects through an outage of any length. */
  watchPending(options: WatchOptions = {}): AsyncGenerator<api.Ask[], void> {
    return watch(this.#transport, options);
  }

  /**
   * The result is still pending if it needs more votes. Given an ask, it approves that one's `action`.
   * To approve another's edit, pass `digest: ask.proposed.digest`.
   */
  async approve(ask: api.Ask | string, { grant, ...options }: ApproveOptions = {}): Promise<api.Ask> {
    const { id, digest } = typeof ask === "string" ? { id: ask, digest: undefined } : ask;
    return this.#change(id, "answer", {
      ...options,
      decision: "approve",
      // Never the proposal's by default: a caller that has checked only `action` would approve what it did not read.
      digest: options.digest ?? digest,
      grant: grant && fieldsOf(grant),
    });
  }

  /** Denies an ask, whatever edit has been proposed. */
  async deny(ask: api.Ask | string, options: DenyOptions = {}): Promise<api.Ask> {
    return this.#change(typeof ask === "string" ? ask : ask.id, "answer", { ...options, decision: "deny" });
  }

  revoke(id: string, options: Abortable = {}): Promise<api.Ask> {
    return this.#change(id, "revoke", options);
  }

  /** Revokes the live asks and the grants that match, and returns how many. */
  async revokeAll(options: Omit<Filter, "action">): Promise<api.Revoked> {
    const exchange = { body: fieldsOf(options), expect: "revoked", signal: options.signal };
    const reply = await this.#transport.send<{ revoked: number; grants_revoked: number }>(
      "/v1/asks/revoke",
      exchange,
    );
    return { asks: reply.revoked, grants: reply.grants_revoked };
  }

  listGrants(options: Filter & { state?: api.GrantState } = {}): AsyncGenerator<api.Grant, void> {
    return this.#transport.pages("/v1/grants", options);
  }

  async getGrant(id: string, { signal }: Abortable = {}): Promise<api.Grant> {
    return this.#transport.send(`/v1/grants/${idOf(id)}`, { expect: "state", signal });
  }

  /** The grants that this key can give with an approval of the ask. The first is the default. */
  async grantChoices(id: string, { signal }: Abortable = {}): Promise<api.GrantChoice[]> {
    const path = `/v1/asks/${idOf(id)}/grant-choices`;
    return (await this.#transport.send<{ items: api.GrantChoice[] }>(path, { expect: "items", signal }))
      .items;
  }

  async revokeGrant(id: string, { signal }: Abortable = {}): Promise<api.Grant> {
    const exchange = { method: "DELETE", expect: "grant", signal } as const;
    return (await this.#transport.send<{ grant: api.Grant }>(`/v1/grants/${idOf(id)}`, exchange)).grant;
  }

  /** Tried only once, since a repeat would make a second key. */
  createKey(
    name: string,
    role: api.Role,
    options: Abortable & {
      groups?: readonly string[];
      workspace?: string;
      only?: api.Binding;
      ttlSeconds?: number;
    } = {},
  ): Promise<api.NewKey> {
    const body = { ...fieldsOf(options), name, role };
    return this.#transport.send("/v1/keys", {
      body,
      expect: "secret",
      retrySeconds: 0,
      signal: options.signal,
    });
  }

  listKeys(options: Abortable & { workspace?: string } = {}): AsyncGenerator<api.Key, void> {
    return this.#transport.pages("/v1/keys", options);
  }

  async revokeKey(id: string, { signal }: Abortable = {}): Promise<api.Key> {
    const exchange = { method: "DELETE", expect: "key", signal } as const;
    return (await this.#transport.send<{ key: api.Key }>(`/v1/keys/${idOf(id)}`, exchange)).key;
  }

  /** The log, after the `seq` given, or only one ask's events. */
  listEvents(options: Abortable & { after?: number; ask?: string } = {}): AsyncGenerator<api.LogEvent, void> {
    return this.#transport.pages("/v1/events", options);
  }

  checkpoint({ signal }: Abortable = {}): Promise<api.Checkpoint> {
    return this.#transport.send("/v1/checkpoint", { expect: "checkpoint", signal });
  }

  /** Lets a page open the stream without holding the key. */
  createTicket({ signal }: Abortable = {}): Promise<api.Ticket> {
    return this.#transport.send("/v1/stream/tickets", { body: {}, expect: "ticket", signal });
  }

  /** With a portal's key, makes a token with which one end user can see and answer their own asks. */
  createToken(user: string, options: Abortable & { ttlSeconds?: number } = {}): Promise<api.Token> {
    const body = { ...fieldsOf(options), user };
    return this.#transport.send("/v1/tokens", { body, expect: "token", signal: options.signal });
  }

  /** A link that signs in to the inbox as this key, once. Treat it as a secret. */
  createLoginLink({ signal }: Abortable = {}): Promise<api.LoginLink> {
    return this.#transport.send("/v1/login-links", { body: {}, expect: "url", signal });
  }

  /** For `verifyReceipt`. It needs no key. */
  publicKeys({ signal }: Abortable = {}): Promise<api.PublicKeys> {
    return this.#transport.send("/.well-known/jwks.json", { expect: "keys", keyless: true, signal });
  }

  async #change<Fields extends Abortable>(id: string, verb: string, fields: Fields): Promise<api.Ask> {
    const exchange = { body: fieldsOf(fields), expect: "ask", signal: fields.signal };
    return (await this.#transport.send<{ ask: api.Ask }>(`/v1/asks/${idOf(id)}/${verb}`, exchange)).ask;
  }
}
