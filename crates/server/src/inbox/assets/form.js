// What a person has filled in on an ask: a reason, answers to questions, a plan's mode.
import { revise, showBlockers } from "./blockers.js";
import { all, around, one } from "./dom.js";
import { draftOf } from "./drafts.js";

/**
 * Fills the form in from its ask's draft.
 * @param {HTMLElement} form
 */
export function restoreDraft(form) {
  const { reason = "", choices = [] } = draftOf(form.dataset.id);
  /** @type {HTMLInputElement[]} */
  const fields = all("[name]:enabled", form);
  for (const [name, value] of [["reason", reason], ...choices]) {
    for (const field of fields.filter((field) => field.name === name)) {
      if (field.type === "radio" || field.type === "checkbox") field.checked ||= field.value === value;
      else field.value = value ?? "";
      if (value) field.closest("details")?.setAttribute("open", "");
    }
  }
  showBlockers(form);
}

/**
 * Keeps the ask's draft up to date with what is filled in.
 * @param {HTMLFormElement} form
 */
export function trackDraft(form) {
  // Esc cancels a denial that has no reason yet.
  form.addEventListener("keydown", ({ key }) => {
    const { isDenial, reason } = draftOf(form.dataset.id);
    if (key === "Escape" && isDenial && !reason?.trim()) revise(form, { isDenial: false });
  });
  form.addEventListener("input", (event) => {
    // A question with one answer takes an option or free text, not both.
    const question = around(event, ".question:has([type=radio])");
    /** @type {HTMLInputElement[]} */
    const inputs = question ? all("input", question) : [];
    for (const input of inputs) {
      if (around(event, "[data-other]")) input.checked = false;
      else if (around(event, "[type=radio]") && "other" in input.dataset) input.value = "";
    }
    const entries = /** @type {[string, string][]} */ ([...new FormData(form)]);
    const choices = entries.filter(([name]) => name !== "reason");
    revise(form, { reason: textOf(form, "[name=reason]"), choices });
  });
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
export function textOf(root, selector) {
  return /** @type {HTMLInputElement | null} */ (root.querySelector(selector))?.value ?? "";
}

/** @param {HTMLElement} question */
function selection(question) {
  /** @type {HTMLInputElement[]} */
  const chosen = all("input:checked", question);
  const other = textOf(question, "[data-other]");
  return {
    header: JSON.parse(question.dataset.header ?? ""),
    selected: [
      ...new Set([...chosen.map((input) => JSON.parse(input.value)), ...(other.trim() ? [other] : [])]),
    ],
    note: textOf(question, "[data-note]"),
  };
}

/** @param {HTMLElement} form */
export function firstUnanswered(form) {
  return all(".question", form).find((question) => selection(question).selected.length === 0);
}

/**
 * The fields of an approval.
 * @param {HTMLElement} form
 */
export function approval(form) {
  const answers = all(".question", form).map(selection);
  return {
    decision: "approve",
    reason: textOf(form, "[name=reason]"),
    answers: answers.length > 0 ? answers : null,
    mode: JSON.parse(textOf(form, "[name=mode]:checked") || "null"),
  };
}

/**
 * Chooses an option by its number, in the question that has the focus or else the first that needs an answer.
 * @param {HTMLElement} form
 * @param {number} number
 */
export function choose(form, number) {
  const groups = all("fieldset:enabled", form);
  const group = groups.find((group) => group.matches(":focus-within")) ?? firstUnanswered(form) ?? groups[0];
  const option = group && all(".option input", group)[number - 1];
  if (!option) return;
  option.click();
  const next = option.matches("[type=radio]") ? groups[groups.indexOf(group) + 1] : undefined;
  // Not a text field, in which the next key would be typed.
  (next?.querySelector(".option") ? one("input", next) : option).focus();
}
