// Finding elements, and turning clicks into named commands.

/**
 * An element that the server always renders.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function one(selector, root = document) {
  const found = root.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return /** @type {T} */ (found);
}

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {T[]}
 */
export function all(selector, root = document) {
  return /** @type {T[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * The nearest match around an event's target.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function around(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

export const TEXT_FIELD = "textarea:not([readonly]), select, input:not([type=checkbox], [type=radio])";

export function isTyping() {
  return document.activeElement?.matches(TEXT_FIELD) ?? false;
}

/**
 * Sets an element's text, and leaves it alone if that is its text already.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {Map<string, (event: Event) => unknown>} */
const commands = new Map();

/**
 * Says what a `data-do` button, or its key, does.
 * @param {Record<string, (event: Event) => unknown>} named
 */
export function define(named) {
  for (const [name, command] of Object.entries(named)) commands.set(name, command);
}

/**
 * Runs a command, if this page has it.
 * @param {string | undefined} name
 * @param {Event} event
 */
export function run(name, event) {
  const command = commands.get(name ?? "");
  if (!command) return;
  event.preventDefault();
  command(event);
}

/** @type {number | undefined} */
let toastTimer;

/** @param {string} text */
export function toast(text) {
  const sign = one("#toast");
  sign.textContent = text;
  sign.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (sign.hidden = true), 5000);
}
