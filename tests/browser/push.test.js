// No push service is reachable, so a local server stands in for one, and DevTools delivers to the service worker.
import assert from "node:assert/strict";
import { createECDH, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, describe, test } from "node:test";
import { INSECURE_HOST } from "./support/chromium.js";
import { armed, button, linkIs, recordNotifications, row, shell, shows } from "./support/inbox.js";
import { assertAccessible, eventually, newContext, PHONE, signIn, startAskd } from "./support/index.js";

const SWITCH = "Notify me on this device";

describe("Web Push", () => {
  let server;
  const received = [];
  const service = createServer((request, response) => {
    received.push(request.url);
    response.writeHead(201).end();
  });

  before(async () => {
    await once(service.listen(0, "127.0.0.1"), "listening");
    server = await startAskd({ env: { ASKD_WEBHOOK_ALLOW: "127.0.0.1/32" } });
  });

  after(async () => {
    service.close().closeAllConnections();
    await server?.close();
  });

  function stubPushManager(json) {
    const subscription = {
      endpoint: json.endpoint,
      toJSON: () => json,
      unsubscribe: async () => localStorage.removeItem("subscribed"),
    };
    PushManager.prototype.getSubscription = async () =>
      localStorage.getItem("subscribed") ? subscription : null;
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
      localStorage.setItem("subscribed", applicationServerKey);
      return subscription;
    };
  }

  /** An operator's page at `path`, in a browser that can subscribe. */
  async function inbox(t, path = "/") {
    const w = await server.workspace();
    const context = await newContext(t, { baseURL: server.url, permissions: ["notifications"] });
    await context.addInitScript(stubPushManager, {
      endpoint: `http://127.0.0.1:${service.address().port}/${w.name}`,
      keys: {
        p256dh: createECDH("prime256v1").generateKeys("base64url"),
        auth: randomBytes(16).toString("base64url"),
      },
    });
    const page = await context.newPage();
    await signIn(page, w.operator, path);
    await linkIs(page, "live");
    return {
      w,
      page,
      devices: async () => (await server.api(w.operator, "devices")).items,
      subscribedWith: () => page.evaluate(() => localStorage.getItem("subscribed")),
    };
  }

  const switchIs = (page, isOn) =>
    page.locator(`main [data-do=push][aria-pressed=${isOn}]`).first().waitFor({ state: "attached" });

  async function turnOn(page) {
    await page.locator("main").getByRole("button", { name: SWITCH }).click();
    await switchIs(page, true);
  }

  test("a newcomer turns it on in the inbox, is told of an ask by push alone, and signing out ends it", async (t) => {
    const { w, page, devices, subscribedWith } = await inbox(t);
    await turnOn(page);
    assert.equal(await subscribedWith(), (await server.api(w.operator, "me")).push_key);
    assert.deepEqual(
      (await devices()).map((device) => device.label),
      ["Chrome on Linux"],
    );

    const shown = await recordNotifications(page);
    const checked = page.waitForResponse("**/inbox/devices");
    await row(page, await w.request(shell("ls"))).waitFor();
    await checked;
    await eventually("a message", () => received.includes(`/${w.name}`));
    await server.call(w.operator, "PATCH", "me", { muted: ["push"] });
    await w.request(shell("pwd"));
    await page.waitForFunction(() => window.shown.length > 0);
    assert.deepEqual(await shown(), ["builder is waiting for an answer: 2 pending"]);

    await button(page, "Sign out").click();
    await page.waitForURL("**/login");
    assert.deepEqual([await devices(), await subscribedWith()], [[], null]);
  });

  test("a message is shown, and a tap opens its ask through signing in, but never another site", async (t) => {
    const { w, page } = await inbox(t);
    const devTools = await page.context().newCDPSession(page);
    const registered = new Promise((resolve) =>
      devTools.on(
        "ServiceWorker.workerRegistrationUpdated",
        ({ registrations: [first] }) => first && resolve(first),
      ),
    );
    await devTools.send("ServiceWorker.enable");
    await turnOn(page);
    const { registrationId } = await registered;
    const worker = await eventually("the worker", () => page.context().serviceWorkers()[0]);
    // A headless browser has no desktop, and only a real tap may open a window.
    await worker.evaluate(() => {
      const show = registration.showNotification.bind(registration);
      self.shown = [];
      registration.showNotification = (title, options) =>
        show(title, options).then(() => self.shown.push({ title, ...options }));
      clients.openWindow = async (url) => (self.opened = url);
    });
    const deliver = async (data) => {
      await devTools.send("ServiceWorker.deliverPushMessage", { origin: server.url, registrationId, data });
      return eventually("a notification", () => worker.evaluate(() => self.shown.pop()));
    };
    for (const url of [`${server.url}.example/`, "https://example.com/"]) {
      assert.equal((await deliver(JSON.stringify({ title: "t", body: "", url }))).data, `${server.url}/`);
    }
    assert.equal((await deliver("not JSON")).title, "An ask is waiting for you");

    const ask = await w.request(shell("ls"));
    const { title, body, data } = await deliver(
      JSON.stringify({ title: "builder asks", body: "<b>", url: ask.url }),
    );
    assert.deepEqual([title, body], ["builder asks", "<b>"]);
    const opened = await worker.evaluate(async (data) => {
      let work;
      self.onnotificationclick({ notification: { data, close() {} }, waitUntil: (it) => (work = it) });
      await work;
      return self.opened;
    }, data);
    assert.deepEqual(await worker.evaluate(async () => [self.onfetch, await caches.keys()]), [null, []]);

    await page.context().clearCookies();
    await page.goto(opened);
    await page.locator("input[name=key]").fill(w.operator);
    await button(page, "Sign in").click();
    await armed(page, ask);
  });

  test("the profile lists the device, switches channels off, and notices a removal", async (t) => {
    const { w, page, devices, subscribedWith } = await inbox(t, "/me");
    await turnOn(page);
    await shows(page, "#devices", "Chrome on Linux");
    await page.getByLabel("Send a push notification").uncheck();
    await button(page, "Save").click();
    await shows(page, "main .push-hint", "switched push notifications off");
    assert.deepEqual((await server.api(w.operator, "me")).muted, ["push"]);
    await assertAccessible(page);

    await button(page, "Remove Chrome on Linux").click();
    await shows(page, "#devices", "No device");
    await eventually("the subscription to end", async () => (await subscribedWith()) === null);
    await switchIs(page, false);
    assert.deepEqual(await devices(), []);
  });

  test("the offer beside the list stays away once it is declined", async (t) => {
    const { w, page } = await inbox(t);
    await row(page, await w.request(shell("ls"))).waitFor();
    await button(page, "Not now").click();
    await page.reload();
    await linkIs(page, "live");
    assert.equal(await page.locator("#push-offer").isVisible(), false);
  });

  test("the switch says why it is unavailable", async (t) => {
    const w = await server.workspace();
    const likeSafariOnIos = () => {
      delete window.PushManager;
      navigator.standalone = false;
    };
    const cases = [
      [/only over HTTPS/, server.url.replace("127.0.0.1", INSECURE_HOST), () => {}],
      [
        /blocked for this site/,
        server.url,
        () => Object.defineProperty(Notification, "permission", { value: "denied" }),
      ],
      [/Add to Home Screen/, server.url, likeSafariOnIos],
    ];
    for (const [why, baseURL, script] of cases) {
      const page = await (await newContext(t, { baseURL, ...PHONE })).newPage();
      await page.addInitScript(script);
      await signIn(page, w.operator, "/me");
      await page.locator("main").getByRole("button", { name: SWITCH }).click();
      await shows(page, "main .push-hint", why);
      await switchIs(page, false);
    }
  });

  test("the inbox has a manifest that Chromium accepts, and its icons have the sizes that it gives", async (t) => {
    const { page } = await inbox(t);
    const { errors, data, url } = await (await page.context().newCDPSession(page)).send(
      "Page.getAppManifest",
    );
    const { icons, display } = JSON.parse(data);
    assert.deepEqual([errors, display, icons.length], [[], "standalone", 3]);
    for (const { src, sizes } of icons) {
      const png = await (await page.request.get(new URL(src, url).href)).body();
      assert.equal(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`, sizes);
    }
  });
});
