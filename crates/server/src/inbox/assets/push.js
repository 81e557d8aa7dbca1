// The switch that subscribes this browser to Web Push.
import { all, define, write } from "./dom.js";
import { currentPath, storageKey, withPrefix } from "./prefix.js";
import { credentials } from "./proof.js";
import { call, Refusal } from "./server.js";

/** This browser's device, as JSON with its `id` and its `endpoint`. */
const DEVICE = storageKey("device");
/** Set once the person has used the switch or declined the offer. */
const OFFERED = storageKey("push-offered");
const REMOVAL_TIMEOUT_MS = 5000;
const SYSTEMS = { Android: /Android/, iOS: /iPhone|iPad/, Windows: /Windows/, macOS: /Mac/, Linux: /Linux/ };
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox/, Chrome: /Chrome/, Safari: /Safari/ };

let isBusy = false;

/** @returns {{ id?: string, endpoint?: string }} */
const stored = () => JSON.parse(localStorage.getItem(DEVICE) ?? "{}");

/** @returns {Promise<{ push_key: string, is_muted: boolean, devices: { id: string, error: string | null }[] }>} */
const loadSettings = async () => JSON.parse(await call("/inbox/devices"));

async function subscription() {
  const found = await navigator.serviceWorker?.getRegistration();
  // The worker of another application on this origin may cover the inbox's path too.
  const isOwn = found?.scope === location.origin + withPrefix("/");
  return isOwn ? found.pushManager?.getSubscription() : undefined;
}

/** Why this browser cannot subscribe. It is empty if it can. */
function obstacle() {
  if (!isSecureContext) return "Browsers allow notifications only over HTTPS, and this page uses plain HTTP.";
  // Only Apple's browsers have `standalone`.
  if (!("PushManager" in window) && "standalone" in navigator && !navigator.standalone) {
    return "On an iPhone or iPad, tap Share and Add to Home Screen. Then open askd from there, and turn this on.";
  }
  if (!("PushManager" in window && "serviceWorker" in navigator && "Notification" in window)) {
    return "This browser, or its private mode, does not support push notifications.";
  }
  return Notification.permission === "denied"
    ? "Notifications are blocked for this site. Allow them in the browser's site settings."
    : "";
}

/** @param {string} [hint] */
function show(hint = "") {
  const [isOn, text] = [!!stored().id, obstacle() || hint];
  for (const button of all("[data-do=push]")) button.setAttribute("aria-pressed", String(isOn));
  for (const element of all(".push-hint")) {
    write(element, text);
    element.hidden = !text;
  }
  for (const offer of all("#push-offer")) offer.hidden = isOn || !!localStorage.getItem(OFFERED);
}

function label() {
  const find = (/** @type {Record<string, RegExp>} */ names) =>
    Object.keys(names).find((name) => names[name]?.test(navigator.userAgent));
  return [find(BROWSERS) ?? "A browser", find(SYSTEMS)].filter(Boolean).join(" on ");
}

async function subscribe() {
  // Safari asks only if this is the first thing that a tap leads to.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Refusal(0, "The browser was not given permission to show notifications.");
  }
  const { push_key: applicationServerKey } = await loadSettings();
  await navigator.serviceWorker.register(withPrefix("/service-worker.js"));
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier subscription may be for another key, or still be known as another person's device.
  await (await pushManager.getSubscription())?.unsubscribe();
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const { endpoint, keys } = made.toJSON();
  const { id } = JSON.parse(
    await call("/inbox/devices", { body: JSON.stringify({ endpoint, keys, label: label() }) }),
  );
  localStorage.setItem(DEVICE, JSON.stringify({ id, endpoint }));
}

/**
 * Ends the subscription and removes the device. Either is enough to stop the messages, so it never fails.
 * @param {Record<string, string>} headers
 */
export async function unsubscribe(headers) {
  const { id } = stored();
  if (!id) return;
  localStorage.removeItem(DEVICE);
  const signal = AbortSignal.timeout(REMOVAL_TIMEOUT_MS);
  const both = Promise.allSettled([
    fetch(withPrefix(`/devices/${id}/remove`), {
      method: "POST",
      headers,
      signal,
      redirect: "manual",
      keepalive: true,
    }),
    subscription().then((found) => found?.unsubscribe()),
  ]);
  await Promise.race([both, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
}

/**
 * Finds out whether push messages reach this browser, and shows that. It turns the switch off if the device has been
 * removed or is someone else's, or if the browser has ended the subscription.
 */
export async function checkPush() {
  const { id, endpoint } = stored();
  const settings = id && (await loadSettings().catch(() => undefined));
  if (!settings || stored().id !== id) return false;
  const device = settings.devices.find((device) => device.id === id);
  if (!device || (await subscription())?.endpoint !== endpoint) {
    await unsubscribe(credentials());
    show();
    return false;
  }
  const failure = device.error ? `Messages to this device are failing: ${device.error}` : "";
  const hint = settings.is_muted ? "You have switched push notifications off in your profile." : failure;
  show(hint);
  return !hint;
}

async function toggle() {
  if (isBusy || (obstacle() && !stored().id)) return show();
  isBusy = true;
  try {
    await (stored().id ? unsubscribe(credentials()) : subscribe());
    localStorage.setItem(OFFERED, "yes");
    show();
    // That page lists the devices.
    if (currentPath() === "/me") location.reload();
    else await checkPush();
  } catch (error) {
    show(
      error instanceof Refusal ? error.message : "The browser could not reach its push service. Try again.",
    );
  } finally {
    isBusy = false;
  }
}

/** Brings the switches up to date, including those in content that has just been added. */
export function showPush() {
  show();
  checkPush();
}

export function startPush() {
  define({
    push: toggle,
    "decline-push"() {
      localStorage.setItem(OFFERED, "yes");
      show();
    },
  });
  addEventListener("storage", ({ key }) => key === DEVICE && show());
  showPush();
}
