// Selecting several asks, and giving them one answer.
import { blockersOf } from "./blockers.js";
import { all, define, one, toast, write } from "./dom.js";
import { describe } from "./faults.js";
import { textOf } from "./form.js";
import { changed, end, leaveToOthers, list, pendingRows, rowOf } from "./list.js";
import { answer, fragment, Refusal } from "./server.js";
import { closeSheet, openSheet } from "./sheet.js";

/** The server reviews no more at once. */
const MAX_SELECTED = 100;

/** @returns {HTMLInputElement[]} */
const checked = () => all("input:checked", list);

function tally() {
  const count = checked().length;
  write(one("#tally"), count > 0 ? `${count} selected` : `${pendingRows().length} listed`);
  for (const buttons of all("#batch")) buttons.hidden = count === 0;
  for (const button of all("#select-all")) write(button, count > 0 ? "None" : "Select all");
}

/**
 * Answers one item of the review. If that is not recorded, the item says why.
 * @param {HTMLElement} item
 * @param {object} fields
 */
async function answerItem(item, fields) {
  /** @param {string} textContent */
  const say = (textContent) =>
    item.append(Object.assign(document.createElement("p"), { className: "notice warn", textContent }));
  try {
    const result = await answer(item.dataset, fields);
    if (result === "decided" || result === "counted") return result;
    if (result === "changed") say("Someone has edited this action since it was shown here.");
    else item.append(one("[data-part=verdict]", await fragment(`/inbox/asks/${item.dataset.id}/status`)));
  } catch (error) {
    // An edit can hand an ask to other people.
    if (!(error instanceof Refusal && error.code === "forbidden")) throw error;
    say(describe(error));
  }
  return "missed";
}

/** @param {"approve" | "deny"} decision */
const review = (decision) => () => {
  const ids = checked().map((box) => box.closest("li")?.dataset.id);
  const drafted = ids.filter((id) => blockersOf({ id }).unsent || blockersOf({ id }).denial);
  if (ids.length === 0) return toast("Select some asks first, with x or their boxes.");
  const done = decision === "approve" ? "Approved" : "Denied";

  /** @param {HTMLFormElement} form */
  async function confirm(form) {
    const fields = { decision, reason: textOf(form, "[name=reason]") };
    const items = all(".review [data-id]", form);
    // Closing the dialog stops it. After a failure, confirming again goes on from there.
    for (const item of items.filter((item) => !item.dataset.result)) {
      if (!form.closest("dialog")?.open) return;
      write(one("h2", form), `Answering ${items.indexOf(item) + 1} of ${items.length}…`);
      item.dataset.result = await answerItem(item, fields);
      const row = rowOf(item.dataset.id);
      if (row && item.dataset.result === "decided") end(row, done);
      if (row && item.dataset.result === "counted") leaveToOthers(row);
    }
    const [decided, counted, missed] = ["decided", "counted", "missed"].map(
      (result) => items.filter((item) => item.dataset.result === result).length,
    );
    const result = [
      (decided || !counted) && `${done} ${decided} of ${items.length}.`,
      counted && `Recorded for ${counted} of ${items.length}, still waiting for others.`,
    ]
      .filter(Boolean)
      .join(" ");
    list.dispatchEvent(new CustomEvent("answered", { detail: { decision } }));
    changed();
    if (missed === 0) {
      closeSheet();
      return toast(result);
    }
    write(one("h2", form), `${result} Your answer to these was not recorded:`);
    for (const part of all("[data-result]:not([data-result=missed]), .left-out, footer", form))
      part.hidden = true;
    one(".sheet-body", form).focus();
  }

  const query = new URLSearchParams({ decision, ids: ids.join(",") });
  if (drafted.length > 0) query.set("drafted", drafted.join(","));
  openSheet(`/inbox/review?${query}`, { confirm, needsEnd: decision === "approve" });
};

define({
  "approve-selected": review("approve"),
  "deny-selected": review("deny"),
  select: () => all(".current input", list)[0]?.click(),
  "select-all"() {
    const [selected, rows] = [checked(), pendingRows()];
    for (const box of selected) box.checked = false;
    if (selected.length === 0 && list.querySelector("input")) {
      for (const box of rows.slice(0, MAX_SELECTED).map((row) => row.querySelector("input"))) {
        if (box) box.checked = true;
      }
      if (rows.length > MAX_SELECTED) toast(`The oldest ${MAX_SELECTED} are selected: the most at one time.`);
    }
    tally();
  },
});

list.addEventListener("changed", tally);
list.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && checked().length > MAX_SELECTED) {
    target.checked = false;
    toast(`At most ${MAX_SELECTED} can be answered at one time.`);
  }
  tally();
});
