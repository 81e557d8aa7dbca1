// The secret that each request needs besides the cookie. A browser sends its cookies to every port of a host, but lets
// only this origin read this origin's storage.
import { storageKey } from "./prefix.js";

/** loader.js, which cannot import, reads it too. */
export const PROOF = storageKey("proof");
/** Each session has a proof of its own, so the cookie of an earlier one is of no use even in this browser. */
const NEXT_PROOF = storageKey("next-proof");

/** @type {Record<string, string> | undefined} */
let workerCredentials;

/** The proof to sign in with. It is stored because single sign-on leaves the page and comes back. */
export function nextProof() {
  let known = localStorage.getItem(NEXT_PROOF);
  if (known === null) {
    const bytes = [...crypto.getRandomValues(new Uint8Array(32))];
    known = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
    localStorage.setItem(NEXT_PROOF, known);
  }
  return known;
}

/** @param {string} proof The one that a session has just begun with. */
export function keepProof(proof) {
  localStorage.removeItem(NEXT_PROOF);
  localStorage.setItem(PROOF, proof);
}

/** The headers of a request. The viewer keeps a tab from acting for someone who has signed in since it was opened. */
export const credentials = () =>
  workerCredentials ?? {
    "askd-proof": localStorage.getItem(PROOF) ?? "none",
    "askd-viewer": document.body.dataset.viewer ?? "",
  };

/**
 * A worker has no local storage, so it uses what a tab sends it. Returns whether the proof has changed.
 * @param {Record<string, string>} headers
 */
export function setWorkerCredentials(headers) {
  const isNew = workerCredentials?.["askd-proof"] !== headers["askd-proof"];
  workerCredentials = headers;
  return isNew;
}
