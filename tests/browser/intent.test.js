// No ask gets an answer that the person did not mean.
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
  questions,
  refund,
  row,
  sentAnswers,
  shell,
  shows,
} from "./support/inbox.js";
import { assertAccessible, open, PHONE, tap } from "./support/index.js";
import { pay, team } from "./support/team.js";

const ticked = (page) =>
  page.locator(".row:has(input:checked)").evaluateAll((rows) => rows.map((row) => row.dataset.id));

test("no run of ordinary typing answers an ask, wherever the focus is", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("one")]);
  const sent = sentAnswers(page);
  for (const text of ["are you sure\n", "a", "a \n", "do not run this\n"]) {
    await armed(page, ask);
    await page.keyboard.type(text);
    await page.keyboard.press("Escape");
  }
  await button(page, "Deny").focus();
  await page.keyboard.type("c d\n");
  await page.keyboard.press("Escape");
  await armed(page, ask);
  assert.deepEqual(sent, []);
  assert.equal((await w.read(ask.id)).state, "pending");
});

test("Ctrl+Enter approves nothing after stray text, or when the keys before it began another answer", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(500)]);
  const sent = sentAnswers(page);
  const release = await holdRequests(page, /\/(edit|review)/);
  for (const keys of ["are you sure", "e52", "xD"]) {
    await armed(page, ask);
    await page.keyboard.type(keys);
    await page.keyboard.press("Control+Enter");
    await shows(page, "#toast", "Nothing was sent");
    await page.keyboard.press("Escape");
  }
  release();
  await page.getByLabel("Reason").fill("Not this one");
  await page.keyboard.press("Control+Enter");
  await shows(page, ".ask .fault", "could go with either answer");
  assert.deepEqual(sent, []);
  assert.equal((await w.read(ask.id)).state, "pending");
});

test("Ctrl+Enter approves nothing after one stray key, however often it is pressed, nor in a dialog", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("one")]);
  const sent = sentAnswers(page);
  await armed(page, ask);
  await page.keyboard.press("n");
  for (let presses = 0; presses < 2; presses++) await page.keyboard.press("Control+Enter");
  await page.keyboard.press("Escape");
  await page.keyboard.press("w");
  await page.locator("#sheet[open]").waitFor();
  await page.keyboard.press("d");
  await confirm(page);
  await page.keyboard.press("Escape");
  await armed(page, ask);
  assert.deepEqual(sent, []);
  await page.keyboard.press("Control+Enter");
  assert.equal((await answered(w, ask)).answer.decision, "approve");
});

test("an ask cannot be answered in the instant after a dialog over it closes", async (t) => {
  const { page, ask } = await inboxWith(t, [shell("one")]);
  await armed(page, ask);
  await page.keyboard.press("w");
  await page.locator("#sheet[open]").waitFor();
  await armed(page, ask);
  const isDisabled = await page.evaluate(async () => {
    document.querySelector("#sheet").close();
    await Promise.resolve();
    return document.querySelector(".ask [data-do=approve]").ariaDisabled;
  });
  assert.equal(isDisabled, "true");
});

test("Ctrl+Enter never approves with a reason in the box, wherever the focus has gone", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("one")]);
  const sent = sentAnswers(page);
  await armed(page, ask);
  await page.getByLabel("Reason").click();
  await page.keyboard.type("no");
  for (const key of ["Tab", "Escape"]) {
    await page.keyboard.press(key);
    await page.keyboard.press("Control+Enter");
  }
  await armed(page, ask);
  assert.deepEqual(sent, []);
  await page.keyboard.press("d");
  await page.keyboard.press("Control+Enter");
  const { answer } = await answered(w, ask);
  assert.deepEqual([answer.decision, answer.reason], ["deny", "no"]);
});

test("a denial that has no reason yet outlasts a click on the action, and Esc cancels it", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("one")]);
  const sent = sentAnswers(page);
  await armed(page, ask);
  await page.keyboard.press("d");
  await page.locator(".ask .command").click();
  await page.keyboard.press("Control+Enter");
  await armed(page, ask);
  assert.deepEqual(sent, []);
  assert.ok(await button(page, "Approve").isDisabled());
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+Enter");
  assert.equal((await answered(w, ask)).answer.decision, "approve");
});

test("Ctrl+Enter does not approve the open ask after a tick, or a click whose dialog is on its way", async (t) => {
  const { page, asks } = await inboxWith(t, [refund(500), shell("two")]);
  const sent = sentAnswers(page);
  await holdRequests(page, /\/(edit|review)/);
  await armed(page, asks[0]);
  const tick = row(page, asks[1]).getByRole("checkbox");
  for (const control of [tick, button(page, "Deny…"), button(page, "Edit")]) {
    await control.click();
    await page.keyboard.press("Control+Enter");
    await armed(page, asks[0]);
    assert.deepEqual(sent, []);
  }
});

test("the Ctrl+Enter that denied one ask or several, pressed again, does not approve another", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two"), shell("three")]);
  const sent = sentAnswers(page);
  // In the page, so that a busy machine cannot stretch the gap.
  const pressAgain = (denied) =>
    page.evaluate(
      async ([denied, next]) => {
        const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
        const has = (selector) => document.querySelector(selector);
        while (!has(`.ended[data-id="${denied}"]`) || !has(`.ask[data-id="${next}"]`)) await sleep(10);
        await sleep(900);
        const event = new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true });
        document.body.dispatchEvent(event);
      },
      [denied.id, asks[1].id],
    );
  await armed(page, asks[0]);
  await page.keyboard.press("d");
  await Promise.all([pressAgain(asks[0]), page.keyboard.press("Control+Enter")]);
  await armed(page, asks[1]);
  assert.equal(sent.length, 1);

  await row(page, asks[2]).getByRole("checkbox").check();
  await page.keyboard.press("D");
  await Promise.all([pressAgain(asks[2]), confirm(page)]);
  await armed(page, asks[1]);
  assert.equal(sent.length, 2);
  assert.equal((await w.read(asks[1].id)).state, "pending");
});

test("Back never brings ticks back on other asks", async (t) => {
  const { w, page, asks } = await inboxWith(
    t,
    ["one", "two", "three", "four"].map((it) => shell(it)),
  );
  const chosen = [asks[1], asks[2]];
  for (const ask of chosen) await row(page, ask).getByRole("checkbox").check();
  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("heading", { name: "History", exact: true }).waitFor();
  await w.approve(asks[0].id);
  await page.evaluate(() => history.back());
  await page.getByText(/3 listed|\d selected/).waitFor();
  await linkIs(page, "live");
  assert.deepEqual(
    (await ticked(page)).filter((id) => !chosen.some((ask) => ask.id === id)),
    [],
  );
});

test("an answer to several leaves out the rows that a search has hidden", async (t) => {
  const { w, page } = await inboxWith(t, [shell("make test"), shell("rm -rf /"), shell("make docs")]);
  await button(page, "Select all").click();
  await page.getByLabel("Search the list").fill("make");
  await button(page, "Approve…").click();
  await confirm(page);
  await shows(page, "#toast", "Approved");
  assert.deepEqual(
    (await w.list()).map((ask) => ask.state),
    ["approved", "pending", "approved"],
  );
});

test("a tick goes when someone changes the action that was ticked", async (t) => {
  const w = await team();
  const [edited, other] = [await w.request(pay(900)), await w.request(pay(901))];
  const page = await open(t, w.carol);
  await linkIs(page, "live");
  await button(page, "Select all").click();
  await w.vote(w.bob, edited, { arguments: { to: "acme", amount: 9000 } });
  await shows(page, ".row-what", "9000");
  assert.deepEqual(await ticked(page), [other.id]);
});

test("an unsent edit is shown, and nothing approves the original until it is discarded", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(500)]);
  const sent = sentAnswers(page);
  await button(page, "Edit").click();
  await page.getByLabel("amount").fill("52");
  await button(page, "Review the changes").click();
  await shows(page, ".preview ins", "52");
  await page.keyboard.press("Escape");
  await shows(page, ".unsent-edit ins", "52");
  await armed(page, ask);
  await assertAccessible(page);
  assert.ok(await button(page, "Approve").isDisabled());
  for (const key of ["Control+Enter", "w", "*", "A"]) await page.keyboard.press(key);
  await shows(page, "#sheet[open] .left-out", "You have begun to edit or deny this one");
  await page.keyboard.press("Escape");
  assert.deepEqual(sent, []);

  await button(page, "Discard the edit").click();
  await button(page, "Approve").click();
  const { answer } = await answered(w, ask);
  assert.deepEqual([answer.decision, answer.arguments ?? null], ["approve", null]);
});

test("an answer shows that it is being sent, and a second tap does not answer the ask that follows", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two")], PHONE);
  const sent = sentAnswers(page);
  const release = await holdRequests(page, "**/answer");
  await tap(row(page, asks[0]).getByRole("link"));
  await tap(button(page, "Approve"));
  await shows(page, ".ask .sending:not([hidden])", "Sending…");
  // In the page, so that a busy machine cannot stretch the gap.
  const tapped = page.evaluate(async (id) => {
    const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    while (document.querySelector(".ask").dataset.id !== id) await sleep(10);
    await sleep(900);
    document.querySelector("[data-do=approve]").click();
  }, asks[1].id);
  release();
  await tapped;
  await armed(page, asks[1]);
  assert.equal(sent.length, 1);
  assert.equal((await w.read(asks[1].id)).state, "pending");
});

test("a denial's reason never goes with an approval, even after a reload", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(500)]);
  const sent = sentAnswers(page);
  await armed(page, ask);
  await page.keyboard.type("dNo, do NOT refund this");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+Enter");
  assert.ok(await button(page, "Approve").isDisabled());
  await assertAccessible(page);
  await page.reload();
  await armed(page, ask);
  await page.keyboard.press("Control+Enter");
  await page.locator("[data-do=discard-reason]:focus").waitFor();
  assert.deepEqual(sent, []);

  await page.keyboard.press("Enter");
  await button(page, "Approve").click();
  const { answer } = await answered(w, ask);
  assert.deepEqual([answer.decision, answer.reason], ["approve", null]);
});

test("Ctrl+Enter in a question's reason sends the answers", async (t) => {
  const options = [{ label: "Europe" }, { label: "Asia" }];
  const { w, page, ask } = await inboxWith(t, [questions({ header: "Region", question: "Where?", options })]);
  await armed(page, ask);
  await page.getByLabel("Asia").check();
  await page.getByLabel("Reason").fill("Nearer to the customers");
  await page.keyboard.press("Control+Enter");
  const { answer } = await answered(w, ask);
  assert.deepEqual(
    [answer.answers, answer.reason],
    [[{ header: "Region", selected: ["Asia"] }], "Nearer to the customers"],
  );
});

test("a reload or Back opens the ask that was being read, even if it has ended since", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two"), shell("three")]);
  const shown = () => page.locator(".ask .command").innerText();
  await row(page, asks[2]).getByRole("link").click();
  await armed(page, asks[2]);
  await page.reload();
  assert.equal(await shown(), "three");
  await shows(page, ".row.current", "three");

  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("heading", { name: "History", exact: true }).waitFor();
  await w.deny(asks[2].id);
  await page.evaluate(() => history.back());
  await shows(page, ".verdict", "Denied by ops");
  assert.equal(await shown(), "three");
});
