// The custom element <askd-approvals>. Importing this module defines it, so import it only in a browser.
import { Card } from "./element/card.js";
import { Connection, type ConnectionState, fetchToken, type TokenSource } from "./element/connection.js";
import { h } from "./element/dom.js";
import { describeAnswer, describeError, describeState } from "./element/messages.js";
import { styles } from "./element/styles.js";
import { showLine } from "./element/text.js";
import { Conflict, InvalidValue, NotFound } from "./errors.js";
import type { ApproveOptions } from "./options.js";
import type { Ask, Decision } from "./types.js";

export type { ConnectionState, TokenSource };

/** Shows the signed-in user the asks that need their approval, and sends their answers. */
export class AskdApprovals extends HTMLElement {
  static observedAttributes = ["url", "token-url"];

  readonly #root = this.attachShadow({ mode: "open" });
  readonly #status = h("p", { part: "status", role: "status", tabindex: "-1" });
  readonly #notice = h("p", { part: "notice", role: "status" });
  readonly #list = h("ol", { part: "list", "aria-label": "Requests" });
  readonly #cards = new Map<string, Card>();
  #connection: Connection | undefined;
  #getToken: TokenSource | undefined;

  constructor() {
    super();
    this.#root.adoptedStyleSheets = [styles];
    this.#root.append(this.#status, this.#notice, this.#list);
    // A value that the page set before this class was defined would hide the accessor.
    this.#getToken = this.getToken;
    Reflect.deleteProperty(this, "getToken");
  }

  /** If set, the element calls this function instead of `token-url`. */
  get getToken(): TokenSource | undefined {
    return this.#getToken;
  }

  set getToken(source: TokenSource | undefined) {
    this.#getToken = source;
    this.refresh();
  }

  connectedCallback(): void {
    this.refresh();
  }

  disconnectedCallback(): void {
    this.refresh();
  }

  attributeChangedCallback(): void {
    this.refresh();
  }

  /** Clears the list and starts again with a new token. Call it when a user signs in or out without a page load. */
  refresh(): void {
    this.#connection?.close();
    this.#connection = undefined;
    this.#render("connecting", []);
    if (!this.isConnected) return;
    this.#connection = new Connection({
      url: new URL(this.getAttribute("url") ?? "/", document.baseURI).href,
      getToken: this.#getToken ?? ((signal) => this.#fetchToken(signal)),
      onChange: (state, asks) => {
        this.#render(state, asks);
        this.#emit("askd-change", { state, asks });
      },
      onRenew: () => this.#notice.replaceChildren(),
      onError: (error) => this.#emit("askd-error", { error }),
    });
  }

  #fetchToken(signal: AbortSignal): ReturnType<TokenSource> {
    const url = this.getAttribute("token-url");
    if (!url) throw new InvalidValue("<askd-approvals> needs a token-url attribute or a getToken property.");
    return fetchToken(url, signal);
  }

  #render(state: ConnectionState, asks: Ask[]): void {
    const focused = this.#root.activeElement;
    const focusedIndex = [...this.#list.children].findIndex((card) => card.contains(focused));
    const ids = new Set(asks.map(({ id }) => id));
    for (const [id, card] of this.#cards) {
      if (ids.has(id)) continue;
      card.remove();
      this.#cards.delete(id);
    }
    for (const ask of asks) this.#renderCard(ask);

    const status = describeState(state, asks);
    if (this.#status.textContent !== status) this.#status.textContent = status;
    this.#status.dataset.state = state;
    if (state !== "live") this.#notice.replaceChildren();

    // Focus goes to a card and never to a button, where a repeated key press would answer another ask.
    if (focused && !focused.isConnected) {
      const next = this.#list.children[focusedIndex] ?? this.#list.lastElementChild ?? this.#status;
      (next as HTMLElement).focus({ preventScroll: true });
    }
  }

  /** Keeps a card that is still accurate, with whatever the user has entered in it. */
  #renderCard(ask: Ask): void {
    const earlier = this.#cards.get(ask.id);
    if (earlier?.shows(ask)) return;
    const card = new Card(ask, (decision, options) => this.#answer(ask, decision, options));
    this.#list.insertBefore(card.element, earlier?.element ?? null);
    earlier?.remove();
    this.#cards.set(ask.id, card);
  }

  async #answer(ask: Ask, decision: Decision, options: ApproveOptions): Promise<void> {
    const connection = this.#connection;
    const card = this.#cards.get(ask.id);
    if (!connection) return;
    const notify = (message: string) => {
      if (connection === this.#connection) {
        this.#notice.replaceChildren(showLine(ask.action.name), `: ${message}`);
      }
    };
    try {
      const answered = await connection.call((client) =>
        decision === "approve" ? client.approve(ask.id, options) : client.deny(ask.id, options),
      );
      notify(describeAnswer(answered));
      this.#emit("askd-answer", { ask: answered });
    } catch (error) {
      // After these errors the stream removes or replaces the card, so the message goes above the list.
      const isOutdated = error instanceof Conflict || error instanceof NotFound || !card?.element.isConnected;
      if (isOutdated) notify(describeError(error));
      else card.showError(describeError(error));
      this.#emit("askd-error", { error });
    }
  }

  #emit<Name extends keyof AskdEvents>(name: Name, detail: AskdEvents[Name]["detail"]): void {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true }));
  }
}

interface AskdEvents {
  "askd-change": CustomEvent<{ state: ConnectionState; asks: Ask[] }>;
  "askd-answer": CustomEvent<{ ask: Ask }>;
  "askd-error": CustomEvent<{ error: unknown }>;
}

declare global {
  interface HTMLElementTagNameMap {
    "askd-approvals": AskdApprovals;
  }
  interface GlobalEventHandlersEventMap extends AskdEvents {}
}

if (!customElements.get("askd-approvals")) customElements.define("askd-approvals", AskdApprovals);
