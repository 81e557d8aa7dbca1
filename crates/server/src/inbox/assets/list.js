// The rows of the pending list. New ones go at the end, and one that has ended keeps its place until it can go
// without moving another under the pointer or the selection.
import { showTimes } from "./clock.js";
import { all, one, write } from "./dom.js";
import { followVotes, hasEnded, live, onLive } from "./live.js";
import { explain, fragment } from "./server.js";

/** No more are fetched until some of these have gone. */
const MAX_ROWS = 2000;
/** How long the row of an ask that has ended stays, at least. */
const LINGER_MS = 4000;

/** Dispatches `changed` when rows have come, ended or gone. */
export const list = one("#rows");
export const isFiltered = all(".list-tools .chip").length > 0;
/** The list has only the asks that are, or were, the person's to answer. */
const isMineOnly = "mine" in list.dataset;
const scroller = one("#list-body");
/** @type {HTMLInputElement} */
const search = one("#search");

/** @type {Map<string | undefined, HTMLElement>} */
const rows = new Map(all(".row", list).map((row) => [row.dataset.id, row]));
/** When each row ended. @type {Map<HTMLElement, number>} */
const ended = new Map();
/** Asks come in the order of the log, and every one up to here has been fetched. */
let cursor = Number(list.dataset.next ?? [...rows.values()].at(-1)?.dataset.seq ?? 0);
let hasMore = "next" in list.dataset;
let isFetching = false;
let snapshot = 0;
/** The person's asks whose rows have been fetched one by one. @type {Set<string>} */
const fetchedAlone = new Set();

/** @param {string | undefined} id */
export const rowOf = (id) => rows.get(id);

/** The rows that are pending and match the search, oldest first. */
export const pendingRows = () => [...rows.values()].filter((row) => !row.hidden && !ended.has(row));

/**
 * Whether it is waiting for this person, who may approve it and has not.
 * @param {HTMLElement} row
 */
export const isOwn = (row) => !row.matches(".for-others");

export const isEmpty = () => rows.size === ended.size && !hasMore;

/** How many of the pending asks are not this person's to answer. */
export const countOthers = () => (live ? live.pending.size - live.mine.size : 0);

/**
 * The nearest pending row after `from`, or with `step` -1 before it.
 * @param {HTMLElement | undefined} from
 * @param {1 | -1} step
 * @param {(row: HTMLElement) => boolean} [isWanted]
 */
export function neighbour(from, step, isWanted = () => true) {
  const inOrder = step === 1 ? [...rows.values()] : [...rows.values()].reverse();
  const beyond = inOrder.slice(from ? inOrder.indexOf(from) + 1 : 0);
  return beyond.find((row) => !row.hidden && !ended.has(row) && isWanted(row));
}

/**
 * A selection is of an action that the person can see, so it ends when the row is hidden or its action changes.
 * @param {HTMLElement} row
 */
function deselect(row) {
  const box = row.querySelector("input");
  if (box) box.checked = false;
}

/** One row is fetched at a time, so that many votes at once hold up no answer. */
let updates = Promise.resolve(true);

/**
 * Brings a row's votes and summary up to date, in its place. False if that failed.
 * @param {HTMLElement} row
 * @param {boolean} [isApproved] It has ended, and its approval may have been of an edit.
 */
async function update(row, isApproved = false) {
  if (ended.has(row) && !isApproved) return true;
  const fresh = await fragment(`/inbox/asks/${row.dataset.id}/row`).catch(explain);
  if (typeof fresh === "string") return false;
  if (fresh.dataset.digest !== row.dataset.digest) deselect(row);
  for (const part of [".row-what", ".row-foot"]) one(part, row).replaceWith(one(part, fresh));
  for (const name of ["digest", "votes", "search"]) row.dataset[name] = fresh.dataset[name] ?? "";
  row.classList.toggle("for-others", !isOwn(fresh));
  changed();
  return true;
}

/**
 * Marks a row whose ask has this person's approval, and waits for others'.
 * @param {HTMLElement} row
 */
export function leaveToOthers(row) {
  row.classList.add("for-others");
  deselect(row);
}

/**
 * @param {HTMLElement} row
 * @param {string} how
 */
export function end(row, how) {
  if (!ended.has(row)) ended.set(row, performance.now());
  row.classList.add("ended");
  const label = one(".countdown", row);
  delete label.dataset.deadline;
  label.title = "";
  write(label, how);
  const box = row.querySelector("input");
  if (box) Object.assign(box, { checked: false, disabled: true });
}

/** @param {HTMLElement} row */
function match(row) {
  const words = search.value.toLowerCase().match(/\S+/g) ?? [];
  row.hidden = !words.every((word) => row.dataset.search?.includes(word));
  if (row.hidden) deselect(row);
}

function note() {
  if (rows.size >= MAX_ROWS && (isBehind() || passedOver()))
    return "More are waiting. Answer some of these, or filter.";
  if (isEmpty() && isFiltered) return "No pending ask matches this filter.";
  if (isEmpty()) return countOthers() > 0 ? "Nothing is waiting for you." : "All caught up.";
  return search.value && pendingRows().length === 0 ? "No pending ask matches this search." : "";
}

export function changed() {
  write(one("#list-note"), note());
  const others = countOthers();
  for (const label of all("#others")) write(label, others > 0 ? ` · ${others} for others` : "");
  one("#sweep").hidden = ended.size === 0;
  list.dispatchEvent(new Event("changed"));
}

const isBehind = () => hasMore || (live?.newest ?? 0) > cursor;

/** @param {HTMLElement} row */
function append(row) {
  if (rows.has(row.dataset.id) || hasEnded(row.dataset)) return;
  showTimes(row);
  match(row);
  rows.set(row.dataset.id, row);
  list.append(row);
}

async function fetchPage() {
  const [query, known, from] = [new URLSearchParams(location.search), live?.newest ?? 0, snapshot];
  query.set("cursor", String(cursor));
  const page = await fragment(`/inbox/rows?${query}`);
  const fetched = all(".row", page);
  for (const row of fetched) append(row);
  if (from === snapshot || from === 0) {
    hasMore = "next" in page.dataset;
    cursor = Number(page.dataset.next ?? Math.max(cursor, known, Number(fetched.at(-1)?.dataset.seq ?? 0)));
  }
}

/** An ask that became the person's after the list had passed it, as an escalation or an edit can cause. */
function passedOver() {
  for (const id of fetchedAlone) if (!live?.mine.has(id)) fetchedAlone.delete(id);
  return isMineOnly && live && [...live.mine].find((id) => !rows.has(id) && !fetchedAlone.has(id));
}

async function fetchMore() {
  if (isFetching) return;
  isFetching = true;
  try {
    while (rows.size < MAX_ROWS) {
      if (isBehind()) await fetchPage();
      else {
        const id = passedOver();
        if (!id) break;
        append(await fragment(`/inbox/asks/${id}/row`));
        fetchedAlone.add(id);
      }
      changed();
    }
  } catch (error) {
    // The next word from the stream tries again.
    write(one("#list-note"), `This list is incomplete. ${explain(error)}`);
  } finally {
    isFetching = false;
  }
}

/** @param {HTMLElement[]} gone */
function remove(gone) {
  if (gone.length === 0) return;
  const anchor = list.querySelector(".current");
  const top = anchor?.getBoundingClientRect().top ?? 0;
  for (const row of gone) {
    rows.delete(row.dataset.id);
    ended.delete(row);
    row.remove();
  }
  if (anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - top;
  changed();
  fetchMore();
}

/** Removes every row that has ended, because the person said so. */
export function sweep() {
  remove([...ended.keys()]);
}

/**
 * Removes the ended rows that can go without the person missing their mark.
 * @param {boolean} [isMoving] The person is moving the selection, so its place may change.
 */
export function tidy(isMoving = false) {
  const isInView = !document.hidden && scroller.offsetHeight > 0;
  // A finger gives no warning of where it is about to land.
  if (isInView && (scroller.matches(":hover") || matchMedia("(pointer: coarse)").matches)) return;
  const now = performance.now();
  const stale = [...ended].filter(
    ([row, at]) => now - at > LINGER_MS && !row.matches(".current, :focus-within"),
  );
  const current = list.querySelector(".current");
  const isBelow = (/** @type {Node} */ row) =>
    !current || !!(current.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING);
  const leavesSelection = (/** @type {Node} */ row) => isBelow(row) && (!current || scroller.scrollTop === 0);
  remove(stale.map(([row]) => row).filter((row) => !isInView || isMoving || leavesSelection(row)));
}

onLive((live) => {
  if (!live.snapshot) return;
  // The log may have gone back after a restore of the database, or the person's groups may have changed.
  if (snapshot && snapshot !== live.snapshot) cursor = 0;
  snapshot = live.snapshot;
  const over = [...rows.values()].filter((row) => hasEnded(row.dataset));
  for (const row of over) {
    const how = live.endings.get(row.dataset.id ?? "");
    if (how || !ended.has(row)) end(row, how ?? "No longer pending");
  }
  changed();
  if (live.link !== "live") return;
  fetchMore();
  for (const row of over.filter((row) => row.matches("[data-editable]"))) {
    if (!(live.endings.get(row.dataset.id ?? "") ?? "Approved").startsWith("Approved")) continue;
    // The attribute is off while the row is fetched, and stays off once it has been.
    row.removeAttribute("data-editable");
    updates = updates.then(async () => (await update(row, true)) || row.toggleAttribute("data-editable"));
  }
  for (const row of rows.values()) followVotes(row, () => (updates = updates.then(() => update(row))));
});

search.addEventListener("input", () => {
  for (const row of rows.values()) match(row);
  changed();
});
setInterval(tidy, 1000);
