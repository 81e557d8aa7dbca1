import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { test } from "node:test";
import { INSECURE_HOST, launchChromium } from "./support/chromium.js";
import { answered, armed, button, inboxWith, linkIs } from "./support/inbox.js";
import { askd, assertAccessible, newContext, open, signIn, startAskd } from "./support/index.js";

const shell = { action: { name: "shell", arguments: { command: "make release" } } };
const press = (page) => page.getByRole("button", { name: "Sign in" }).click();
const pathOf = (page) => new URL(page.url()).pathname;

/** Serves one page on another port of askd's host, to which the browser sends askd's cookie too. */
async function neighbour(t, html, look = () => {}) {
  const server = createServer((request, response) => {
    look(request, response);
    response.setHeader("content-type", "text/html").end(html);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A proxy in front of askd that weakens `no-store` to `no-cache`. */
async function cacheableProxy(t) {
  const server = createServer((request, response) => {
    const { method, headers } = request;
    const upstream = forward(askd.url + request.url, { method, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode, { ...reply.headers, "cache-control": "no-cache" }));
    });
    request.pipe(upstream.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a one-time link survives being opened, signs in once, and is sent only in the button's POST", async (t) => {
  const { url } = await askd.api((await askd.workspace()).operator, "login-links", {});
  const token = new URL(url).hash.slice(1);
  const [scanner, page] = [await (await newContext(t)).newPage(), await (await newContext(t)).newPage()];
  const referrers = [];
  page.on("request", (request) => referrers.push(request.headers().referer ?? ""));
  await scanner.goto(url);
  await page.goto(url);
  await page.waitForURL((url) => url.hash === "");
  await assertAccessible(page);
  await page.getByRole("button", { name: "Sign in" }).dblclick();
  await page.getByLabel("Signed in as ops").waitFor();
  assert.equal(await page.evaluate(() => document.cookie), "");
  assert.ok(referrers.some(Boolean) && !referrers.join().includes(token));

  await press(scanner);
  assert.match(await scanner.getByRole("alert").innerText(), /has been used/);
  await assertAccessible(scanner);
});

test("an ask's url leads through the sign-in, and a wrong key, back to the ask", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell);
  const page = await (await newContext(t)).newPage();
  await page.goto(ask.url);
  await page.getByLabel("Key").fill(w.agent);
  await press(page);
  assert.match(await page.getByRole("alert").innerText(), /agent's key/);
  await page.getByLabel("Key").fill(w.operator);
  await page.keyboard.press("Enter");
  await page.waitForURL(ask.url);
  await page.getByText("make release").first().waitFor();
});

test("signing in and out works over plain HTTP, where the browser sends no Sec-Fetch-Site", async (t) => {
  const baseURL = askd.url.replace("127.0.0.1", INSECURE_HOST);
  const page = await open(t, (await askd.workspace()).operator, { path: "/history", baseURL });
  await page.getByLabel("Signed in as ops").click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.waitForURL("**/login");
  await page.goto("/history");
  assert.equal(pathOf(page), "/login");
});

test("a page on another port can neither answer, sign the browser in as someone else, nor frame the inbox", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell);
  const page = await open(t, w.operator, { path: "/history" });
  const other = await neighbour(
    t,
    `<form method="post" action="${askd.url}/login"><button name="key" value="${w.admin}">Go</button></form>`,
  );
  await page.goto(other);

  const failed = page.context().waitForEvent("requestfailed", (request) => request.url().endsWith("/answer"));
  await page.evaluate(
    ([url, body]) =>
      fetch(url, { method: "POST", mode: "no-cors", credentials: "include", body }).catch(() => {}),
    [`${askd.url}/inbox/asks/${ask.id}/answer`, JSON.stringify({ decision: "approve", digest: ask.digest })],
  );
  await failed;
  assert.equal((await w.read(ask.id)).state, "pending");

  await page.getByRole("button", { name: "Go" }).click();
  await page.getByRole("heading", { name: "Not allowed" }).waitFor();
  await page.goto("/history");
  await page.getByLabel("Signed in as ops").waitFor();

  // A profile that the harness does not watch, since this refusal is reported as a breach of the policy.
  const framing = await page.context().browser().newPage();
  t.after(() => framing.close());
  const refused = framing.waitForEvent("requestfailed", { timeout: 60_000 });
  await framing.goto(await neighbour(t, `<iframe src="${askd.url}/login"></iframe>`));
  assert.equal((await refused).failure().errorText, "net::ERR_BLOCKED_BY_RESPONSE");
});

test("a server on another port gets the cookie, and can read, change and end nothing with it", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell]);
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  let received;
  await page.goto(await neighbour(t, "<p>A preview</p>", (request) => (received ??= request.headers)));
  assert.equal(await page.evaluate(() => localStorage.length), 0);
  assert.match(received.cookie, /^askd-/);

  const replay = (path, accept, options) => {
    const headers = { cookie: received.cookie, accept, origin: askd.url, "sec-fetch-site": "same-origin" };
    return fetch(askd.url + path, { headers, signal: AbortSignal.timeout(20_000), ...options });
  };
  for (const accept of [received.accept, "*/*"]) {
    for (const path of [
      "/",
      `/asks/${ask.id}`,
      `/inbox/asks/${ask.id}/raw`,
      "/inbox/rows",
      "/inbox/stream",
    ]) {
      assert.doesNotMatch(await (await replay(path, accept)).text(), /make release|Signed in as/, path);
    }
    const body = JSON.stringify({ decision: "approve", digest: ask.digest });
    assert.equal(
      (await replay(`/inbox/asks/${ask.id}/answer`, accept, { method: "POST", body })).status,
      401,
    );
    await replay("/logout", accept, { method: "POST" });
  }
  assert.equal((await w.read(ask.id)).state, "pending");

  await page.goBack();
  await armed(page, ask);
  await button(page, "Approve").click();
  await answered(w, ask);
  assert.ok(!urls.join().includes(await page.evaluate(() => localStorage.getItem("askd.proof"))));
});

test("a cookie that another port plants signs nobody in, even one from this browser's earlier session", async (t) => {
  const w = await askd.workspace();
  const cookieOf = async (page) => (await page.context().cookies()).map((it) => `${it.name}=${it.value}`)[0];
  const plant = async (cookie) =>
    page.goto(
      await neighbour(t, "<p>A preview</p>", (_, response) => response.setHeader("set-cookie", cookie)),
    );
  const page = await open(t, w.admin);
  const [earlier, foreign] = [await cookieOf(page), await cookieOf(await open(t, w.admin))];
  await plant(`${earlier}; Max-Age=0`);

  for (const cookie of [foreign, earlier]) {
    await signIn(page, w.operator);
    await plant(`${cookie}; Path=/history`);
    await page.goto("/history");
    await page.getByLabel("Signed in as ops").waitFor();
    await plant(cookie);
    await page.goto("/history");
    await page.getByLabel("Key").waitFor();
  }
});

test("a page is whole when it is first painted, and keeps its place after a reload and after Back", async (t) => {
  const w = await askd.workspace();
  for (let n = 0; n < 30; n++) await w.deny((await w.request(shell)).id);
  const page = await open(t, w.operator, { path: "/history" });
  await page.addInitScript(() =>
    requestAnimationFrame(() => {
      window.firstFrame = [!!document.querySelector(".top"), getComputedStyle(document.body).display];
    }),
  );
  const isScrolled = () => page.waitForFunction(() => scrollY === 500);
  await page.evaluate(() => scrollTo(0, 500));
  await page.reload();
  await isScrolled();
  assert.deepEqual(await (await page.waitForFunction(() => window.firstFrame)).jsonValue(), [true, "flex"]);
  await page.goto("/grants");
  await page.goBack();
  await isScrolled();
});

test("an ask's raw JSON opens in a tab of its own, as text", async (t) => {
  const { page, ask } = await inboxWith(t, [
    { action: { name: "write", arguments: { html: "<h1>Hi</h1>" } } },
  ]);
  await page.goto(`/inbox/asks/${ask.id}/raw`);
  assert.equal(JSON.parse(await page.locator("body").innerText()).action.arguments.html, "<h1>Hi</h1>");
});

test("an ask's url leads back to the ask after a one-time link, in the same tab or a second one", async (t) => {
  const w = await askd.workspace();
  await w.request(shell);
  const ask = await w.request({ action: { name: "deploy" } });
  for (const inSecondTab of [false, true]) {
    const first = await (await newContext(t)).newPage();
    await first.goto(ask.url);
    const second = inSecondTab ? await first.context().newPage() : first;
    await second.goto((await askd.api(w.operator, "login-links", {})).url);
    await press(second);
    for (const page of [second, first]) {
      await page.waitForURL(ask.url);
      await page.locator(`.ask[data-id="${ask.id}"]`).waitFor();
    }
  }
});

test("a used link leaves the browser signed in as it was", async (t) => {
  const { url } = await askd.api((await askd.workspace()).operator, "login-links", {});
  const page = await (await newContext(t)).newPage();
  for (const outcome of [page.getByLabel("Signed in as ops"), page.getByText("has been used")]) {
    await page.goto(url);
    await press(page);
    await outcome.waitFor();
  }
  await page.goto("/login?next=/history");
  await page.getByRole("heading", { name: "History", exact: true }).waitFor();
});

test("Back after signing out shows nothing, with the back/forward cache on", async (t) => {
  const using = await launchChromium({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });
  const w = await askd.workspace();
  await w.deny((await w.request(shell)).id);
  const page = await (await newContext(t, { using })).newPage();
  t.after(() => using.close());
  // Chromium keeps no page that is `no-store` or has a shared worker, and other browsers may. This stands in for them.
  const proxy = await cacheableProxy(t);
  await page.addInitScript(() => {
    delete window.SharedWorker;
    window.fetch = (
      (fetch) => (url, options) =>
        url.includes("/stream") ? Promise.reject() : fetch(url, options)
    )(fetch);
    addEventListener(
      "pageshow",
      ({ persisted }) => persisted && localStorage.setItem("restored", document.body.checkVisibility()),
    );
  });
  await page.goto(`${proxy}/history`);
  await page.getByLabel("Key").fill(w.operator);
  await press(page);
  await page.getByText("make release").waitFor();
  await page.getByRole("link", { name: "Grants" }).click();
  await page.getByLabel("Signed in as ops").click();
  await button(page, "Sign out").click();
  await page.getByLabel("Key").waitFor();

  await page.evaluate(() => history.go(-2));
  await page.waitForURL(/login\?next=%2Fhistory/);
  assert.equal(await page.evaluate(() => localStorage.getItem("restored")), "false");
});

test("a browser that has lost its storage signs in again, and goes on where it was", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell]);
  await page.evaluate(() => localStorage.clear());
  await page.getByLabel("Reason").fill("Checked");
  await armed(page, ask);
  await button(page, "Approve").click();
  await page.getByRole("link", { name: "Sign in again" }).click();
  await page.getByLabel("Key", { exact: true }).fill(w.operator);
  await press(page);
  await armed(page, ask);
  await button(page, "Approve").click();
  assert.equal((await answered(w, ask)).answer.reason, "Checked");
});

test("a tab does not answer in the name of someone who has signed in since", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell]);
  const other = await page.context().newPage();
  await other.goto((await askd.api(w.admin, "login-links", {})).url);
  await press(other);
  await linkIs(other, "live");
  await armed(page, ask);
  await button(page, "Approve").click();
  await page.getByText("You are signed out").waitFor();
  assert.equal((await w.read(ask.id)).state, "pending");
  await armed(other, ask);
  await button(other, "Approve").click();
  assert.equal((await answered(w, ask)).answer.by, "admin");
});

test("two askd on one host both stay signed in", async (t) => {
  const second = await startAskd();
  t.after(() => second.close());
  const page = await (await newContext(t)).newPage();
  await signIn(page, (await askd.workspace()).operator, "/history");
  await page.goto(`${second.url}/login`);
  await page.getByLabel("Key").fill(second.rootKey);
  await press(page);
  await page.getByLabel("Signed in as root").waitFor();
  await page.goto("/history");
  await page.getByLabel("Signed in as ops").waitFor();
});
