// Shows push messages, and opens the page that one is about. It caches nothing, and handles no fetches.

/**
 * The parts of a service worker's scope that are used here. TypeScript's own types for it clash with those for a page.
 * @typedef {{ waitUntil(work: Promise<unknown>): void }} WorkerEvent
 * @typedef {{ url: string, focus(): Promise<unknown> }} Client
 * @typedef {{ json(): { title: string, body: string, url: string } }} Message
 * @typedef {object} Scope
 * @property {ServiceWorkerRegistration} registration
 * @property {{ matchAll(options: object): Promise<Client[]>, openWindow(url: string): Promise<unknown> }} clients
 * @property {() => void} skipWaiting
 * @property {() => void} oninstall
 * @property {(event: WorkerEvent & { data: Message }) => void} onpush
 * @property {(event: WorkerEvent & { notification: Notification }) => void} onnotificationclick
 */
const scope = /** @type {Scope} */ (/** @type {unknown} */ (self));

/**
 * A message's title, body and address. An address outside the inbox becomes the inbox's.
 * @param {Message} data It is null, or not JSON, if the message is not one of askd's.
 */
function read(data) {
  const home = scope.registration.scope;
  try {
    const { title, body, url } = data.json();
    const { href } = new URL(url);
    return { title, body, url: href.startsWith(home) ? href : home };
  } catch {
    // A browser ends the subscription of a worker that shows nothing for a message.
    return { title: "An ask is waiting for you", body: "", url: home };
  }
}

/** @param {string} url */
async function open(url) {
  const windows = await scope.clients.matchAll({ type: "window", includeUncontrolled: true });
  await (windows.find((client) => client.url === url)?.focus() ?? scope.clients.openWindow(url));
}

scope.oninstall = () => scope.skipWaiting();

scope.onpush = (event) => {
  const { title, body, url } = read(event.data);
  // With the address as its tag, a reminder replaces the first notification of its ask.
  const options = { body, data: url, tag: url, renotify: true, icon: "assets/latest/icon-192.png" };
  event.waitUntil(scope.registration.showNotification(title, options));
};

scope.onnotificationclick = (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
};
