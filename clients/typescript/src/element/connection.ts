// Keeps a user's token fresh, and follows their pending asks with it.
import { Client } from "../client.js";
import { Unauthenticated, UnexpectedResponse } from "../errors.js";
import { backoff, orAbort, sleep, within } from "../time.js";
import type { Ask, Token } from "../types.js";

export type ConnectionState = "connecting" | "live" | "disconnected" | "signed-out";

/** Returns a token for the signed-in user, or null if nobody is signed in. It is called again if it throws. */
export type TokenSource = (signal: AbortSignal) => Promise<Token | null>;

const TOKEN_TIMEOUT_SECONDS = 30;
/** How long an answer is retried, while the user waits. */
const RETRY_SECONDS = 5;

export async function fetchToken(url: string, signal: AbortSignal): Promise<Token | null> {
  const response = await fetch(url, { method: "POST", credentials: "include", redirect: "manual", signal });
  // Many applications redirect a signed-out request to their sign-in page.
  if (response.status === 401 || response.status === 403 || response.type === "opaqueredirect") return null;
  if (!response.ok) throw new UnexpectedResponse(`${url} answered with status ${response.status}.`);
  return response.json();
}

/** If this device's clock makes a new token look expired, the token is used until askd refuses it. */
function secondsUntilRenewal(token: Token): number {
  const lifetime = (Date.parse(token.expires_at) - Date.now()) / 1000;
  return lifetime > 0 ? Math.max(lifetime * 0.75, 1) : Infinity;
}

interface Options {
  url: string;
  getToken: TokenSource;
  onChange: (state: ConnectionState, asks: Ask[]) => void;
  /** Called when the token is replaced, after which the user may be another. */
  onRenew: () => void;
  onError: (error: unknown) => void;
}

export class Connection {
  readonly #options: Options;
  readonly #open = new AbortController();
  #renewal = new AbortController();
  #stream = new AbortController();
  #client: Client | undefined;
  #isStreaming = false;
  #failures = 0;

  constructor(options: Options) {
    this.#options = options;
    // The user may have signed in or out in another tab.
    const onVisible = () => document.hidden || this.#renew(0);
    document.addEventListener("visibilitychange", onVisible, { signal: this.#open.signal });
    this.#renew(0);
  }

  close(): void {
    for (const controller of [this.#open, this.#renewal, this.#stream]) controller.abort();
  }

  /** Calls askd. If askd refuses the token, it tries once more with a new one. */
  async call<Result>(send: (client: Client) => Promise<Result>): Promise<Result> {
    for (let isRetry = false; ; isRetry = true) {
      if (!this.#client) throw new Error("You are signed out.");
      try {
        return await send(this.#client);
      } catch (error) {
        if (isRetry || !(error instanceof Unauthenticated)) throw error;
        await this.#renew(0);
      }
    }
  }

  /** Replaces any renewal that is scheduled. The current stream continues until there is a new token. */
  async #renew(afterSeconds: number): Promise<void> {
    if (this.#open.signal.aborted) return;
    this.#renewal.abort();
    this.#renewal = new AbortController();
    const { signal } = this.#renewal;
    const { url, getToken, onChange, onRenew } = this.#options;
    try {
      await sleep(afterSeconds, signal);
      const late = () => new Error(`No token came within ${TOKEN_TIMEOUT_SECONDS} s.`);
      const token = (await within(TOKEN_TIMEOUT_SECONDS, late, signal, (timeout) =>
        orAbort(getToken(timeout), timeout),
      )) as Token | null;
      signal.throwIfAborted();
      if (token !== null && typeof token?.token !== "string") {
        throw new UnexpectedResponse("A token must be an object with the fields token and expires_at.");
      }
      onRenew();
      this.#stream.abort();
      this.#isStreaming = false;
      this.#client = token
        ? new Client({ url, apiKey: token.token, retrySeconds: RETRY_SECONDS })
        : undefined;
      if (!token || !this.#client) return onChange("signed-out", []);
      this.#renew(secondsUntilRenewal(token));
      this.#watch(this.#client);
    } catch (error) {
      if (signal.aborted) return;
      if (!this.#isStreaming) onChange("disconnected", []);
      this.#retry(error);
    }
  }

  /** Each token starts from a snapshot and keeps no earlier ask, because it may be another user's. */
  async #watch(client: Client): Promise<void> {
    this.#stream = new AbortController();
    const { signal } = this.#stream;
    const { onChange, onError } = this.#options;
    let asks: Ask[] | undefined;
    const onDisconnect = (error: unknown) => {
      onChange("disconnected", asks ?? []);
      onError(error);
    };
    this.#isStreaming = true;
    try {
      for await (asks of client.watchPending({ signal, onDisconnect })) {
        signal.throwIfAborted();
        this.#failures = 0;
        onChange("live", asks);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#isStreaming = false;
      onChange("disconnected", asks ?? []);
      this.#retry(error);
    }
  }

  /** The pause grows from about 1 s to at most 30 s. */
  #retry(error: unknown): void {
    this.#renew(10 * backoff(this.#failures++));
    this.#options.onError(error);
  }
}
