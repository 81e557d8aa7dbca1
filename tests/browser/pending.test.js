import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";
import { INSECURE_HOST } from "./support/chromium.js";
import {
  answered,
  armed,
  button,
  inboxWith,
  linkIs,
  recordNotifications,
  relayTo,
  row,
  shell,
  titleIs,
} from "./support/inbox.js";
import { askd, assertAccessible, eventually, newContext, open, signIn, startAskd } from "./support/index.js";

const listed = (page) => page.locator(".row:not(.ended):visible .row-what").allTextContents();

test("the empty inbox shows a command that sends a first ask, which then opens", async (t) => {
  const { w, page } = await inboxWith(t, []);
  await page.getByRole("heading", { name: "Nothing is waiting" }).waitFor();
  await assertAccessible(page);
  const env = { PATH: process.env.PATH, ASKD_KEY: w.agent };
  const ask = JSON.parse(execSync(await page.locator("#first-ask").innerText(), { env, stdio: "pipe" }));
  await armed(page, ask);
  assert.equal(await page.locator("#welcome").isVisible(), false);
});

test("the list is live and oldest first, with its count in the title of every page", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("first"), shell("second")]);
  await titleIs(page, "(2) Pending · askd");
  await row(page, await w.request(shell("third"))).waitFor();
  assert.deepEqual(await listed(page), ["first", "second", "third"]);
  await page.getByRole("link", { name: "History" }).click();
  await titleIs(page, "(3) History · askd");
  await w.approve(ask.id);
  await titleIs(page, "(2) History · askd");
});

test("asks that come and go move no row, no selection and no half-typed reason", async (t) => {
  const { w, page, asks } = await inboxWith(
    t,
    ["one", "two", "three", "four"].map((it) => shell(it)),
  );
  await page.clock.install();
  await page.reload();
  await linkIs(page, "live");
  await row(page, asks[2]).getByRole("link").click();
  await armed(page, asks[2]);
  await page.keyboard.type("dnot bef");
  await row(page, asks[3]).hover();
  const places = () => Promise.all([row(page, asks[2]), row(page, asks[3])].map((it) => it.boundingBox()));
  const before = await places();

  await w.approve(asks[0].id);
  await askd.api(w.agent, `asks/${asks[1].id}/cancel`, {});
  await row(page, await w.request(shell("five"))).waitFor();
  await row(page, asks[0]).getByText("Approved by ops").waitFor();
  await row(page, asks[1]).getByText("Cancelled").waitFor();
  await page.clock.runFor(10_000);
  assert.deepEqual(await places(), before);
  await page.mouse.move(900, 300);
  await page.clock.runFor(3000);
  assert.deepEqual(await places(), before);

  // Even when it is this very ask that goes.
  await w.approve(asks[2].id);
  await page.locator(".verdict", { hasText: "Approved by ops" }).waitFor();
  await page.keyboard.type("ore a review");
  assert.equal(await page.getByLabel("Reason").inputValue(), "not before a review");
  assert.equal((await w.list("state=pending")).length, 2);

  await page.keyboard.press("Escape");
  await page.keyboard.press("c");
  assert.equal(await page.locator(".row.ended").count(), 0);
});

test("an ended row goes by itself once that moves nothing under the pointer or the selection", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two"), shell("three")]);
  await page.clock.install();
  await page.reload();
  // A snapshot does not say how an ask ended before it.
  await linkIs(page, "live");
  await row(page, asks[2]).hover();
  await w.deny(asks[1].id);
  await row(page, asks[1]).getByText("Denied by ops").waitFor();
  await page.clock.runFor(10_000);
  assert.equal(await row(page, asks[1]).count(), 1);
  await page.mouse.move(900, 300);
  await row(page, asks[1]).waitFor({ state: "detached" });
});

test("a half-typed reason is still there after a look at another ask, and after a reload", async (t) => {
  const { page, asks } = await inboxWith(t, [shell("one"), shell("two")]);
  await page.getByLabel("Reason").fill("half a tho");
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await armed(page, asks[1]);
  assert.equal(await page.getByLabel("Reason").inputValue(), "");
  await page.reload();
  await armed(page, asks[1]);
  await page.keyboard.press("k");
  await armed(page, asks[0]);
  assert.equal(await page.getByLabel("Reason").inputValue(), "half a tho");
});

test("a filter and a search narrow the list, and hold for asks that arrive", async (t) => {
  const of = (user, command) => shell(command, { binding: { user } });
  const { w, page } = await inboxWith(t, [of("u=7", "make test"), of("u-8", "make docs")]);
  await page.keyboard.press("f");
  await page.getByLabel("Agent", { exact: true }).fill(" builder ");
  await page.getByLabel("Binding").fill("user = u=7 ");
  await assertAccessible(page);
  await page.keyboard.press("Enter");
  await page.waitForURL(/binding\.user/);
  await w.request(of("u-8", "make lint"));
  await row(page, await w.request(of("u=7", "git push"))).waitFor();
  assert.deepEqual(await listed(page), ["make test", "git push"]);

  await page.keyboard.type("/PUSH");
  await w.request(of("u=7", "git pull"));
  await row(page, await w.request(of("u=7", "docker push"))).waitFor();
  assert.deepEqual(await listed(page), ["git push", "docker push"]);
});

test("a search finds a command's second line, a later argument and the binding", async (t) => {
  const late = {
    action: { name: "post", arguments: { body: "word ".repeat(5000), to: { channel: "Finance" } } },
  };
  const requests = [shell("cd shop\nmake deploy"), late, shell("ls", { binding: { user: "u-17" } })];
  const { page, asks } = await inboxWith(t, requests);
  const found = () => page.locator(".row:visible").evaluateAll((rows) => rows.map((row) => row.dataset.id));
  for (const [words, at] of [
    ["DEPLOY", 0],
    ["finance", 1],
    ["u-17", 2],
    [" user=u-17 ", 2],
  ]) {
    await page.getByLabel("Search the list").fill(words);
    assert.deepEqual(await found(), [asks[at].id], words);
  }
});

test("the countdown goes by the server's clock, and an ask that runs out says so", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("slow", { ttl_seconds: 299 })]);
  await page.clock.setSystemTime(Date.now() + 86_400_000);
  await page.reload();
  await linkIs(page, "live");
  const countdown = row(page, ask).locator(".countdown");
  const first = await countdown.innerText();
  await eventually("a tick", async () => (await countdown.innerText()) !== first);
  assert.match(await countdown.innerText(), /^[1-4]m \d+s$/);

  const brief = await w.request(shell("brief", { ttl_seconds: 1 }));
  await page.goto(`/asks/${brief.id}`);
  await page.getByText("Nobody answered in time").waitFor();
  assert.equal(await button(page, "Approve").isVisible(), false);
});

test("eight tabs on plain HTTP share one stream, and stay current when the first closes or freezes", async (t) => {
  const [w, relay] = [await askd.workspace(), await relayTo(t, askd)];
  const context = await newContext(t, { baseURL: `http://${INSECURE_HOST}:${relay.port}` });
  const tabs = [await context.newPage()];
  await signIn(tabs[0], w.operator);
  assert.equal(await tabs[0].evaluate(() => isSecureContext), false);
  while (tabs.length < 8) {
    tabs.push(await context.newPage());
    await tabs.at(-1).goto("/");
  }
  const first = await w.request(shell("one"));
  for (const tab of tabs) await row(tab, first).waitFor();
  assert.equal(relay.streams.size, 1);
  await button(tabs[7], "Approve").click();
  for (const tab of tabs) await row(tab, first).getByText("Approved by ops").waitFor();

  await tabs[0].close();
  const frozen = await context.newCDPSession(tabs[1]);
  await frozen.send("Page.setWebLifecycleState", { state: "frozen" });
  const second = await w.request(shell("two"));
  for (const tab of tabs.slice(2)) await row(tab, second).waitFor();
  await frozen.send("Page.setWebLifecycleState", { state: "active" });
  await row(tabs[1], second).waitFor({ state: "attached" });
  assert.equal(relay.streams.size, 1);
});

test("a browser without shared workers is live too", async (t) => {
  const w = await askd.workspace();
  const page = await (await newContext(t)).newPage();
  await page.addInitScript(() => delete window.SharedWorker);
  await signIn(page, w.operator);
  await linkIs(page, "live");
  await armed(page, await w.request(shell("one")));
});

test("an open page says when its server is away or silent, and catches up afterwards", async (t) => {
  const server = await startAskd({ flags: ["--heartbeat-seconds", "1"] });
  t.after(() => server.close());
  const relay = await relayTo(t, server);
  const baseURL = `http://127.0.0.1:${relay.port}`;
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two")], { server, baseURL });
  await page.getByLabel("Reason").fill("typed before the restart");

  await server.stop();
  await page.getByText("This page may be out of date").waitFor();
  await titleIs(page, "(Disconnected) Pending · askd");
  await assertAccessible(page);
  await server.start();
  await row(page, await w.request(shell("three"))).waitFor();
  await titleIs(page, "(3) Pending · askd");
  assert.match(
    relay.requests.findLast((line) => line.includes("/inbox/stream")),
    /after=\d+-/,
  );

  relay.isSilent = true;
  await page.getByText("This page may be out of date").waitFor();
  await w.approve(asks[1].id);
  const missed = await w.request(shell("four"));
  relay.isSilent = false;
  await row(page, missed).waitFor();
  await titleIs(page, "(3) Pending · askd");
  assert.deepEqual(await listed(page), ["one", "three", "four"]);
  await button(page, "Deny").click();
  assert.equal((await answered(w, asks[0])).answer.reason, "typed before the restart");
});

test("a tab says when it is signed out, stays so for someone else, and goes on for the same person", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("one")]);
  const other = await page.context().newPage();
  await other.goto("/");
  await other.getByLabel("Signed in as ops").click();
  await button(other, "Sign out").click();
  await other.waitForURL(/login/);
  await page.getByRole("link", { name: "Sign in again" }).waitFor();
  await button(page, "Approve").click();
  await page.getByText("You are signed out").waitFor();

  await signIn(other, (await askd.workspace()).operator);
  await linkIs(other, "live");
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await linkIs(page, "signed-out");

  await other.getByLabel("Signed in as ops").click();
  await button(other, "Sign out").click();
  await other.waitForURL(/login/);
  await signIn(other, w.operator);
  await linkIs(page, "live");
  await button(page, "Approve").click();
  await answered(w, ask);
});

test("a desktop notification is sent only when turned on, and holds none of the agent's text", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.operator);
  await linkIs(page, "live");
  const shown = await recordNotifications(page, async () =>
    row(page, await w.request(shell("before"))).waitFor(),
  );
  await row(page, await w.request(shell("secret", { title: "secret" }))).waitFor();
  assert.deepEqual(await shown(), ["builder is waiting for an answer: 2 pending"]);
});

test("1,000 pending asks are all listed in order, and can be searched and answered", async (t) => {
  const w = await askd.workspace();
  for (let from = 0; from < 1000; from += 50) {
    await Promise.all(Array.from({ length: 50 }, (_, n) => w.request(shell(`job-${from + n}-x`))));
  }
  const asks = await w.list();
  const page = await open(t, w.operator);
  await titleIs(page, "(1000) Pending · askd");
  await page.getByText("1000 listed").waitFor();
  const ids = await page.locator(".row").evaluateAll((rows) => rows.map((row) => row.dataset.id));
  assert.deepEqual(
    ids,
    asks.map((ask) => ask.id),
  );

  await page.keyboard.type("jjj");
  await armed(page, asks[3]);
  await page.keyboard.press("Control+Enter");
  await armed(page, asks[4]);
  await page.keyboard.type(`/${asks[999].action.arguments.command}\n`);
  await armed(page, asks[999]);
  await page.keyboard.press("Control+Enter");
  await titleIs(page, "(998) Pending · askd");
  assert.deepEqual(
    (await w.list("state=approved")).map((ask) => ask.id),
    [asks[3].id, asks[999].id],
  );
});
