// Notifications from an open tab, for those who turn them on. They need no push service.
import { define, one } from "./dom.js";
import { onLive } from "./live.js";
import { currentPath, storageKey, withPrefix } from "./prefix.js";
import { checkPush } from "./push.js";

const WANTED = storageKey("notify");
/** The tab that was used last speaks for all. It keeps quiet while the person is in it. */
const SPEAKER = storageKey("speaker");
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

export function startNotifying() {
  if (!document.querySelector("#notify")) return;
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

  /** @type {number | null | undefined} */
  let last;
  onLive(async ({ arrival, mine }) => {
    const isNew = last !== undefined && (arrival?.place ?? null) !== last;
    last = arrival?.place ?? null;
    if (!arrival || !isNew || !mine.has(arrival.id) || !isOn()) return;
    if (document.hasFocus() || (localStorage.getItem(SPEAKER) ?? tab) !== tab) return;
    // A browser that gets push messages is told of this ask by one.
    if (await checkPush()) return;
    // None of the agent's text, since a locked screen may show it. One tag, so that a burst is one notification.
    const options = { body: `${mine.size} pending`, tag: storageKey("pending"), renotify: true };
    new Notification(`${arrival.agent} is waiting for an answer`, options).onclick = () => {
      focus();
      if (currentPath() !== "/") location.assign(withPrefix(`/asks/${arrival.id}`));
    };
  });
}
