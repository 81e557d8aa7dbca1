import assert from "node:assert/strict";
import { test } from "node:test";
import {
  armed,
  button,
  confirm,
  linkIs,
  recordNotifications,
  row,
  sentAnswers,
  shell,
  shows,
} from "./support/inbox.js";
import { assertAccessible, open } from "./support/index.js";
import { pay, team } from "./support/team.js";

async function inboxOf(t, key) {
  const page = await open(t, key, { path: "/?show=all" });
  await linkIs(page, "live");
  return page;
}

test("an approval that is short of the count leaves the ask waiting, and others see it at once", async (t) => {
  const w = await team();
  const [ask, other] = [await w.request(pay(900)), await w.request(shell("ls"))];
  const [bob, carol] = [await inboxOf(t, w.bob), await inboxOf(t, w.carol)];
  await shows(carol, ".needed", "Needs 2 approvals from finance, not alice.");
  await shows(carol, ".routed", 'Routed by the rule "payments" of policy version 1.');
  assert.equal(await carol.locator("[data-do=session], [data-do=always]").count(), 0);
  await carol.getByLabel("Reason").fill("Half typed");

  await armed(bob, ask);
  await bob.getByLabel("Reason").fill("Checked the invoice");
  await button(bob, "Approve").click();
  await shows(bob, "#toast", "Recorded, and still waiting for others");
  await armed(bob, other);
  await row(bob, ask).getByText("1 of 2 from finance · yours is in").waitFor();
  assert.equal(await bob.locator(".row.ended").count(), 0);
  await bob.keyboard.press("k");
  await shows(bob, ".stance", "Your approval is counted.");
  assert.equal(await bob.locator("[data-do=approve]").count(), 0);
  assert.equal(await bob.getByLabel("Reason").inputValue(), "");
  await assertAccessible(bob);

  await shows(carol, ".needed", "bob has approved. 1 of 2. Needs one more from finance, not alice.");
  await shows(carol, ".votes", "Checked the invoice");
  await row(carol, ask).getByText("1 of 2 from finance").waitFor();
  assert.equal(await carol.getByLabel("Reason").inputValue(), "Half typed");
  await armed(carol, ask);
  await button(carol, "Approve").click();
  await shows(bob, ".verdict", /^Approved by bob and carol\.\s*$/);
  await shows(bob, ".votes li", /^carol: Half typed$/);
  await shows(bob, ".row.ended .countdown", /^Approved$/);
});

test("an action that is edited while it is open cannot be approved until that is noticed", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900));
  const page = await inboxOf(t, w.carol);
  const sent = sentAnswers(page);
  await armed(page, ask);
  const { proposed } = await w.vote(w.bob, ask, { arguments: { to: "acme", amount: 9000 } });

  await shows(page, ".changed:not([hidden])", "bob changed the action while you had it open.");
  await shows(page, ".ask-body > .action", "9000");
  await shows(page, ".original del", "900");
  await shows(page, ".row-what", "9000");
  await armed(page, ask);
  await page.keyboard.press("Control+Enter");
  await page.locator("[data-do=seen]:focus").waitFor();
  assert.ok(await button(page, "Approve").isDisabled());
  await assertAccessible(page);
  assert.deepEqual(sent, []);

  await page.keyboard.press("Enter");
  await button(page, "Approve").click();
  await shows(page, ".verdict", "Edited by bob, and approved by bob and carol");
  assert.deepEqual(
    sent.map((body) => JSON.parse(body).digest),
    [proposed.digest],
  );
});

test("an approval that crosses with an edit is not recorded", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900));
  const page = await inboxOf(t, w.carol);
  await page.route("**/answer", async (route) => {
    await w.vote(w.bob, ask, { arguments: { to: "acme", amount: 9000 } });
    await route.continue();
  });
  await button(page, "Approve").click();
  await shows(page, "#toast", "Your answer was not recorded");
  await page.locator(".changed:not([hidden])").waitFor();
  assert.deepEqual(await w.voters(ask), ["bob"]);
});

test("an edit starts from the last one and begins the count again, unless the policy denies it", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900));
  await w.vote(w.bob, ask, { arguments: { to: "acme", amount: 800 } });
  const page = await inboxOf(t, w.carol);
  await button(page, "Edit").click();
  const amount = page.locator("#sheet").getByLabel("amount");
  assert.equal(await amount.inputValue(), "800");
  await amount.fill("2000000");
  await button(page, "Review the changes").click();
  await confirm(page);
  await shows(page, "#sheet .fault", "too-much");

  await button(page, "Back to editing").click();
  await amount.fill("700");
  await button(page, "Review the changes").click();
  await shows(page, "#sheet .preview:not([hidden])", "The approvals so far will no longer count.");
  await confirm(page);
  await shows(page, ".needed", "carol has approved. 1 of 2.");
  await shows(page, ".stance", "Your approval is counted.");
  assert.equal((await w.read(ask.id)).proposed.arguments.amount, 700);
});

test("an edit is not left above the approval of another, and history says whose was denied", async (t) => {
  const w = await team();
  const [ask, denied] = [await w.request(pay(900)), await w.request(pay(901))];
  const { proposed } = await w.vote(w.bob, ask, { arguments: { to: "acme", amount: 8000 } });
  const page = await inboxOf(t, w.carol);
  await shows(page, ".ask-body > .action", "8000");
  await w.vote(w.bob, ask, { arguments: { to: "acme", amount: 5 }, digest: proposed.digest });
  await shows(page, ".verdict", "Approved with edits by bob");
  assert.doesNotMatch(await page.locator(".ask").textContent(), /8000/);
  await shows(page, ".original ins", "5");

  await w.vote(w.bob, denied, { arguments: { to: "acme", amount: 7000 } });
  await w.vote(w.carol, denied, { decision: "deny" });
  await page.goto("/history");
  await shows(page, ".history tr", /7000.*\(as edited by bob\).*Denied/);
  const agent = page.locator(".history .who").first();
  const heights = await agent.evaluate((who) => [who.offsetHeight, who.firstElementChild.offsetHeight]);
  assert.equal(heights[0], heights[1], "the agent's name fits beside its avatar");
});

test("a batch tells what it approved from what still waits, and leaves out what is not the person's", async (t) => {
  const w = await team();
  const asks = [];
  for (const request of [shell("ls"), pay(901), pay(902), pay(903), pay(904, "bob")]) {
    asks.push(await w.request(request));
  }
  await w.vote(w.bob, asks[3]);
  const page = await inboxOf(t, w.bob);
  await page.keyboard.type("*A");
  await page.getByRole("heading", { name: "Approve 3 asks" }).waitFor();
  await shows(page, ".left-out", /Your approval is counted.*You cannot answer this ask/s);
  await w.vote(w.carol, asks[2], { arguments: { to: "acme", amount: 5000 } });
  await page.locator("#sheet .end").evaluate((end) => end.scrollIntoView());
  await page.locator("#sheet .more-below").waitFor({ state: "hidden" });
  await confirm(page);
  await shows(page, "#sheet h2", "Approved 1 of 3. Recorded for 1 of 3, still waiting for others.");
  await shows(page, "#sheet [data-result=missed]", "Someone has edited this action");
  assert.deepEqual([await w.voters(asks[1]), await w.voters(asks[2])], [["bob"], ["carol"]]);
  assert.equal(await page.locator(".row.ended").count(), 1);
});

test("markup in a rule's name, a group, an error or the requester's name stays text", async (t) => {
  const [w, evil] = [await team(), "<evil-tag>&amp;"];
  const when = `action.arguments["${evil}"] > 1`;
  await w.setPolicy({ name: evil, when, then: "ask", groups: [evil], exclude_requester: true });
  await w.request(pay(900, evil));
  const page = await inboxOf(t, w.carol);
  for (const part of [".row-foot", ".routed", ".needed", ".standing .warn", ".stance"]) {
    await shows(page, part, evil);
  }
  assert.equal(await page.locator("evil-tag").count(), 0);
});

test("a notification is for a new ask that the person can answer, not for a vote", async (t) => {
  const w = await team();
  const page = await inboxOf(t, w.carol);
  const shown = await recordNotifications(page);
  const ask = await w.request(pay(900));
  await page.waitForFunction(() => window.shown.length === 1);
  await row(page, await w.request(pay(901, "carol")))
    .getByText("not for you")
    .waitFor();
  await w.vote(w.bob, ask);
  await row(page, ask).getByText("1 of 2").waitFor();
  await row(page, await w.request(shell("ls"))).waitFor();
  assert.deepEqual(
    await shown(),
    [1, 2].map((count) => `builder is waiting for an answer: ${count} pending`),
  );
});
