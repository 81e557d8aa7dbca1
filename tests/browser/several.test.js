import assert from "node:assert/strict";
import { test } from "node:test";
import {
  armed,
  button,
  confirm,
  inboxWith,
  questions,
  sentAnswers,
  sentDigests,
  shell,
} from "./support/inbox.js";
import { askd, assertAccessible } from "./support/index.js";

test("several asks are shown in full before one answer, and a question among them is left out", async (t) => {
  const question = questions({ header: "Name", question: "Called what?", allow_other: true });
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two"), shell("three"), question]);
  const sent = await sentDigests(page);
  await armed(page, asks[0]);
  await page.keyboard.type("xjjxjxA");
  await page.getByRole("heading", { name: "Approve 2 asks" }).waitFor();
  assert.deepEqual(await page.locator("#sheet .command").allInnerTexts(), ["one", "three"]);
  await page.locator(".left-out", { hasText: "A question needs answers of its own" }).waitFor();
  await assertAccessible(page);
  assert.deepEqual(await sent(), []);

  await confirm(page);
  await page.getByText("Approved 2 of 2").waitFor();
  assert.deepEqual(
    (await w.list()).map((ask) => ask.state),
    ["approved", "pending", "approved", "pending"],
  );
  assert.deepEqual(await sent(), [asks[0].digest, asks[2].digest]);
});

test("several asks cannot be approved until the last has been in view", async (t) => {
  const { w, page } = await inboxWith(
    t,
    Array.from({ length: 12 }, (_, n) => shell(`step ${n}`)),
  );
  const sent = sentAnswers(page);
  await button(page, "Select all").click();
  await button(page, "Approve…").click();
  await button(page, "Approve 12 asks").click();
  await page.locator("#sheet .more-below").waitFor();
  assert.deepEqual(sent, []);
  await page.locator("#sheet .review li").last().scrollIntoViewIfNeeded();
  await page.locator("#sheet .more-below").waitFor({ state: "hidden" });
  await button(page, "Approve 12 asks").click();
  await page.getByText("Approved 12 of 12").waitFor();
  assert.deepEqual(await w.list("state=pending"), []);
});

test("denying several says which of them someone else had answered, and how", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two")]);
  await page.keyboard.type("*D");
  await page.locator("#sheet").getByLabel("Reason").fill("Not today");
  await askd.api(w.admin, `asks/${asks[1].id}/answer`, { decision: "approve" });
  await confirm(page);
  await page.getByRole("heading", { name: "Denied 1 of 2" }).waitFor();
  await page.locator("#sheet .verdict", { hasText: "Approved by admin" }).waitFor();
  assert.equal((await w.read(asks[0].id)).answer.reason, "Not today");
});
