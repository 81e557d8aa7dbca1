// Editing arguments. They stay JSON text throughout, so every digit arrives as it was typed.
import { revise } from "./blockers.js";
import { all, one } from "./dom.js";
import { draftOf } from "./drafts.js";
import { clearFaults, showFieldFault } from "./faults.js";
import { fragment, Refusal } from "./server.js";
import { inSheet, openSheet, rearm } from "./sheet.js";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** @param {HTMLElement} form An ask's. */
const urlOf = (form) => `/inbox/asks/${form.dataset.id}/edit`;

/**
 * @param {HTMLElement} editor
 * @returns {HTMLInputElement[]} None, if it is edited as JSON.
 */
const fieldsOf = (editor) => all(".boxes [data-name]", editor);

/**
 * @param {HTMLElement} editor
 * @returns {HTMLTextAreaElement}
 */
const wholeOf = (editor) => one(".whole textarea", editor);

/** @param {HTMLElement} editor */
function editedText(editor) {
  const members = fieldsOf(editor).map(
    ({ dataset, value }) =>
      `  ${dataset.name}: ${dataset.type === "text" ? JSON.stringify(value) : value.trim()}`,
  );
  return members.length > 0 ? `{\n${members.join(",\n")}\n}` : wholeOf(editor).value;
}

/**
 * What is wrong with a field, if anything. Each must be one value by itself, or it could add other arguments.
 * @param {HTMLInputElement} field
 */
function faultOf({ dataset, value }) {
  if (dataset.type === "number" && !NUMBER.test(value.trim())) {
    return "Write a plain number, such as 1200 or 0.5, with no commas, spaces or units.";
  }
  try {
    if (dataset.type === "json") JSON.parse(value);
  } catch {
    return 'This is not valid JSON. Check its brackets and commas, and put text in "double quotes".';
  }
}

/**
 * @param {HTMLElement} editor
 * @param {string} text
 */
function editAsJson(editor, text) {
  wholeOf(editor).value = text;
  for (const part of all(".boxes, .as-json", editor)) part.remove();
  one(".whole", editor).hidden = false;
}

/**
 * The difference that `text` makes, with the digest to approve it by.
 * @param {HTMLElement} form
 * @param {string} text
 */
const diffOf = (form, text) =>
  fragment(urlOf(form), text.trim() || "null").catch((error) => {
    // The arguments are the whole body here, and one field of it in an answer.
    if (error instanceof Refusal && error.code === "invalid_json")
      error.pointer = `/arguments${error.pointer}`;
    throw error;
  });

/** @param {HTMLElement} form */
export function discardEdit(form) {
  revise(form, { edit: undefined });
  showUnsentEdit(form);
}

/**
 * Shows the draft's edit above the action. One that is unfinished has only its notice beside the buttons.
 * @param {HTMLElement} form
 */
export async function showUnsentEdit(form) {
  const [section] = all(".unsent-edit", form);
  const { edit } = draftOf(form.dataset.id);
  if (!section) return;
  section.hidden = true;
  if (!edit) return;
  const diff = await diffOf(form, edit.text).catch((error) => error);
  if (edit !== draftOf(form.dataset.id).edit) return;
  if (diff instanceof HTMLElement) {
    one(":scope > div", section).replaceChildren(one(".action", diff));
    section.hidden = false;
  } else if (diff.code === "conflict") {
    // It changes nothing.
    discardEdit(form);
  }
}

/**
 * @param {HTMLElement} form The ask's.
 * @param {(edit: { text: string, digest?: string }) => Promise<unknown>} approve
 */
export function openEditor(form, approve) {
  /** The edit whose diff is showing. @type {{ text: string, digest?: string } | undefined} */
  let previewed;

  /** @param {HTMLElement} sheet */
  function showStep(sheet) {
    for (const part of all(".editor, [data-do=preview]", sheet)) part.hidden = !!previewed;
    for (const part of all(".preview, [data-do=confirm], .revise", sheet)) part.hidden = !previewed;
    one(previewed ? ".sheet-body" : ".editor :is(input, select, textarea)", sheet).focus();
    rearm();
  }

  /** @param {HTMLElement} sheet */
  async function preview(sheet) {
    for (const field of fieldsOf(sheet)) {
      const fault = faultOf(field);
      if (fault) showFieldFault(field, fault);
    }
    if (sheet.querySelector("[aria-invalid]")) return;
    const text = editedText(sheet);
    const diff = await diffOf(form, text);
    // What was typed while the diff was on its way is not in it.
    if (text !== editedText(sheet)) return preview(sheet);
    one(".preview", sheet).replaceChildren(diff);
    previewed = { text, digest: diff.dataset.digest };
    if (sheet.isConnected) showStep(sheet);
  }

  /** @param {HTMLElement} sheet */
  function prepare(sheet) {
    const [{ digest }, original] = [one(".editor", sheet).dataset, editedText(sheet)];
    const { edit } = draftOf(form.dataset.id);
    // After someone else's edit, the fields may no longer be the same ones.
    const values = edit?.digest === digest ? edit?.values : undefined;
    if (values) for (const [at, field] of fieldsOf(sheet).entries()) field.value = values[at] ?? "";
    else if (edit) editAsJson(sheet, edit.text);

    sheet.addEventListener("input", () => {
      const [text, typed] = [editedText(sheet), fieldsOf(sheet).map((field) => field.value)];
      const values = typed.length > 0 ? typed : undefined;
      revise(form, { edit: text === original ? undefined : { digest, text, values } });
    });
    sheet.querySelector(".as-json")?.addEventListener("click", () => {
      clearFaults(sheet);
      editAsJson(sheet, editedText(sheet));
      wholeOf(sheet).focus();
    });
    one(".revise", sheet).addEventListener("click", () =>
      inSheet(async () => {
        previewed = undefined;
        showStep(sheet);
      }),
    );
  }

  openSheet(urlOf(form), {
    owner: form,
    prepare,
    preview,
    confirm: async () => previewed && approve(previewed),
    closed: () => showUnsentEdit(form),
  });
}
