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
const OTHER_ANSWERS = ["edit", "session", "always", "approve-selected", "deny-selected"];
/** After a character that is no shortcut, the shortcuts are off until there has been no typing for this long. */
const TYPING_PAUSE_MS = 2000;

/** Someone who thinks that they are in a text field, or whose keyboard has another alphabet, types outside one. */
let hasStrayText = false;
let pausedUntil = 0;
let hasBegunOtherAnswer = false;

/** Treats the next keys as text that has lost its field. */
export function pauseShortcuts() {
  hasStrayText = true;
  pausedUntil = performance.now() + TYPING_PAUSE_MS;
}

function resumeShortcuts() {
  hasStrayText = false;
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
    toast("You are typing outside a field. Esc resumes the shortcuts, and ? lists them.");
  }
}

/** @param {KeyboardEvent} event Ctrl+Enter. */
function send(event) {
  if (around(event, "a")) return;
  event.preventDefault();
  const [isInField, isInDialog] = [around(event, TEXT_FIELD), document.querySelector("dialog[open]")];
  const isElsewhere = hasBegunOtherAnswer || around(event, ":is(button, input, summary):not(.ask *)");
  // The refusal lasts, since a person whose key did nothing presses it again.
  if (!isInField && (hasStrayText || (isElsewhere && !isInDialog))) {
    return toast("Nothing was sent, as you had begun something else. Press Esc first.");
  }
  resumeShortcuts();
  if (isInDialog) {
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
  document.addEventListener("click", (event) => {
    hasBegunOtherAnswer ||= OTHER_ANSWERS.includes(around(event, "[data-do]")?.dataset.do ?? "");
  });
}
