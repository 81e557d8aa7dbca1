// The pending page: which ask is open beside the list, and moving from one to the next.
import "./answering.js";
import { closeAsk, pane, showAsk, current as shown } from "./ask.js";
import "./batch.js";
import { all, around, define, isTyping, one, toast } from "./dom.js";
import { textOf } from "./form.js";
import {
  changed,
  countOthers,
  end,
  isEmpty,
  isFiltered,
  isOwn,
  leaveToOthers,
  list,
  neighbour,
  pendingRows,
  rowOf,
  sweep,
  tidy,
} from "./list.js";
import { live, onLive } from "./live.js";
import { withPrefix } from "./prefix.js";
import { closeSheet } from "./sheet.js";

/**
 * An ask waits longer before it can be answered if nobody was expecting it, if its button has come up under the
 * pointer or the finger that answered the last one, or if the key that would approve it has just denied another.
 */
const LONG_PAUSE_MS = 1500;

const inbox = one("#inbox");
/** On a phone the list and the ask take turns. The stylesheets have the same query. */
const narrow = matchMedia("(max-width: 820px), (max-width: 960px) and (max-height: 500px)");
const { viewer } = document.body.dataset;

/** The ask that is open. @type {string | undefined} */
let openId;
/** Its row. After a reload there may be none, or none yet. @type {HTMLElement | undefined} */
let current;
/** The person has answered the last ask, so the next to come may take its place. */
let isDone = false;
let wasPointerLast = false;

/** @returns {string | undefined} The ask that was open at this entry of the browser's history. */
const remembered = () => (history.state?.viewer === viewer ? history.state.ask : undefined);

/** Records the open ask, for a reload or Back. On a phone it gets an entry of its own, so that Back is the list. */
function remember() {
  const state = { ...history.state, viewer, ask: isDone ? undefined : openId };
  try {
    if (narrow.matches && state.ask && !state.isPushed) history.pushState({ ...state, isPushed: true }, "");
    else history.replaceState(state, "");
  } catch {
    // A held key can exceed a browser's limit on how often the history changes.
    setTimeout(remember, 1000);
  }
}

function markRow() {
  current?.classList.remove("current");
  current?.querySelector("a")?.removeAttribute("aria-current");
  current = rowOf(openId);
  current?.classList.add("current");
  current?.querySelector("a")?.setAttribute("aria-current", "true");
}

/**
 * @param {string | undefined} id
 * @param {number} [pause]
 */
function select(id, pause) {
  openId = id;
  isDone = false;
  markRow();
  remember();
  inbox.classList.toggle("reading", !!id);
  if (!id) return closeAsk();
  one("#welcome").hidden = true;
  showAsk(id, pause);
}

/**
 * @param {HTMLElement | undefined} row
 * @param {number} [pause]
 */
function moveTo(row, pause) {
  if (!row) return;
  select(row.dataset.id, pause);
  tidy(true);
  row.scrollIntoView({ block: "nearest" });
}

/** @param {string} decision */
const pauseAfter = (decision) => (wasPointerLast || decision === "deny" ? LONG_PAUSE_MS : undefined);

/** @param {string} decision The one that was just given. */
function moveOn(decision) {
  const next = neighbour(current, 1, isOwn) ?? neighbour(current, -1, isOwn);
  moveTo(next, pauseAfter(decision));
  isDone = !next;
  if (isDone) remember();
}

/** The ask to open unasked. One that is for others is better than an empty pane, but replaces nothing. */
function firstToOpen() {
  const rows = pendingRows();
  return (rows.find(isOwn) ?? (openId ? undefined : rows[0]))?.dataset.id;
}

addEventListener("pointerdown", () => (wasPointerLast = true), true);
addEventListener("keydown", () => (wasPointerLast = false), true);

list.addEventListener("changed", () => {
  if (!current) markRow();
  else if (!current.isConnected) select(undefined);
  const isFree =
    (!openId || isDone) && !narrow.matches && !isTyping() && !document.querySelector("dialog[open]");
  const first = isFree && firstToOpen();
  if (first) select(first, LONG_PAUSE_MS);
  const isQuiet = !!live?.snapshot && countOthers() === 0 && isEmpty() && !isFiltered;
  one("#welcome").hidden = !!openId || !isQuiet;
});

list.addEventListener("click", (event) => {
  const row = around(event, "a")?.parentElement;
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  select(row.dataset.id);
});

list.addEventListener("answered", (event) => {
  const { decision } = /** @type {CustomEvent} */ (event).detail;
  if (current?.matches(".ended, .for-others")) moveOn(decision);
  else shown?.arming.restart(pauseAfter(decision));
});

pane.addEventListener("answered", (event) => {
  const { id, decision, isCounted } = /** @type {CustomEvent} */ (event).detail;
  const [row, done] = [rowOf(id), decision === "approve" ? "Approved" : "Denied"];
  if (!row) return id === openId && moveOn(decision);
  if (isCounted) leaveToOthers(row);
  else if (!row.matches(".ended")) end(row, done);
  const names = all(".row-names > *", row).map((name) => name.textContent);
  toast(`${isCounted ? "Recorded, and still waiting for others" : done}: ${names.join(" · ")}`);
  if (row === current) moveOn(decision);
  changed();
});

one("#search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  one("#search").blur();
  moveTo(pendingRows()[0]);
});

one("#filter form").addEventListener("submit", () => {
  const query = new URLSearchParams(location.search);
  const typed = (/** @type {string} */ name) => textOf(one("#filter"), `[name=${name}]`).trim();
  const [key, ...value] = typed("binding").split("=");
  for (const name of ["agent", "action"].filter(typed)) query.set(name, typed(name));
  if (key) query.set(`binding.${key.trim()}`, value.join("=").trim());
  location.assign(withPrefix(`/?${query}`));
});

addEventListener("popstate", () => {
  closeSheet();
  // A link within the page, such as "Skip to the content", makes an entry with no state.
  if (remembered() !== openId && (remembered() || narrow.matches)) select(remembered());
  else remember();
});

// An ask that could not be loaded is tried again once the connection is back.
onLive(({ link }) => {
  if (link === "live" && current && !pane.inert && !pane.querySelector("form")) select(openId);
});

define({
  next: () => moveTo(neighbour(current, 1)),
  previous: () => moveTo(neighbour(current, -1)),
  back: () => (history.state?.isPushed ? history.back() : select(undefined)),
  sweep,
  search: () => one("#search").focus(),
  filter() {
    one("#filter").setAttribute("open", "");
    one("#filter input").focus();
  },
});

select(remembered() ?? (narrow.matches ? undefined : firstToOpen()));
current?.scrollIntoView({ block: "nearest" });
changed();
