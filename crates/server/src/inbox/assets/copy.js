// The buttons that copy a text.
import { around, one, toast } from "./dom.js";

document.addEventListener("click", async (event) => {
  const selector = around(event, "[data-copy]")?.dataset.copy;
  if (!selector) return;
  try {
    await navigator.clipboard.writeText(one(selector).textContent);
    toast("Copied.");
  } catch {
    // There is no clipboard outside a secure context.
    getSelection()?.selectAllChildren(one(selector));
    toast("Selected. Copy it with your keyboard or menu.");
  }
});
