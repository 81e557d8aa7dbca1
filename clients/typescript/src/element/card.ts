// One pending ask, with the controls that answer it.
import type { ApproveOptions } from "../options.js";
import type { Ask, Decision } from "../types.js";
import { Arming } from "./arming.js";
import { type Content, contentOf } from "./content.js";
import { h } from "./dom.js";
import { hasUserVoted } from "./messages.js";
import { showBlock, showLine } from "./text.js";

type Send = (decision: Decision, options: ApproveOptions) => Promise<void>;

const digestOf = (ask: Ask) => ask.proposed?.digest ?? ask.digest;

function headerOf(ask: Ask): HTMLElement {
  const deadline = new Date(ask.expires_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h(
    "div",
    {},
    h("h3", { part: "action", id: `action-${ask.id}` }, showLine(ask.action.name)),
    h("small", {}, "Requested by ", showLine(ask.requested_by), `. Expires ${deadline}.`),
  );
}

/** The title and detail can be false, so they come after the action and are labelled as the agent's. */
function agentTextOf({ title, detail }: Ask): HTMLElement {
  return h(
    "blockquote",
    { part: "agent-text" },
    h("small", {}, "In the agent’s words, which nobody has checked"),
    !!title && h("p", {}, showLine(title)),
    !!detail && h("p", {}, showBlock(detail)),
  );
}

export class Card {
  readonly element: HTMLElement;
  readonly #ask: Ask;
  readonly #send: Send;
  readonly #content: Content;
  readonly #reason = h("input", { type: "text", part: "input" });
  readonly #buttons = h("div", { class: "buttons" });
  readonly #error = h("p", { part: "error", role: "alert" });
  readonly #arming: Arming | undefined;

  constructor(ask: Ask, send: Send) {
    this.#ask = ask;
    this.#send = send;
    this.#content = contentOf(ask);
    const isWaiting = hasUserVoted(ask);
    this.element = h(
      "li",
      { part: "card", tabindex: "-1", "aria-labelledby": `action-${ask.id}` },
      headerOf(ask),
      !!ask.proposed && h("p", { part: "edited" }, "Staff changed this request. This is the new version."),
      // The inputs of an answered question would be empty, and could no longer be sent.
      !(isWaiting && ask.kind === "question") && this.#content.element,
      !!(ask.title || ask.detail) && agentTextOf(ask),
    );
    if (isWaiting) {
      for (const fieldset of this.element.querySelectorAll("fieldset")) fieldset.remove();
      this.element.append(h("p", { part: "waiting" }, "You approved this. It is waiting for staff."));
      return;
    }
    this.#addButton("approve", ask.kind === "question" ? "Send answer" : "Approve");
    this.#addButton("deny", "Deny");
    const reason = h("label", { class: "field" }, "Reason (optional)", this.#reason);
    this.element.append(h("div", { class: "controls" }, reason, this.#buttons), this.#error);
    this.#arming = new Arming(this.#buttons);
  }

  /** Whether this card is still accurate for a later version of its ask. */
  shows(ask: Ask): boolean {
    return digestOf(ask) === digestOf(this.#ask) && hasUserVoted(ask) === hasUserVoted(this.#ask);
  }

  showError(message: string): void {
    this.#error.replaceChildren(showLine(message));
  }

  remove(): void {
    this.#arming?.stop();
    this.element.remove();
  }

  #addButton(decision: Decision, label: string): void {
    const attributes = {
      type: "button",
      part: `button ${decision}`,
      "aria-describedby": `action-${this.#ask.id}`,
    };
    const button = h("button", attributes, label);
    button.addEventListener("click", () => this.#answer(decision));
    this.#buttons.append(button);
  }

  async #answer(decision: Decision): Promise<void> {
    if (this.#buttons.ariaBusy) return;
    if (!this.#arming?.permits())
      return this.showError("Nothing was sent. Check the request, then press again.");
    const choices = decision === "approve" ? this.#content.read() : {};
    if (!choices) return this.showError("Answer every question first.");
    this.#error.replaceChildren();
    this.#buttons.ariaBusy = "true";
    const reason = this.#reason.value.trim() || undefined;
    await this.#send(decision, { ...choices, reason, digest: digestOf(this.#ask) });
    this.#buttons.ariaBusy = null;
  }
}
