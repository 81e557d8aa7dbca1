// Keeps a key or a click that was meant for one thing from answering the next.
import { all, one } from "./dom.js";

/** How long something must have been on the screen, with no attempt to answer it, before it can be answered. */
const PAUSE_MS = 500;

export class Arming {
  #root;
  #scroller;
  #isArmed = false;
  #round = 0;
  #pause = PAUSE_MS;
  #watching = new AbortController();
  #sizes = new ResizeObserver(() => this.#look());
  #dialogs = new MutationObserver(() => this.restart());
  hasSeenEnd = false;

  /**
   * @param {HTMLElement} root Holds the buttons, which have `data-answers`.
   * @param {HTMLElement} scroller Holds what is being answered, up to an element `.end`.
   * @param {number} [pause] The first one.
   */
  constructor(root, scroller, pause) {
    this.#root = root;
    this.#scroller = scroller;
    const { signal } = this.#watching;
    document.addEventListener("visibilitychange", () => this.restart(), { signal });
    // A dialog that closes was covering this. Its `close` event comes a frame late, so a key could get in before it.
    if (!root.matches("dialog")) {
      for (const dialog of all("dialog")) this.#dialogs.observe(dialog, { attributeFilter: ["open"] });
    }
    scroller.addEventListener("scroll", () => this.#look(), { signal });
    this.#sizes.observe(scroller);
    this.#look();
    this.restart(pause);
  }

  /** @param {number} [pause] Applies until it has passed once. */
  restart(pause = this.#pause) {
    this.#pause = pause;
    const round = ++this.#round;
    this.#arm(false);
    // A tab that is out of view gets no frames.
    requestAnimationFrame(() => setTimeout(() => round === this.#round && this.#arm(true), this.#pause));
  }

  stop() {
    this.#round++;
    this.#arm(false);
    this.#watching.abort();
    this.#sizes.disconnect();
    this.#dialogs.disconnect();
  }

  /**
   * Whether `event` may answer. One that comes too soon starts the pause again, so hammering a key never gets through.
   * @param {Event} event
   * @param {boolean} [needsEnd] If so and there is more to read, the event turns the page instead.
   */
  permits(event, needsEnd = false) {
    if (this.#watching.signal.aborted) return false;
    const isEarly = needsEnd && !this.hasSeenEnd;
    const isRepeat = event instanceof KeyboardEvent && event.repeat;
    if (this.#isArmed && !isRepeat && !isEarly) return true;
    if (isEarly) this.readOn();
    this.restart();
    return false;
  }

  readOn() {
    this.#scroller.scrollBy(0, this.#scroller.clientHeight * 0.85);
  }

  /** @param {boolean} isArmed */
  #arm(isArmed) {
    this.#isArmed = isArmed;
    if (isArmed) this.#pause = PAUSE_MS;
    for (const button of all("[data-answers]", this.#root)) button.ariaDisabled = String(!isArmed);
  }

  #look() {
    const end = one(".end", this.#scroller).getBoundingClientRect();
    const view = this.#scroller.getBoundingClientRect();
    this.hasSeenEnd ||= view.height > 0 && end.top <= view.bottom + 1;
    for (const sign of all(".more-below", this.#root)) sign.hidden = this.hasSeenEnd;
  }
}
