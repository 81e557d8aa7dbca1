// Answering the ask that is being read.
import { current, isPending, pane, refresh, whileSending } from "./ask.js";
import { firstBlocker, revise } from "./blockers.js";
import { all, around, define, one, toast } from "./dom.js";
import { deleteDraft, draftOf } from "./drafts.js";
import { discardEdit, openEditor } from "./edit.js";
import { clearFaults, describe, showError, showFault, showFieldFault } from "./faults.js";
import { approval, firstUnanswered, restoreDraft, textOf } from "./form.js";
import { answer, call, explain, fragment, Refusal } from "./server.js";
import { openSheet } from "./sheet.js";

/**
 * Whether an answer whose reply was lost can still be sent, as far as can be found out.
 * @param {HTMLElement} form
 */
async function isStillOpen({ dataset }) {
  const now = await fragment(`/inbox/asks/${dataset.id}/status`).catch(explain);
  if (typeof now === "string") return true;
  return isPending(now) && now.dataset.stance === dataset.stance && now.dataset.digest === dataset.digest;
}

/**
 * Answers the ask that `form` shows, and no other.
 * @param {HTMLElement} form
 * @param {{ decision: string, [name: string]: unknown }} fields
 * @param {{ text: string, digest?: string }} [edit]
 */
const send = (form, fields, edit) =>
  whileSending(form, async () => {
    const { id, digest } = form.dataset;
    clearFaults(form);
    const result = await answer({ id, digest: edit?.digest ?? digest }, fields, edit?.text).catch(
      async (error) => {
        const isLost = error instanceof Refusal && error.status === 0;
        if (!isLost || (await isStillOpen(form))) throw error;
      },
    );
    // The stream may have replaced the form in the meantime.
    const shown = () => (current?.form.dataset.id === id ? current?.form : undefined);
    if (result === "decided" || result === "counted") {
      deleteDraft(id);
      restoreDraft(shown() ?? form);
      all("[name=reason]", shown() ?? form)[0]?.blur();
      const detail = { id, decision: fields.decision, isCounted: result === "counted" };
      pane.dispatchEvent(new CustomEvent("answered", { detail }));
    }
    if (shown()) await refresh();
    if (result === "changed") toast("Your answer was not recorded: the action had just been changed.");
    if (result === "late") {
      const text = "Your answer was not recorded: the ask was no longer waiting.";
      if (shown()) Object.assign(one(".late", pane), { textContent: text, hidden: false });
      else toast(text);
    }
  });

/**
 * For the buttons of the ask itself. A dialog shows its own errors.
 * @param {HTMLElement} form
 * @param {Parameters<typeof send>[1]} fields
 */
const sendAndReport = (form, fields) =>
  send(form, fields).catch((error) => (form.isConnected ? showError(form, error) : toast(describe(error))));

/**
 * The ask's form, if it has a button for `command` and `event` may press it.
 * @param {string} command
 * @param {Event} event
 */
function answerable(command, event) {
  if (!current || current.isSending || !isPending(current.form)) return;
  const { form, arming } = current;
  if (!form.querySelector(`[data-do=${command}]`)) return;
  const blocker = command !== "deny" && firstBlocker(form, command === "edit" ? ".unsent" : undefined);
  if (blocker) return void one("button", blocker).focus();
  // A dialog has a pause of its own.
  if (command !== "approve" && command !== "deny") return form;
  // Questions are read by filling them in.
  const needsEnd =
    command === "approve" && event instanceof KeyboardEvent && !form.querySelector(".question");
  return arming.permits(event, needsEnd) ? form : undefined;
}

/** @param {Event} event */
function approve(event) {
  const form = answerable("approve", event);
  if (!form) return;
  const unanswered = firstUnanswered(form);
  clearFaults(form);
  if (unanswered) showFieldFault(unanswered, "Answer each question first.");
  else sendAndReport(form, approval(form));
}

/**
 * @param {Event} event
 * @param {boolean} [isForSession]
 */
function deny(event, isForSession = false) {
  const form = answerable("deny", event);
  if (!form) return;
  revise(form, { isDenial: true });
  const reason = textOf(form, "[name=reason]");
  sendAndReport(form, { decision: "deny", reason, for_session: isForSession });
}

/** @param {string} scope */
const allow = (scope) => (/** @type {Event} */ event) => {
  const form = answerable(scope, event);
  if (!form) return;
  /** @param {HTMLElement} terms */
  const confirm = (terms) => {
    const [ttl, uses] = [textOf(terms, "[name=ttl_seconds]"), textOf(terms, "[name=max_uses]")];
    const pattern = JSON.parse(textOf(terms, "[name=pattern]:checked") || "null");
    const grant = { scope, pattern, ttl_seconds: Number(ttl), max_uses: uses ? Number(uses) : null };
    return send(form, { ...approval(form), grant });
  };
  openSheet(`/inbox/asks/${form.dataset.id}/grant?scope=${scope}`, { owner: form, confirm });
};

/**
 * A command that settles a blocker. What it leaves to approve must then be on the screen for the usual pause.
 * @param {(form: HTMLElement) => void} settle
 */
const settling = (settle) => () => {
  if (!current) return;
  settle(current.form);
  current.arming.restart();
  one(".ask-body", current.form).focus();
};

define({
  approve,
  deny: (event) => deny(event),
  "deny-session": (event) => deny(event, true),
  async revoke() {
    const id = current?.form.dataset.id;
    if (!id || !confirm("Revoke this ask? Its end user can then no longer approve it.")) return;
    await call(`/inbox/asks/${id}/revoke`, { body: "" }).then(
      () => refresh(),
      (error) => toast(describe(error)),
    );
  },
  send(event) {
    if (!current) return;
    const { form } = current;
    const isInReason = !!around(event, "[name=reason]");
    const { isDenial, reason } = draftOf(form.dataset.id);
    const isAmbiguous = !isDenial && (isInReason || reason?.trim()) && !form.querySelector(".question");
    if (around(event, "[data-do=deny-session]")) deny(event, true);
    else if (around(event, "[data-do=deny]") || (isInReason && isDenial)) deny(event);
    else if (!isAmbiguous) approve(event);
    else showFault(form, "This reason could go with either answer. Choose one with its button.");
  },
  edit(event) {
    const form = answerable("edit", event);
    if (form) openEditor(form, (edit) => send(form, approval(form), edit));
  },
  session: allow("session"),
  always: allow("always"),
  seen: settling((form) => {
    revise(form, { digest: form.dataset.digest });
    for (const body of all(".ask-body", form)) body.scrollTop = 0;
  }),
  "discard-edit": settling(discardEdit),
  "discard-reason": settling((form) => {
    revise(form, { reason: "", isDenial: false });
    restoreDraft(form);
  }),
});
