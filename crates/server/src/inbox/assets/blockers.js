// What must be settled before an ask can be approved: someone else's change to the action, an edit that has not been
// sent, or a denial that has been begun. Each has a notice beside the buttons.
import { all } from "./dom.js";
import { draftOf, updateDraft } from "./drafts.js";

/** @param {{ id?: string, digest?: string }} ask */
export function blockersOf({ id, digest }) {
  const draft = draftOf(id);
  return {
    changed: !!draft.digest && draft.digest !== digest,
    unsent: !!draft.edit,
    denial: !!draft.isDenial,
  };
}

/**
 * The first notice that is showing.
 * @param {HTMLElement} form
 * @param {string} [except] A selector of those that do not count.
 */
export const firstBlocker = (form, except) =>
  all("[data-blocker]:not([hidden])", form).find((notice) => !except || !notice.matches(except));

/** @param {HTMLElement} form */
export function showBlockers(form) {
  for (const [name, applies] of Object.entries(blockersOf(form.dataset))) {
    for (const notice of all(`[data-blocker=${name}]`, form)) notice.hidden = !applies;
  }
  form.classList.toggle("denying", !!draftOf(form.dataset.id).isDenial);
  for (const button of all(".buttons :is([data-do=approve], [data-do=session], [data-do=always])", form)) {
    button.toggleAttribute("disabled", !!firstBlocker(form));
  }
}

/**
 * Changes the draft of the ask that `form` shows, and the notices with it.
 * @param {HTMLElement} form
 * @param {import("./drafts.js").Draft} change
 */
export function revise(form, change) {
  updateDraft(form.dataset, change);
  showBlockers(form);
}
