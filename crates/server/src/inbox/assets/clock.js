// Countdowns, by the database's clock, and times in the reader's zone.
import { all, write } from "./dom.js";
import { onLive } from "./live.js";

const SOON_SECONDS = 60;
const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @type {number | undefined} */
let offset;

/** @param {number} seconds */
function length(seconds) {
  const [minutes, hours, days] = [seconds / 60, seconds / 3600, seconds / 86_400];
  if (days >= 1) return `${Math.floor(days)}d${hours % 24 >= 1 ? ` ${Math.floor(hours % 24)}h` : ""}`;
  if (hours >= 1) return `${Math.floor(hours)}h${minutes % 60 >= 1 ? ` ${Math.floor(minutes % 60)}m` : ""}`;
  if (minutes >= 5) return `${Math.floor(minutes)}m`;
  return `${minutes >= 1 ? `${Math.floor(minutes)}m ` : ""}${Math.floor(seconds % 60)}s`;
}

/** @param {ParentNode} root */
function countDown(root) {
  if (offset === undefined) return;
  const now = offset + performance.now();
  for (const countdown of all("[data-deadline]", root)) {
    const seconds = Math.max(0, (Number(countdown.dataset.deadline) - now) / 1000);
    write(countdown, length(seconds));
    countdown.classList.toggle("soon", seconds < SOON_SECONDS);
  }
}

/**
 * Brings the times in markup from the server up to date.
 * @param {ParentNode} root
 */
export function showTimes(root) {
  for (const time of all("time[datetime]", root)) {
    write(time, local.format(new Date(time.getAttribute("datetime") ?? "")));
  }
  countDown(root);
}

export function startClock() {
  onLive(({ now }) => {
    if (now !== null) offset = now - performance.now();
  });
  setInterval(() => document.hidden || countDown(document), 1000);
  showTimes(document);
}
