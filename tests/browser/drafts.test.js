// What a person has written is kept, and nothing leads to a dead end.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  answered,
  armed,
  button,
  confirm,
  holdRequests,
  inboxWith,
  linkIs,
  plan,
  refund,
  row,
  shell,
  shows,
} from "./support/inbox.js";
import { askd, assertAccessible, eventually, open, PHONE, signIn, tap } from "./support/index.js";
import { pay, team } from "./support/team.js";

async function beginEdit(page, amount) {
  await button(page, "Edit").click();
  await page.getByLabel("amount").fill(amount);
}

/** The fault that is shown for a field. */
async function faultAt(page, label) {
  const id = await eventually("a fault", () => page.getByLabel(label).getAttribute("aria-describedby"), 20);
  return page.locator(`#${id}`).innerText();
}

test("an edit survives opening another ask's editor, and a reload", async (t) => {
  const { w, page, asks } = await inboxWith(t, [refund(500), refund(600)]);
  await beginEdit(page, "52");
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await armed(page, asks[1]);
  await beginEdit(page, "6,");
  await page.reload();
  await button(page, "Edit").click();
  assert.equal(await page.getByLabel("amount").inputValue(), "6,");
  await page.keyboard.press("Escape");
  await page.keyboard.press("k");
  await armed(page, asks[0]);
  await button(page, "Open the edit").click();
  await button(page, "Review the changes").click();
  await confirm(page);
  assert.deepEqual((await answered(w, asks[0])).answer.arguments, { order: "A-1", amount: 52 });
});

test("an edit that someone else's overtakes is kept as JSON, and theirs must be read first", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900));
  const page = await open(t, w.carol);
  await linkIs(page, "live");
  await beginEdit(page, "700");
  await w.vote(w.bob, ask, { arguments: { amount: 800, to: "other" } });
  await page.locator(".changed:not([hidden])").waitFor();
  await page.reload();
  await button(page, "Read it again").click();
  await button(page, "Open the edit").click();
  const kept = await page.getByLabel("Arguments, as JSON").inputValue();
  assert.deepEqual(JSON.parse(kept), { to: "acme", amount: 700 });
});

test("signing out erases the drafts of every tab", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(500)]);
  const other = await page.context().newPage();
  await other.goto("/");
  for (const tab of [page, other]) await tab.getByLabel("Reason").fill("private");
  await other.getByLabel("Signed in as ops").click();
  await button(other, "Sign out").click();
  await other.waitForURL(/login/);
  const stored = (tab) => tab.evaluate(() => JSON.stringify({ ...sessionStorage, ...localStorage }));
  for (const tab of [page, other]) {
    await eventually("the draft to go", async () => !(await stored(tab)).includes("private"), 20);
  }
  await signIn(page, w.operator);
  await armed(page, ask);
  assert.equal(await page.getByLabel("Reason").inputValue(), "");
});

test("a reason keeps the letters that are typed before its ask has appeared", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two"), shell("three")]);
  const steps = [
    ["j", `**/inbox/asks/${asks[1].id}`, asks[1]],
    ["Control+Enter", `**/${asks[1].id}/answer`, asks[2]],
  ];
  await armed(page, asks[0]);
  for (const [key, slow, ask] of steps) {
    const release = await holdRequests(page, slow);
    await page.keyboard.press(key);
    await page.keyboard.type("dwrong clu");
    release();
    await armed(page, ask);
    await page.keyboard.type("ster");
    assert.equal(await page.getByLabel("Reason").inputValue(), "wrong cluster");
  }
  await page.keyboard.press("Control+Enter");
  for (const ask of asks.slice(1)) {
    const { answer } = await answered(w, ask);
    assert.deepEqual([answer.decision, answer.reason], ["deny", "wrong cluster"]);
  }
});

test("each flat argument has a field of its own, with its fault beside it", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(240, { notify: true, tags: ["a"] })]);
  await beginEdit(page, "1,200");
  await page.getByLabel("tags").fill('["a"], "sudo": true');
  await button(page, "Review the changes").click();
  assert.match(await faultAt(page, "amount"), /^Write a plain number/);
  assert.match(await faultAt(page, "tags"), /^This is not valid JSON/);
  await assertAccessible(page);

  await page.getByLabel("amount").fill(" 1200 ");
  await page.getByLabel("tags").fill('{"a": 1, "a": 2}');
  await button(page, "Review the changes").click();
  assert.match(await faultAt(page, "tags"), /^This is not valid JSON.*"a"/);
  await page.getByLabel("tags").fill("[]");
  await page.getByLabel("notify").selectOption("false");
  await button(page, "Review the changes").click();
  await confirm(page);
  const { answer } = await answered(w, ask);
  assert.deepEqual(answer.arguments, { order: "A-1", amount: 1200, notify: false, tags: [] });
});

test("what askd refuses in an answer or an edit is said beside its field", async (t) => {
  const { page } = await inboxWith(t, [plan("1. Drop")]);
  await page.getByLabel("Reason").fill("x".repeat(10_001));
  await button(page, "Approve").click();
  assert.match(await faultAt(page, "Reason"), /^This has 10001 characters/);
  await button(page, "Edit").click();
  await page.locator("#sheet").getByLabel("plan").fill("");
  await button(page, "Review the changes").click();
  await shows(page, "#sheet .field-fault", /^This /);
});

test("after a lost reply the page shows the answer, and does not ask for it again", async (t) => {
  const { page, ask } = await inboxWith(t, [shell("deploy")]);
  await page.route("**/answer", async (route) => {
    await route.fetch({ headers: { ...(await route.request().allHeaders()), origin: askd.url } });
    await shows(page, ".verdict", "Approved by ops");
    await route.abort();
  });
  const failed = page.waitForEvent("requestfailed", (request) => request.url().endsWith("/answer"));
  await button(page, "Approve").click();
  await failed;
  await page.locator(".ask .sending:not([hidden])").waitFor({ state: "detached" });
  await row(page, ask).getByText("Approved by ops").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /send it again/);
});

test("the editor closes when someone else answers, and the rest of the typing does nothing", async (t) => {
  const { w, page, asks } = await inboxWith(t, [refund(500), refund(600)]);
  await beginEdit(page, "52");
  // The pause in the shortcuts must not run out on a busy machine.
  await page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  await askd.api(w.admin, `asks/${asks[0].id}/answer`, { decision: "deny" });
  await page.locator("#sheet").waitFor({ state: "hidden" });
  await page.keyboard.type("jx");
  await shows(page, ".verdict", "Denied by admin");
  assert.equal(await page.locator(".row input:checked").count(), 0);
});

test("on a phone, Back closes the editor and keeps the edit, and a reload keeps the ask", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(500)], PHONE);
  await tap(row(page, ask).getByRole("link"));
  await beginEdit(page, "52");
  await page.goBack();
  await page.locator("#sheet").waitFor({ state: "hidden" });
  await tap(row(page, ask).getByRole("link"));
  await armed(page, ask);
  await page.reload();
  await tap(button(page, "Open the edit"));
  await tap(button(page, "Review the changes"));
  await tap(button(page, "Approve with edits"));
  assert.equal((await answered(w, ask)).answer.arguments.amount, 52);
});

test("on a phone, either way up, the action has most of the screen and the toast covers none of it", async (t) => {
  const bound = { ...refund(500), binding: { session: "s-1" } };
  const { page, asks } = await inboxWith(t, [shell("one"), bound], PHONE);
  await tap(row(page, asks[0]).getByRole("link"));
  await tap(button(page, "Approve"));
  await page.locator(`.ask[data-id="${asks[1].id}"]`).waitFor();
  for (const [width, height] of [
    [390, 844],
    [844, 390],
    [667, 375],
  ]) {
    await page.setViewportSize({ width, height });
    const [toast, body] = await page.evaluate(() => {
      document.querySelector("#toast").hidden = false;
      return ["#toast", ".ask-body"].map((it) => document.querySelector(it).getBoundingClientRect().toJSON());
    });
    assert.ok(toast.height > 0 && toast.bottom <= body.top, `the toast ends at ${toast.bottom}`);
    assert.ok(body.height > 0.6 * height, `the action has ${body.height} of ${height} px`);
  }
});
