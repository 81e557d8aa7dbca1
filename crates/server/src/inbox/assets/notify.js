// Desktop notifications, for those who turn them on.
import { define, one } from "./dom.js";
import { onLive } from "./live.js";
import { explain, fragment } from "./server.js";

const WANTED = "askd.notify";
/** The tab that was used last speaks for all. It keeps quiet while the person is in it. */
const SPEAKER = "askd.speaker";
const tab = String(Math.random());

/** On Android only a service worker may show one. */
const isPossible = isSecureContext && "Notification" in window && !navigator.userAgent.includes("Android");
const isOn = () => isPossible && Notification.permission === "granted" && !!localStorage.getItem(WANTED);

function showSwitch() {
  one("#notify").setAttribute("aria-pressed", String(isOn()));
}

async function toggle() {
  const hint = one("#notify-hint");
  if (isOn()) localStorage.removeItem(WANTED);
  else if (isPossible && (await Notification.requestPermission()) === "granted")
    localStorage.setItem(WANTED, "on");
  else {
    hint.hidden = false;
    hint.textContent = isSecureContext
      ? "This browser does not allow them here. See its site settings."
      : "A browser allows them only over HTTPS, or on localhost.";
  }
  showSwitch();
}

/**
 * Whether an ask is only for other people to answer. If that cannot be found out, it is not.
 * @param {string} id
 */
async function isForOthers(id) {
  const row = await fragment(`/inbox/asks/${id}/row`).catch(explain);
  return typeof row !== "string" && row.matches(".for-others");
}

export function startNotifying() {
  define({ notify: toggle });
  showSwitch();
  addEventListener("storage", showSwitch);
  const speak = () => localStorage.setItem(SPEAKER, tab);
  if (document.hasFocus()) speak();
  addEventListener("focus", speak);
  addEventListener(
    "pagehide",
    () => localStorage.getItem(SPEAKER) === tab && localStorage.removeItem(SPEAKER),
  );

  /** @type {string | null | undefined} */
  let last;
  onLive(async ({ arrival, pending }) => {
    const isNew = last !== undefined && arrival?.id !== last;
    last = arrival?.id ?? null;
    if (!arrival || !isNew || !pending.has(arrival.id) || !isOn()) return;
    if (document.hasFocus() || (localStorage.getItem(SPEAKER) ?? tab) !== tab) return;
    if (!arrival.isForAll && (await isForOthers(arrival.id))) return;
    // None of the agent's text, since a locked screen may show it. One tag, so that a burst is one notification.
    const options = { body: `${pending.size} pending`, tag: "askd", renotify: true };
    new Notification(`${arrival.agent} is waiting for an answer`, options).onclick = () => {
      focus();
      if (location.pathname !== "/") location.assign(`/asks/${arrival.id}`);
    };
  });
}
