// Saying what went wrong with an answer or an edit: in the person's terms, and beside the field if there is one.
import { all } from "./dom.js";
import { explain, Refusal } from "./server.js";

/** The API's own words for these are advice to a program. @type {Record<string, string>} */
const BY_CODE = {
  not_found: "This ask is not yours to see, or no longer exists.",
  too_large: "That is too large to send. Shorten it.",
  too_many: "askd is busy, and nothing was sent. Try again in a moment.",
  unavailable: "askd cannot reach its database. Try again in a moment.",
  internal: "askd failed. Try again, and tell its admin if this goes on.",
};
/** The API begins a field's fault with its path, in quotes. */
const PATH = /^"(\\.|[^"\\])*"…?/;

/** @param {unknown} error */
export function describe(error) {
  const code = error instanceof Refusal ? error.code : undefined;
  const detail = explain(error)
    .replace(/ \(`[^`]*`\)/, "")
    .replace(/^The body is not JSON that askd accepts/, "This is not valid JSON")
    .replace(/^The body/, "The arguments");
  return BY_CODE[code ?? ""] ?? detail;
}

/** @param {HTMLElement} root */
export function clearFaults(root) {
  for (const notice of all(".fault", root)) notice.hidden = true;
  for (const note of all(".field-fault", root)) note.remove();
  for (const field of all("[aria-invalid]", root)) {
    for (const name of ["aria-invalid", "aria-describedby"]) field.removeAttribute(name);
  }
}

/**
 * Shows a fault beside the buttons.
 * @param {HTMLElement} root
 * @param {string} text
 */
export function showFault(root, text) {
  for (const notice of all(".fault", root)) Object.assign(notice, { textContent: text, hidden: false });
}

let notes = 0;

/**
 * Shows a fault below a field or a question, and goes to it unless an earlier one has the focus.
 * @param {HTMLElement} field
 * @param {string} textContent
 */
export function showFieldFault(field, textContent) {
  const [id, isGroup] = [`fault-${++notes}`, field.matches("fieldset")];
  const note = Object.assign(document.createElement("p"), { id, className: "field-fault", textContent });
  note.role = "alert";
  if (isGroup) field.append(note);
  else (field.closest("label") ?? field).after(note);
  field.ariaInvalid = "true";
  field.setAttribute("aria-describedby", id);
  if (!document.activeElement?.closest("[aria-invalid]")) (isGroup ? all("input", field)[0] : field)?.focus();
}

/**
 * Shows a refusal at the field whose `data-pointer` it names, or else beside the buttons.
 * @param {HTMLElement} root
 * @param {unknown} error
 */
export function showError(root, error) {
  const [text, pointer] = [describe(error), error instanceof Refusal ? error.pointer : undefined];
  const field = all("[data-pointer]", root).find(
    (field) => `${pointer}/`.startsWith(`${field.dataset.pointer}/`) && field.checkVisibility(),
  );
  if (field) showFieldFault(field, text.replace(PATH, "This"));
  else showFault(root, text);
}
