import assert from "node:assert/strict";
import { test } from "node:test";
import { armed, button, linkIs, recordNotifications, row, shell, shows, titleIs } from "./support/inbox.js";
import { askd, assertAccessible, open, PHONE } from "./support/index.js";
import { pay, team } from "./support/team.js";

const listed = (page) => page.locator(".row").evaluateAll((rows) => rows.map((row) => row.dataset.id));
const change = (w, name, fields) => askd.call(w.admin, "PATCH", `principals/${name}`, fields);

test("the list and the badge have only the person's own asks, and All has the others", async (t) => {
  const w = await team();
  await Promise.all(Array.from({ length: 40 }, (_, n) => w.request(pay(900 + n))));
  const own = await w.request(shell("ls"));
  const page = await open(t, w.operator);
  await titleIs(page, "(1) Pending · askd");
  assert.deepEqual(await listed(page), [own.id]);
  await assertAccessible(page);

  const other = await w.request(pay(2000));
  await page.getByRole("link", { name: "All · 41 for others" }).click();
  await page.getByText("42 listed").waitFor();
  await shows(page, "#count", /^1$/);
  await page.goto(other.url);
  await shows(page, ".stance", "You cannot answer this ask");
});

test("a phone with nothing of its own still has the way to the others' asks", async (t) => {
  const w = await team();
  await w.request(pay(900));
  const page = await open(t, w.operator, PHONE);
  await page.getByRole("link", { name: "All · 1 for others" }).waitFor();
  await shows(page, "#list-note", "Nothing is waiting for you.");
  assert.equal(await page.title(), "Pending · askd");
});

test("a vote takes an ask off the badge but not off the list, and another's edit brings it back", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900));
  const page = await open(t, w.bob);
  await titleIs(page, "(1) Pending · askd");
  await armed(page, ask);
  await button(page, "Approve").click();
  await titleIs(page, "Pending · askd");
  await row(page, ask).getByText("yours is in").waitFor();
  await shows(page, ".stance", "Your approval is counted.");

  await page.reload();
  await linkIs(page, "live");
  assert.deepEqual(await listed(page), []);
  await w.vote(w.carol, ask, { arguments: { to: "acme", amount: 800 } });
  await titleIs(page, "(1) Pending · askd");
  await row(page, ask).getByText("edited").waitFor();
});

test("an ask that escalates to the person appears, is counted and announced, and says so", async (t) => {
  const w = await askd.workspace();
  const escalate = { after: "2s", groups: ["oncall"] };
  await w.setPolicy({
    name: "payments",
    when: 'action.name == "pay"',
    then: "ask",
    groups: ["finance"],
    escalate,
  });
  const page = await open(t, await w.key({ name: "di", role: "operator", groups: ["oncall"] }));
  await linkIs(page, "live");
  const shown = await recordNotifications(page);
  const ask = await w.request(pay(900));
  await row(page, ask).getByText("escalated").waitFor();
  await titleIs(page, "(1) Pending · askd");
  await shows(page, ".escalated", "Escalated to oncall after 2s");
  await armed(page, ask);
  assert.deepEqual(await shown(), ["builder is waiting for an answer: 1 pending"]);
});

test("an open page follows a change of the person's groups and aliases", async (t) => {
  const w = await team();
  const ask = await w.request(pay(900, "Ops-GH"));
  await w.request(shell("ls"));
  const page = await open(t, w.operator);
  await titleIs(page, "(1) Pending · askd");

  await change(w, "ops", { groups: ["finance"] });
  await titleIs(page, "(2) Pending · askd");
  await row(page, ask).getByRole("link").click();
  await armed(page, ask);

  await change(w, "ops", { aliases: ["ops-gh"] });
  await titleIs(page, "(1) Pending · askd");
  await row(page, ask).getByText("not for you").waitFor();
  await shows(page, ".stance", "The agent is acting for you.");
});

test("an ask for an end user is not staff's, who can only revoke it", async (t) => {
  const w = await askd.workspace();
  await w.setPolicy({ name: "payments", when: 'action.name == "pay"', then: "ask", user: true });
  const page = await open(t, w.operator);
  await linkIs(page, "live");
  const ask = await w.request({ ...pay(60), binding: { user: "u-7" } });
  await page.getByRole("link", { name: "All · 1 for others" }).click();
  await shows(page, ".stance", "for its end user");
  assert.equal(await page.title(), "Pending · askd");
  await assertAccessible(page);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Revoke" }).click();
  await shows(page, ".ask-state", "Revoked");
  assert.equal((await w.read(ask.id)).cause, "revoked");
});
