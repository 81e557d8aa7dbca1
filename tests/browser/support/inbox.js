// The steps that a person takes in the inbox.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { askd, eventually, open } from "./index.js";

export { plan, questions, refund, shell } from "./asks.js";

/** A new workspace with these asks pending, and its operator's inbox once that is live. */
export async function inboxWith(t, requests, { server = askd, ...options } = {}) {
  const w = await server.workspace();
  const asks = [];
  for (const request of requests) asks.push(await w.request(request));
  const page = await open(t, w.operator, { baseURL: server.url, ...options });
  await linkIs(page, "live");
  return { w, page, asks, ask: asks[0] };
}

export const linkIs = (page, link) => page.locator(`#link[data-link=${link}]`).waitFor({ state: "attached" });

export const row = (page, ask) => page.locator(`.row[data-id="${ask.id}"]`);

export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** Waits until this ask is open, and has been in view for long enough to be answered. */
export const armed = (page, ask) =>
  page.locator(`.ask[data-id="${ask.id}"] [data-do=approve][aria-disabled=false]`).waitFor();

/** Confirms the open dialog with the keyboard. */
export async function confirm(page) {
  await page.locator("#sheet[open] [data-do=confirm][aria-disabled=false]").waitFor();
  await page.keyboard.press("Control+Enter");
}

export const answered = (w, ask) =>
  eventually("an answer", async () => {
    const now = await w.read(ask.id);
    return now.answer && now;
  });

export const titleIs = (page, title) =>
  eventually(`the title ${title}`, async () => (await page.title()) === title);

/** Records the digest of each answer that a page sends, and returns a function that lists them. */
export async function sentDigests(page) {
  // In the page, since Firefox does not report the body of a request.
  await page.evaluate(() => {
    const original = fetch;
    window.digests = [];
    window.fetch = (url, options) => {
      if (String(url).endsWith("/answer")) window.digests.push(JSON.parse(options.body).digest);
      return original(url, options);
    };
  });
  return () => page.evaluate(() => window.digests);
}

/** Holds back the page's requests to `url`, and returns a function that lets them go. */
export async function holdRequests(page, url) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(url, async (route) => {
    await released;
    await route.continue();
  });
  return release;
}

export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

/** Records the body of each answer that a page sends. */
export function sentAnswers(page) {
  const sent = [];
  page.on("request", (request) => request.url().endsWith("/answer") && sent.push(request.postData()));
  return sent;
}

/** Turns notifications on, after `before`, and returns a function that lists those shown. */
export async function recordNotifications(page, before) {
  // A headless browser has no desktop to show them on, and its pages always have the focus.
  await page.evaluate(() => {
    window.shown = [];
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(title, { body }) {
        window.shown.push(`${title}: ${body}`);
      }
    };
    document.hasFocus = () => false;
  });
  await before?.();
  await page.getByLabel("Signed in as").click();
  await button(page, "Notify me from open tabs").click();
  await page.locator("#notify[aria-pressed=true]").waitFor();
  return () => page.evaluate(() => window.shown);
}

/** A TCP relay in front of a server, which counts open streams and can drop all traffic without a word. */
export async function relayTo(t, server) {
  const clients = new Set();
  const streams = new Set();
  const relay = { streams, isSilent: false, requests: [] };
  const listener = createServer((client) => {
    const upstream = connect(Number(new URL(server.url).port), "127.0.0.1");
    clients.add(client);
    client.on("data", (bytes) => {
      const line = bytes.toString("latin1").split("\r\n")[0];
      relay.requests.push(line);
      if (line.startsWith("GET /inbox/stream")) streams.add(client);
      upstream.write(bytes);
    });
    upstream.on("data", (bytes) => (relay.isSilent && streams.has(client)) || client.write(bytes));
    upstream.on("error", () => {}).on("close", () => client.end());
    client.on("error", () => {});
    client.on("close", () => {
      streams.delete(client);
      upstream.destroy();
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    listener.close();
    for (const client of clients) client.destroy();
  });
  return Object.assign(relay, { port: listener.address().port });
}
