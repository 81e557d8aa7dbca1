import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { button, refund, shell, shows } from "./support/inbox.js";
import { askd, assertAccessible, open } from "./support/index.js";

const rows = (page) => page.locator(".history tbody tr");

async function exported(page, format) {
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    button(page, `Export as ${format}`).click(),
  ]);
  return {
    name: file.suggestedFilename(),
    lines: (await readFile(await file.path(), "utf8")).trim().split("\n"),
  };
}

test("an auditor finds a refund by its order number, and exports what was found", async (t) => {
  const w = await askd.workspace();
  await w.deny((await w.request(shell("ls"))).id);
  const denied = await w.deny((await w.request(refund(1, { order: "ORD-48213" }))).id);
  const pending = await w.request(refund(2, { order: "ORD-48213" }));
  const page = await open(t, await w.key({ name: "cy", role: "auditor" }), { path: "/history" });
  await page.getByLabel("Text").fill(" 48213 ");
  await page.getByLabel("Through (UTC)").fill(pending.created_at.slice(0, 10));
  await button(page, "Filter").click();
  await page.waitForURL(/q=/);
  assert.deepEqual(await rows(page).locator(".badge").allInnerTexts(), ["Pending", "Denied"]);
  await assertAccessible(page);

  const csv = await exported(page, "CSV");
  assert.deepEqual([csv.name, csv.lines.length], ["asks.csv", 3]);
  const { lines } = await exported(page, "JSON lines");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).id),
    [pending.id, denied.id],
  );

  await page.route("**/inbox/export*", (route) => route.abort());
  await button(page, "Export as CSV").click();
  await shows(page, "#toast", "nothing was saved");
});

test("an admin erases one ask, and then all of a user's, each after reading what stays", async (t) => {
  const w = await askd.workspace();
  const ofUser = (command) => w.request(shell(command, { binding: { user: "u-7" } }));
  const [one, other] = [await ofUser("first secret"), await ofUser("second secret")];
  const page = await open(t, w.admin, { path: `/asks/${one.id}` });
  await page.getByRole("link", { name: "Erase this ask's content" }).click();
  await shows(page, ".solo", "What stays: the action's name, the binding");
  await assertAccessible(page);
  await button(page, "Erase").click();
  await page.getByText("have been erased").waitFor();
  assert.equal((await w.read(other.id)).action.arguments.command, "second secret");

  await page.goto("/history");
  await page.getByRole("link", { name: "Erase a user's content" }).click();
  await page.getByLabel("User").fill(" u-7 ");
  await button(page, "Continue").click();
  await button(page, "Erase").click();
  await shows(page, ".notice.ok", "erased 1 ask, and revoked 1 live ask");
  assert.deepEqual((await w.read(other.id)).action.arguments, {});
});

test("the figures of Insights lead to the asks that they count", async (t) => {
  const w = await askd.workspace();
  await w.deny((await w.request(shell("ls"))).id);
  await w.request(shell("pwd"));
  await askd.api(w.agent, `asks/${(await w.request({ ...refund(1), ttl_seconds: 1 })).id}?wait=30`);
  const page = await open(t, await w.key({ name: "cy", role: "auditor" }));
  const links = [
    [".totals a >> nth=0", 3],
    [".totals a >> nth=1", 1],
    [".columns a:has(rect) rect >> nth=0", 3],
    ['.bars a:has-text("shell") >> nth=0', 2],
  ];
  for (const [link, count] of links) {
    await page.getByRole("link", { name: "Insights" }).click();
    await page.locator(link).click();
    await page.waitForURL(/history/);
    assert.equal(await rows(page).count(), count, link);
  }
  await page.getByRole("link", { name: "Insights" }).click();
  await page.getByRole("link", { name: "7 days" }).click();
  await page.waitForURL(/days=7/);
  await page.getByText("Show as a table").click();
  assert.equal(await page.locator(".days tbody tr").count(), 7);
  await assertAccessible(page);
});
