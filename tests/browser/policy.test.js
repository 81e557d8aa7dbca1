import assert from "node:assert/strict";
import { test } from "node:test";
import { answered, armed, button, confirm, inboxWith, shell, shows } from "./support/inbox.js";
import { askd, assertAccessible, open, PHONE } from "./support/index.js";

const inShop = (command) => shell(command, { binding: { session: "s-1", cwd: "/srv/shop" } });

test("the grant dialog offers a prefix, and starts on the narrowest choice", async (t) => {
  const { w, page, ask } = await inboxWith(t, [inShop("cargo test cart")]);
  await armed(page, ask);
  await page.keyboard.press("w");
  assert.equal(await page.getByRole("radio", { name: "exactly this command" }).isChecked(), true);
  await page.getByRole("radio", { name: "cargo test" }).check();
  await assertAccessible(page);
  await confirm(page);
  await answered(w, ask);
  assert.equal((await w.request(inShop("cargo test checkout"))).state, "approved");
});

test("a repeated ask says who denied it, and can be denied for the session", async (t) => {
  const w = await askd.workspace();
  await w.setPolicy({ name: "reads", when: 'part.effect == "read"', then: "allow" });
  await w.deny((await w.request(inShop("ls && git push"))).id, "Open a <b>pull request</b>.");
  const ask = await w.request(inShop("ls && git push"));
  const page = await open(t, w.operator, { path: `/asks/${ask.id}`, ...PHONE });
  await shows(page, ".denied-before", "Open a <b>pull request</b>.");
  await page.getByText("No rule allows").waitFor();
  await armed(page, ask);
  await assertAccessible(page);
  await button(page, "Deny for session").click();
  assert.equal((await answered(w, ask)).state, "denied");
  assert.equal((await w.request(inShop("ls && git push"))).state, "denied");
});

test("an admin sees hits and budgets, and applies a suggestion after its test", async (t) => {
  const w = await askd.workspace();
  const limit = { max: 100, per: "24h", sum: "action.arguments.amount" };
  await w.setPolicy({ name: "small refunds", when: 'action.name == "refund"', then: "allow", limit });
  await w.request({ action: { name: "refund", arguments: { amount: 40.1 } } });
  for (const name of ["cart", "checkout", "search"]) {
    await w.approve((await w.request(inShop(`cargo test ${name}`))).id);
  }
  const page = await open(t, w.admin, { path: "/policy" });
  await shows(page, "tr", "59.9 of 100 per 24h");
  await assertAccessible(page);
  await button(page, "Add to a draft").click();
  await shows(page, "[role=status]", "saved 3 of 3");
  await assertAccessible(page);
  assert.equal((await w.request(inShop("cargo test tax"))).state, "pending");
  await button(page, "Apply the tested draft").click();
  await page.getByText("Version 2").waitFor();
  assert.equal((await w.request(inShop("cargo test rates"))).state, "approved");

  const broken = '[[rules]]\nname = "typo"\nwhen = "prat.effect"\nthen = "allow"';
  await page.getByLabel("The draft, as TOML").fill(broken);
  await button(page, "Check and test").click();
  await shows(page, "[role=alert]", "Line 3");
  assert.equal(await page.getByLabel("The draft, as TOML").inputValue(), broken);
});
