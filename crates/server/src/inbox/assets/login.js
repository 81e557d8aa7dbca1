// What the sign-in pages run.
import "./copy.js";
import { one } from "./dom.js";
import { storageKey, withPrefix } from "./prefix.js";
import { keepProof, nextProof, PROOF } from "./proof.js";
import { send, showReply } from "./submit.js";

/** The page that the person was going to, and when. A one-time link, often opened in another tab, leads on to it. */
const DESTINATION = storageKey("destination");
const DESTINATION_MS = 3_600_000;

addEventListener("formdata", (event) => event.formData.set("proof", nextProof()));

/** @param {HTMLFormElement} form */
async function signIn(form) {
  const fields = new FormData(form);
  fields.set("previous_proof", localStorage.getItem(PROOF) ?? "");
  if (form.id === "link-form") {
    const { path = "/", at = 0 } = JSON.parse(localStorage.getItem(DESTINATION) ?? "{}");
    if (Date.now() - at < DESTINATION_MS) fields.set("next", path);
  }
  try {
    // Asking for a page makes the redirect end at the loader, which needs no proof.
    const response = await send(form, fields, { accept: "text/html" });
    // An accepted invitation signs in too, but first shows the new key.
    if (response.redirected || response.status === 201) {
      localStorage.removeItem(DESTINATION);
      keepProof(String(fields.get("proof")));
    }
    if (response.redirected) location.replace(response.url);
    else await showReply(response);
  } catch {
    form.inert = false;
    const textContent = "askd cannot be reached. Try again.";
    document.querySelector("[role=alert]")?.remove();
    form.before(
      Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent }),
    );
  }
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && "signsIn" in form.dataset)) return;
  event.preventDefault();
  // A double click would use a link up, and then show the refusal of the second press.
  if (!form.inert) signIn(form);
});

// The browser may keep this page in memory for Back.
addEventListener("pagehide", () => document.getElementById("secret")?.remove());

/** Moves a one-time link's token from the address into the form, where the button sends it. */
function takeToken() {
  const token = location.hash.slice(1);
  if (token === "") return;
  const input = document.getElementById("token");
  // A refusal has taken the form's place.
  if (!(input instanceof HTMLInputElement)) return location.reload();
  // No longer a password field, so that no password manager offers to keep it.
  input.type = "hidden";
  input.value = token;
  one("#token-field").hidden = true;
  history.replaceState(null, "", location.pathname);
}

if (document.getElementById("link-form")) {
  takeToken();
  // A second link, pasted into the same tab, does not load the page again.
  addEventListener("hashchange", takeToken);
}

if (document.getElementById("key-form")) {
  const path = /** @type {HTMLInputElement} */ (one("#key-form [name=next]")).value;
  if (path !== "/") localStorage.setItem(DESTINATION, JSON.stringify({ path, at: Date.now() }));
  // Once another tab has signed in, this page leads on by itself.
  addEventListener("storage", ({ key, newValue }) => key === PROOF && newValue && location.reload());
}

// The provider's answer goes on at once, and leaves no code in the history.
const answer = document.getElementById("answer");
if (answer instanceof HTMLFormElement) {
  history.replaceState(null, "", withPrefix("/login"));
  answer.requestSubmit();
}
