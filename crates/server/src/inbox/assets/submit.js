// Sends a page's form with its proof. Since that is no navigation, neither a reload nor Back sends it again.
import { all, one, toast } from "./dom.js";
import { withPrefix } from "./prefix.js";
import { credentials, PROOF } from "./proof.js";
import { unsubscribe } from "./push.js";

const TIMEOUT_MS = 30_000;

/**
 * Posts a form's fields. The form is inert from then on.
 * @param {HTMLFormElement} form
 * @param {FormData} fields
 * @param {Record<string, string>} headers
 */
export function send(form, fields, headers) {
  const body = new URLSearchParams([...fields].map(([name, value]) => [name, String(value)]));
  form.inert = true;
  return fetch(form.action, { method: "POST", headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

/**
 * Shows the page that a form was answered with, in place of this one's content.
 * @param {Response} response
 */
export async function showReply(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // This parser has scripts off, so it makes elements of what is meant for a browser without them.
  for (const unused of all("noscript", page)) unused.remove();
  one("#main").replaceChildren(...one("#main", page).childNodes);
  scrollTo(0, 0);
  (all("#main :is([aria-invalid=true], [autofocus])")[0] ?? all("#main :is(input, button, a)")[0])?.focus();
}

/**
 * @param {HTMLFormElement} form
 * @param {() => void} shown Runs if the reply has taken the place of this page's content.
 */
export async function submit(form, shown) {
  if (form.inert) return;
  try {
    const response = await send(form, new FormData(form), credentials());
    if (response.redirected) return location.assign(response.url);
    await showReply(response);
    shown();
  } catch {
    form.inert = false;
    toast("askd did not confirm that. Reload to see whether it was done.");
  }
}

/** Without its proof this browser is signed out, even if askd cannot be told. */
export async function signOut() {
  const [headers, signal] = [credentials(), AbortSignal.timeout(TIMEOUT_MS)];
  localStorage.removeItem(PROOF);
  await unsubscribe(headers);
  await fetch(withPrefix("/logout"), { method: "POST", headers, signal, keepalive: true }).catch(() => {});
  location.assign(withPrefix("/login"));
}
