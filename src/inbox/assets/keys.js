// The keyboard. The server renders the list of these for the help.
//
// No character answers an ask, and nor does Enter: only Ctrl+Enter does, which typing never produces.
import { all, around, run, TEXT_FIELD, toast } from "./dom.js";

/** @type {Record<string, string>} */
const COMMANDS = {
  j: "next",
  k: "previous",
  o: "open",
  r: "raw",
  "/": "search",
  f: "filter",
  "?": "help",
  d: "reason",
  e: "edit",
  s: "session",
  w: "always",
  x: "select",
  "*": "select-all",
  A: "approve-selected",
  D: "deny-selected",
  c: "sweep",
};
/** These go to another ask, and repeat while their key is held. */
const MOVES = ["next", "previous"];
/** These begin an answer other than a plain approval, so the Ctrl+Enter that follows must not give one. */
const OTHER_ANSWERS = ["reason", "edit", "session", "always", "approve-selected", "deny-selected"];
/** After a character that is no shortcut, the shortcuts are off until there has been no typing for this long. */
const TYPING_PAUSE_MS = 2000;

/** Someone who thinks that they are in a text field types outside one. One character may be a slip of the finger. */
let strayCharacters = 0;
let pausedUntil = 0;
let hasBegunOtherAnswer = false;

/** Treats the next keys as text that has lost its field. */
export function pauseShortcuts() {
  strayCharacters++;
  pausedUntil = performance.now() + TYPING_PAUSE_MS;
}

function resumeShortcuts() {
  strayCharacters = 0;
  pausedUntil = 0;
  hasBegunOtherAnswer = false;
}

/** @param {KeyboardEvent} event A character outside any text field. */
function typed(event) {
  // Otherwise the next space would press this button.
  around(event, "[data-answers]")?.blur();
  const command = /^[1-9]$/.test(event.key) ? "choose" : COMMANDS[event.key];
  if (command && performance.now() >= pausedUntil && !document.querySelector("dialog[open]")) {
    if (MOVES.includes(command)) resumeShortcuts();
    hasBegunOtherAnswer ||= OTHER_ANSWERS.includes(command);
    if (!event.repeat || MOVES.includes(command)) run(command, event);
  } else if (document.querySelector("#pane")) {
    pauseShortcuts();
    toast("You are typing outside a field. Esc resumes the shortcuts, and Ctrl+Enter approves.");
  }
}

/** @param {KeyboardEvent} event Ctrl+Enter. */
function send(event) {
  if (around(event, "a")) return;
  event.preventDefault();
  const [isInField, isInDialog] = [around(event, TEXT_FIELD), document.querySelector("dialog[open]")];
  const isMisplaced = !isInField && (strayCharacters > 1 || (hasBegunOtherAnswer && !isInDialog));
  resumeShortcuts();
  if (isMisplaced) {
    toast("Nothing was sent, since the keys before that were meant for something else.");
  } else if (isInDialog) {
    const [main] = all("dialog[open] footer :is([data-do=preview], [data-do=confirm]):not([hidden])");
    run(main?.dataset.do, event);
  } else if (around(event, ".ask") || !isInField) {
    run("send", event);
  }
}

/** @param {KeyboardEvent} event */
function leave(event) {
  resumeShortcuts();
  if (document.querySelector("dialog[open]")) return;
  for (const menu of all(".menu[open]")) menu.removeAttribute("open");
  around(event, TEXT_FIELD)?.blur();
  all(".ask-body")[0]?.focus();
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.isComposing || event.defaultPrevented) return;
  const isModified = event.ctrlKey || event.metaKey;
  // A held Enter would click whichever button has the focus, again and again.
  if (event.repeat && event.key === "Enter" && around(event, "button")) event.preventDefault();
  else if (event.key === "Escape") leave(event);
  else if (event.key === "Enter" && isModified) send(event);
  else if (/^\S$/u.test(event.key) && !isModified && !event.altKey && !around(event, TEXT_FIELD))
    typed(event);
}

export function startKeys() {
  document.addEventListener("keydown", press);
  document.addEventListener("pointerdown", resumeShortcuts);
}
