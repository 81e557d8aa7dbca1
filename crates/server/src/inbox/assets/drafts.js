// What a person has written on an ask and not sent. It survives a reload of this tab, and is erased by signing out.
import { toast } from "./dom.js";
import { storageKey } from "./prefix.js";

/**
 * @typedef {object} Draft
 * @property {string} [digest] That of the action that the person last read.
 * @property {string} [reason]
 * @property {boolean} [isDenial] Whether a denial has been begun, with or without a reason.
 * @property {[string, string][]} [choices] Answers to questions, or a plan's mode, as form entries.
 * @property {Edit} [edit]
 */

/**
 * @typedef {object} Edit
 * @property {string} [digest] That of the action that it started from.
 * @property {string} text The arguments as JSON, which may be unfinished.
 * @property {string[]} [values] Of the editor's fields, unless it is edited as JSON.
 */

const DRAFTS = storageKey("drafts");
/** In local storage, so that every tab sees it. It changes with each sign-out. */
const SIGN_OUT = storageKey("sign-out");
const MAX_DRAFTS = 50;

const currentOwner = () => `${document.body.dataset.viewer} ${localStorage.getItem(SIGN_OUT)}`;
let owner = currentOwner();
/** By ask id, least recently changed first. @type {Map<string | undefined, Draft>} */
let drafts = new Map();

function load() {
  const stored = JSON.parse(sessionStorage.getItem(DRAFTS) ?? "{}");
  owner = currentOwner();
  drafts = new Map(stored.owner === owner ? stored.drafts : []);
  if (drafts.size === 0) sessionStorage.removeItem(DRAFTS);
}

function save() {
  drafts = new Map([...drafts].slice(-MAX_DRAFTS));
  try {
    sessionStorage.setItem(DRAFTS, JSON.stringify({ owner, drafts: [...drafts] }));
  } catch {
    toast("This is too large for the browser to store. A reload would lose it.");
  }
}

/**
 * @param {string | undefined} id
 * @returns {Draft}
 */
export const draftOf = (id) => drafts.get(id) ?? {};

/**
 * @param {{ id?: string, digest?: string }} ask As it is shown.
 * @param {Draft} change
 */
export function updateDraft({ id, digest }, change) {
  const draft = { ...draftOf(id), digest: draftOf(id).digest ?? digest, ...change };
  drafts.delete(id);
  drafts.set(id, draft);
  save();
}

/** @param {string | undefined} id */
export function deleteDraft(id) {
  if (drafts.delete(id)) save();
}

/** Erases the drafts of all this browser's tabs. */
export function eraseDrafts() {
  localStorage.setItem(SIGN_OUT, String(Math.random()));
  load();
}

addEventListener("storage", ({ key }) => key === SIGN_OUT && load());
load();
