// This tab's view of the stream.
import { credentials } from "./proof.js";
import { Stream } from "./stream.js";

/** @typedef {import("./stream.js").Live} Live */

/** Three times what the worker lets pass between replies. */
const SILENCE_MS = 15_000;

const viewer = document.body.dataset.viewer ?? "";
/** @type {((live: Live) => void)[]} */
const listeners = [];
/** @type {Live | undefined} */
export let live;

/**
 * Calls `listener` after each change, and every few seconds besides.
 * @param {(live: Live) => void} listener
 */
export function onLive(listener) {
  listeners.push(listener);
}

/**
 * Whether the stream has got as far as this ask, and no longer has it pending.
 * @param {DOMStringMap} ask
 */
export function hasEnded({ id = "", seq }) {
  return !!live?.snapshot && Number(seq) <= live.head && !live.pending.has(id);
}

/** The votes for which each element was last fetched again. @type {WeakMap<HTMLElement, string>} */
const fetchedFor = new WeakMap();

/**
 * Calls `update` if the stream has told of other votes than `shown` shows. The stream may be the one that is behind,
 * so that happens once for each change, unless `update` says that it failed.
 * @param {HTMLElement} shown
 * @param {() => Promise<boolean>} update
 */
export async function followVotes(shown, update) {
  const { id = "" } = shown.dataset;
  const mark = live?.votes.get(id) ?? "";
  if (!live?.pending.has(id) || mark === shown.dataset.votes || mark === fetchedFor.get(shown)) return;
  fetchedFor.set(shown, mark);
  if (!(await update())) fetchedFor.delete(shown);
}

/** @param {Live} now */
function publish(now) {
  live = now;
  for (const listener of listeners) listener(now);
}

function share() {
  const worker = new SharedWorker(new URL("worker.js", import.meta.url), { type: "module", name: viewer });
  const listening = new AbortController();
  /** @type {number | undefined} */
  let timer;
  /** @param {() => void} next */
  const giveUp = (next) => {
    clearTimeout(timer);
    listening.abort();
    worker.port.close();
    next();
  };
  /** @param {number} known */
  const ask = (known) => {
    worker.port.postMessage({ known, credentials: credentials() });
    clearTimeout(timer);
    // The browser may have ended the worker to save memory.
    timer = setTimeout(() => {
      if (live && !document.hidden) publish({ ...live, link: "lost", now: null });
      giveUp(share);
    }, SILENCE_MS);
  };
  worker.port.onmessage = ({ data }) => {
    ask(data.version);
    publish(data.live);
  };
  worker.onerror = () => giveUp(goAlone);
  const { signal } = listening;
  document.addEventListener("visibilitychange", () => ask(0), { signal });
  addEventListener("online", () => ask(0), { signal });
  ask(0);
}

/** Without shared workers, a tab has a stream of its own, but only while it is in view. */
function goAlone() {
  let isGathering = false;
  const stream = new Stream(() => {
    if (isGathering) return;
    isGathering = true;
    setTimeout(() => {
      isGathering = false;
      publish(stream.live);
    }, 50);
  });
  const follow = () => (document.hidden ? stream.stop() : stream.wake());
  document.addEventListener("visibilitychange", follow);
  addEventListener("online", follow);
  follow();
}

export function goLive() {
  try {
    share();
  } catch {
    goAlone();
  }
}
