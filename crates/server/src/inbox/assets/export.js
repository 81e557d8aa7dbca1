// Saves an export. A link cannot carry the proof, so the script fetches the file and then hands it to the browser.
import { around, toast } from "./dom.js";
import { withPrefix } from "./prefix.js";
import { credentials } from "./proof.js";

/** How long the browser has to start saving the file. */
const KEEP_MS = 60_000;

/** @param {Event} event */
export async function saveExport(event) {
  const button = around(event, "button");
  if (!button || button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  toast("Exporting…");
  try {
    const response = await fetch(withPrefix(button.dataset.url ?? ""), {
      headers: credentials(),
      redirect: "error",
    });
    if (!response.ok) throw new Error(`askd answered ${response.status}.`);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: button.dataset.file }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
    toast("Exported.");
  } catch {
    toast("The export failed, and nothing was saved. Try again.");
  } finally {
    button.ariaDisabled = null;
  }
}
