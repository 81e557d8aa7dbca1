import assert from "node:assert/strict";
import { test } from "node:test";
import { answered, armed, button, linkIs, row, shell } from "./support/inbox.js";
import { newContext, startAskd } from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { freeOrigin } from "./support/origin.js";

test("two inboxes under paths of one host work side by side, and no request or cookie leaves them", async (t) => {
  const [origin, context] = [await freeOrigin(), await newContext(t, { permissions: ["notifications"] })];
  const homes = [`${origin}/askd/`, `${origin}/tools/approvals/`];
  const servers = [];
  for (const home of homes) {
    const server = await startAskd({ env: { ASKD_PUBLIC_URL: home } });
    t.after(() => server.close());
    servers.push(server);
  }
  // nginx removes the first prefix, and keeps the second.
  await startNginx(
    t,
    origin,
    `location / { return 404; }
     location /askd/ { proxy_pass ${servers[0].url}/; }
     location /tools/approvals/ { proxy_pass ${servers[1].url}; }`,
  );

  // No push service is reachable.
  await context.addInitScript(() => {
    PushManager.prototype.subscribe = () => Promise.reject(new Error("no service"));
  });

  const inboxes = [];
  for (const [index, server] of servers.entries()) {
    const [home, w, page] = [homes[index], await server.workspace(), await context.newPage()];
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`${home}grants`);
    await page.goto((await server.api(w.operator, "login-links", {})).url);
    await button(page, "Sign in").click();
    await page.waitForURL(`${home}grants`);
    inboxes.push({ home, w, page, requests });
  }
  assert.deepEqual(await context.cookies(`${origin}/`), []);

  for (const { home, w, page, requests } of inboxes) {
    await page.bringToFront();
    await page.getByRole("link", { name: "Pending" }).click();
    await page.waitForURL(home);
    await linkIs(page, "live");
    const ask = await w.request(shell("ls"));
    await row(page, ask).click();
    await armed(page, ask);
    await page.keyboard.press("Control+Enter");
    assert.equal((await answered(w, ask)).answer.decision, "approve");

    await page.getByRole("link", { name: "History" }).click();
    await linkIs(page, "live");
    await Promise.all([page.waitForEvent("download"), page.locator("[data-do=export]").first().click()]);

    const { manifest } = await (await context.newCDPSession(page)).send("Page.getAppManifest");
    assert.deepEqual([manifest.id, manifest.startUrl, manifest.scope], [home, home, home]);
    await page.getByLabel("Signed in as").click();
    await button(page, "Notify me on this device").click();
    assert.equal(await page.evaluate(async () => (await navigator.serviceWorker.ready).scope), home);

    await button(page, "Sign out").click();
    await page.waitForURL(`${home}login`);
    assert.deepEqual(
      requests.filter((url) => !url.startsWith(home)),
      [],
    );
  }
});
