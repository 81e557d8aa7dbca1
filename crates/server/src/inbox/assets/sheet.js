// The dialog in which an edit, a grant or several answers are confirmed.
import { Arming } from "./arming.js";
import { all, define, one, toast } from "./dom.js";
import { clearFaults, describe, showError } from "./faults.js";
import { fragment } from "./server.js";

/**
 * @typedef {object} Purpose
 * @property {(form: HTMLFormElement) => Promise<unknown>} confirm
 * @property {(form: HTMLFormElement) => Promise<unknown>} [preview] The step before confirming.
 * @property {(form: HTMLFormElement) => void} [prepare] Runs before it is shown.
 * @property {() => void} [closed]
 * @property {HTMLElement} [owner] The form of the ask that it is for. It opens only while that is in use.
 * @property {boolean} [needsEnd] Even a click confirms only once all of it has been in view.
 */

/** @type {HTMLDialogElement} */
const dialog = one("#sheet");
/** @type {{ form: HTMLFormElement, purpose: Purpose, isBusy: boolean } | undefined} */
let shown;
/** @type {Arming | undefined} */
let arming;
/** Counts what makes a dialog that is still loading unwanted: a later one, or more typing. */
let interruptions = 0;

/** Starts the pause, and the reading, afresh. */
export function rearm() {
  arming?.stop();
  const body = one(".sheet-body", dialog);
  body.scrollTop = 0;
  arming = new Arming(dialog, body);
}

/**
 * @param {string} url
 * @param {Purpose} purpose
 */
export async function openSheet(url, purpose) {
  const before = ++interruptions;
  try {
    const form = /** @type {HTMLFormElement} */ (await fragment(url));
    const { owner } = purpose;
    const isOwnerGone = owner && (!owner.isConnected || owner.closest("[inert]"));
    if (dialog.open || before !== interruptions || isOwnerGone) return;
    shown = { form, purpose, isBusy: false };
    purpose.prepare?.(form);
    dialog.replaceChildren(form);
    dialog.showModal();
    (all(".editor :is(input, select, textarea)", form)[0] ?? one(".sheet-body", form)).focus();
    rearm();
  } catch (error) {
    toast(describe(error));
  }
}

/**
 * Closes the dialog, and cancels one that is loading.
 * @param {HTMLElement} [owner] Close it only if it is for this ask's form.
 */
export function closeSheet(owner) {
  if (!owner) interruptions++;
  if (!owner || shown?.purpose.owner === owner) dialog.close();
}

/**
 * Does one thing at a time with the dialog's form, and shows what goes wrong.
 * @param {(form: HTMLFormElement) => Promise<unknown>} work
 */
export async function inSheet(work) {
  const sheet = shown;
  if (!sheet || !dialog.open || sheet.isBusy) return;
  sheet.isBusy = true;
  clearFaults(sheet.form);
  try {
    await work(sheet.form);
  } catch (error) {
    if (dialog.open && sheet === shown) showError(sheet.form, error);
    else toast(describe(error));
  } finally {
    sheet.isBusy = false;
  }
}

/** Turns the dialog's page, and says whether it is open. */
export function readOnInSheet() {
  if (dialog.open) arming?.readOn();
  return dialog.open;
}

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  arming?.stop();
  shown?.purpose.closed?.();
});
addEventListener(
  "keydown",
  ({ key, repeat }) => !repeat && /^(.|Escape)$/u.test(key) && interruptions++,
  true,
);

define({
  preview: () => shown?.purpose.preview && inSheet(shown.purpose.preview),
  confirm(event) {
    if (!shown) return;
    const { confirm, needsEnd = event instanceof KeyboardEvent } = shown.purpose;
    if (!arming?.permits(event, needsEnd) || !shown.form.reportValidity()) return;
    inSheet((form) => {
      one(".sending", form).hidden = false;
      return confirm(form).finally(() => (one(".sending", form).hidden = true));
    });
  },
});
