// Keeps a click or a key press that was meant for one card from answering another that has taken its place.

/** How long the buttons must have stayed in one place, with no attempt to press them. */
const PAUSE_MS = 500;
/** Browsers have no event for an element that moves, so its position is polled. */
const POLL_MS = 100;

export class Arming {
  readonly #buttons: HTMLElement;
  readonly #timer = setInterval(() => this.#check(), POLL_MS);
  #position = "";
  #stillSince = performance.now();

  /** `buttons` is the element that holds them. */
  constructor(buttons: HTMLElement) {
    this.#buttons = buttons;
    buttons.addEventListener("keydown", (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    });
    this.#check();
  }

  /** Whether a press may answer. Each press starts the pause again, so rapid presses never get through. */
  permits(): boolean {
    const isArmed = this.#check();
    this.#stillSince = performance.now();
    return isArmed;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #check(): boolean {
    const { x, y, width } = this.#buttons.getBoundingClientRect();
    const position = `${Math.round(x)} ${Math.round(y)} ${Math.round(width)} ${document.hidden}`;
    if (position !== this.#position) this.#stillSince = performance.now();
    this.#position = position;
    const isArmed = width > 0 && !document.hidden && performance.now() - this.#stillSince >= PAUSE_MS;
    for (const button of this.#buttons.children) {
      if (button.ariaDisabled !== String(!isArmed)) button.ariaDisabled = String(!isArmed);
    }
    return isArmed;
  }
}
