// The ask that is being read, and keeping it current.
import { Arming } from "./arming.js";
import { revise } from "./blockers.js";
import { showTimes } from "./clock.js";
import { all, define, isTyping, one } from "./dom.js";
import { draftOf, updateDraft } from "./drafts.js";
import { showUnsentEdit } from "./edit.js";
import { describe } from "./faults.js";
import { choose, restoreDraft, trackDraft } from "./form.js";
import { pauseShortcuts } from "./keys.js";
import { followVotes, hasEnded, onLive } from "./live.js";
import { call, explain, fragment } from "./server.js";
import { closeSheet, readOnInSheet } from "./sheet.js";

const LONGEST_POLL_MS = 30_000;

/** Dispatches `answered`. Its `detail` has the ask's `id`, the `decision`, and `isCounted` if more are needed. */
export const pane = one("#pane");

/** @type {{ form: HTMLFormElement, arming: Arming, isSending: boolean, poll?: number } | undefined} */
export let current;
let loads = 0;
let refreshes = 0;
/** The id of the ask that is on its way. @type {string | undefined} */
let loading;
/** Takes a denial's reason from the moment of its key, while the ask that it is for has yet to appear. */
const earlyReason = Object.assign(document.createElement("textarea"), {
  className: "sr-only",
  ariaLabel: "Reason",
});

/** @param {HTMLElement} form */
export const isPending = (form) => one(".ask-state", form).dataset.state === "pending";

/**
 * @param {HTMLFormElement} form
 * @param {number} [pause]
 */
function adopt(form, pause) {
  current = { form, arming: new Arming(form, one(".ask-body", form), pause), isSending: false };
  restoreDraft(form);
  trackDraft(form);
  showUnsentEdit(form);
  showTimes(form);
  if (!isTyping() && !document.querySelector("dialog[open]")) one(".ask-body", form).focus();
  const raw = form.querySelector("details.raw");
  raw?.addEventListener("toggle", async () => {
    const text = one("pre", raw);
    text.textContent = await call(raw.getAttribute("data-url") ?? "").catch(explain);
    if (raw.hasAttribute("open")) raw.scrollIntoView({ block: "start" });
  });
  pollLater(1000);
}

function release() {
  if (loading) saveEarlyReason(loading);
  if (current) closeSheet(current.form);
  current?.arming.stop();
  clearTimeout(current?.poll);
  current = undefined;
  loading = undefined;
  return ++loads;
}

export function closeAsk() {
  release();
  pane.inert = false;
  pane.replaceChildren();
}

/**
 * From the moment of the call nothing can be answered, until this ask has been on the screen for `pause`.
 * @param {string} id
 * @param {number} [pause]
 */
export async function showAsk(id, pause) {
  const load = release();
  loading = id;
  pane.inert = true;
  let shown;
  try {
    shown = await fragment(`/inbox/asks/${id}`);
  } catch (error) {
    shown = Object.assign(document.createElement("p"), { className: "empty", textContent: describe(error) });
  } finally {
    if (load === loads) pane.inert = false;
  }
  if (load !== loads) return;
  loading = undefined;
  pane.replaceChildren(shown);
  if (shown instanceof HTMLFormElement) adopt(shown, pause);
  resumeReason(id);
}

/**
 * Runs `send` if `form` is the open ask's and is not being answered already, and shows that it is under way.
 * @param {HTMLElement} form
 * @param {() => Promise<void>} send
 */
export async function whileSending(form, send) {
  const asked = current;
  if (form !== asked?.form || asked.isSending) return;
  /** @param {boolean} isSending */
  const show = (isSending) => {
    asked.isSending = isSending;
    one(".sending", form).hidden = !isSending;
    one("[name=reason]", form).toggleAttribute("readonly", isSending);
  };
  show(true);
  try {
    await send();
    closeSheet(form);
  } finally {
    show(false);
    if (current && !current.isSending) resumeReason(current.form.dataset.id);
  }
}

/** @param {number} wait */
function pollLater(wait) {
  if (!current) return;
  clearTimeout(current.poll);
  const next = Math.min(wait * 1.3, LONGEST_POLL_MS);
  if (current.form.querySelector("[data-goes-on]")) current.poll = setTimeout(() => refresh(next), wait);
}

/**
 * Shows the ask afresh, because what would run or what this person can do is no longer what `form` says.
 * @param {HTMLFormElement} form
 */
async function replace(form) {
  const fresh = await fragment(`/inbox/asks/${form.dataset.id}`).catch(explain);
  if (!(fresh instanceof HTMLFormElement)) return false;
  if (form !== current?.form) return true;
  const hadReason = !!form.querySelector("[name=reason]:focus");
  if (isTyping() && !hadReason) pauseShortcuts();
  // The draft keeps the digest that was read, so that another must be acknowledged.
  if (isPending(fresh) && fresh.dataset.digest !== form.dataset.digest) updateDraft(form.dataset, {});
  release();
  pane.replaceChildren(fresh);
  adopt(fresh);
  if (hadReason) focusReason();
  return true;
}

/** Swaps in the parts that have changed. What the person has typed stays where it is. False if that failed. */
export async function refresh(wait = 500) {
  if (!current) return true;
  const { form } = current;
  const turn = ++refreshes;
  const fresh = await fragment(`/inbox/asks/${form.dataset.id}/status`).catch(explain);
  if (form !== current?.form || turn !== refreshes) return true;
  // After a failure, the next poll or the next word from the stream tries again.
  if (typeof fresh !== "string") {
    const { digest, stance, votes = "" } = fresh.dataset;
    const isOutdated = digest !== form.dataset.digest || (isPending(fresh) && stance !== form.dataset.stance);
    if (isOutdated) return replace(form);
    if (!isPending(fresh)) {
      if (document.querySelector("dialog[open] :focus") && isTyping()) pauseShortcuts();
      closeSheet(form);
    }
    form.dataset.votes = votes;
    showTimes(fresh);
    for (const part of all("[data-part]", fresh)) {
      const old = one(`[data-part=${part.dataset.part}]`, form);
      if (old.isEqualNode(part)) continue;
      if (old.role === "status") old.replaceChildren(...part.childNodes);
      else old.replaceWith(part);
    }
  }
  pollLater(wait);
  return typeof fresh !== "string";
}

function focusReason() {
  const [field] = all("[name=reason]", pane);
  field?.focus();
  // The rest of what was being typed has nowhere to go.
  if (field !== document.activeElement) pauseShortcuts();
}

function beginDenial() {
  if (loading || current?.isSending) {
    document.body.append(earlyReason);
    earlyReason.focus();
  } else if (current) {
    if (current.form.querySelector("[name=reason]")) revise(current.form, { isDenial: true });
    focusReason();
  }
}

/**
 * Moves the early reason, if there is one, to the draft of this ask.
 * @param {string | undefined} id
 */
function saveEarlyReason(id) {
  if (!earlyReason.isConnected) return false;
  const digest = current?.form.dataset.digest;
  updateDraft({ id, digest }, { reason: (draftOf(id).reason ?? "") + earlyReason.value, isDenial: true });
  earlyReason.value = "";
  earlyReason.remove();
  return true;
}

/**
 * Lets the person go on typing an early reason in the ask's own field.
 * @param {string | undefined} id
 */
function resumeReason(id) {
  if (!saveEarlyReason(id)) return;
  if (current) restoreDraft(current.form);
  focusReason();
}

define({
  reason: beginDenial,
  choose: (event) => current && choose(current.form, Number(/** @type {KeyboardEvent} */ (event).key)),
  raw: () => current && one("a.raw, .raw summary", current.form).click(),
  open: () => current && one(".permalink", current.form).click(),
  "read-on": () => readOnInSheet() || current?.arming.readOn(),
});

onLive(({ link }) => {
  if (link !== "live" || !current || !isPending(current.form)) return;
  if (hasEnded(current.form.dataset)) refresh();
  else followVotes(current.form, refresh);
});

const rendered = pane.querySelector("form");
if (rendered) adopt(rendered);
