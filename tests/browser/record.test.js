// What the page headlines is what was approved, and it says who did what.
import assert from "node:assert/strict";
import { test } from "node:test";
import { armed, inboxWith, plan, refund, row, shell, shows } from "./support/inbox.js";
import { askd, assertAccessible, open } from "./support/index.js";
import { pay, team } from "./support/team.js";

test("an approved edit comes first in the ask, its row and History, with the original below", async (t) => {
  const { w, page, ask } = await inboxWith(t, [refund(240)]);
  await armed(page, ask);
  await w.approve(ask.id, { arguments: { order: "A-1", amount: 120 } });
  await shows(page, ".verdict", "Approved with edits by ops");
  const assertEdited = async () => {
    assert.match(await page.locator(".ask-body > .action").innerText(), /as edited by ops.*amount\s+120$/s);
    await shows(page, ".action + .original del", "240");
  };
  await assertEdited();
  await row(page, ask).getByText("amount: 120").waitFor();

  await askd.api(w.agent, `asks/${ask.id}/consume`, { action: refund(120).action });
  await askd.api(w.agent, `asks/${ask.id}/outcome`, { status: "succeeded" });
  await page.goto("/history");
  await page.getByRole("link", { name: "amount: 120" }).click();
  await shows(page, ".ask-state", "Succeeded");
  await assertEdited();
  await assertAccessible(page);
});

test("an edited plan is the plan that is shown", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(plan("# Drop the table"));
  await w.approve(ask.id, { arguments: { plan: "# Back up first" } });
  const page = await open(t, w.operator, { path: `/asks/${ask.id}` });
  assert.equal(await page.locator(".markdown").innerText(), "Back up first");
  await shows(page, ".original del", "Drop the table");
});

test("the record names who revoked an ask, and which of several approvers edited it", async (t) => {
  const w = await team();
  const [revoked, edited] = [await w.request(shell("reboot")), await w.request(pay(900))];
  await askd.api(w.admin, `asks/${revoked.id}/revoke`, {});
  const { proposed } = await w.vote(w.bob, edited, { arguments: { to: "acme", amount: 800 } });
  await w.vote(w.carol, edited, { digest: proposed.digest });

  const page = await open(t, w.carol, { path: "/history" });
  const cells = await page.locator('td[data-label="Answered by"]').allInnerTexts();
  assert.deepEqual(cells, ["bob and carol (edited by bob)", "revoked by admin"]);
  await page.goto(revoked.url);
  assert.equal(await page.locator(".verdict").innerText(), "This ask has been revoked by admin.");
  await page.goto(edited.url);
  assert.equal(await page.locator(".verdict").innerText(), "Edited by bob, and approved by bob and carol.");
  assert.deepEqual(await page.locator(".timeline li > span").allInnerTexts(), [
    "Requested by builder",
    "Edit proposed by bob",
    "Approved by carol",
  ]);
});
