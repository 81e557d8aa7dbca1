import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { armed, linkIs, row, shell } from "./support/inbox.js";
import { askd, assertAccessible, open, PHONE, startAskd } from "./support/index.js";

test("an operator suspends an agent from its ask, on a phone, and resumes it", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell("rm -rf /srv"));
  const page = await open(t, w.operator, { path: `/asks/${ask.id}`, ...PHONE });
  await page.getByRole("link", { name: "Suspend this agent" }).click();
  await page.getByRole("button", { name: "Suspend" }).click();
  const resume = page.getByRole("button", { name: "Resume builder" });
  await resume.waitFor();
  await assertAccessible(page);
  assert.equal((await w.read(ask.id)).cause, "suspended");
  assert.equal((await askd.call(w.agent, "POST", "asks", shell("ls"))).body.code, "suspended");

  await resume.click();
  await page.getByRole("heading", { name: "No agent is suspended" }).waitFor();
  await w.request(shell("ls"));
});

test("every tab of the top bar is in view on a narrow phone", async (t) => {
  const w = await askd.workspace();
  await w.request(shell("ls"));
  const page = await open(t, w.admin, PHONE);
  await linkIs(page, "live");
  for (const width of [320, 390, 521]) {
    await page.setViewportSize({ width, height: 640 });
    const covered = await page.locator(".top nav a").evaluateAll((tabs) =>
      tabs.flatMap((tab) => {
        const { right, top, height } = tab.getBoundingClientRect();
        return tab.contains(document.elementFromPoint(right - 2, top + height / 2)) ? [] : [tab.textContent];
      }),
    );
    assert.deepEqual(covered, [], `at ${width} px`);
  }
});

test("after a restore the inbox warns beside the buttons, and tells an admin until they dismiss it", async (t) => {
  const server = await startAskd();
  t.after(() => server.close());
  const w = await server.workspace();
  const ask = await w.request(shell("./deploy production"));
  const psql = join(process.env.ASKD_PG_BIN ?? "", "psql");
  const restored = "UPDATE installation SET identity = 'restored'";
  execFileSync(psql, ["-X", "-h", join(server.dataDir, "postgres"), "-U", "askd", "-c", restored, "askd"]);

  const page = await open(t, w.admin, { baseURL: server.url });
  await page.getByText("This ask may have been answered before").waitFor();
  const notice = page.getByText("are as of the backup");
  await notice.waitFor();
  await assertAccessible(page);

  const phone = await open(t, w.admin, {
    baseURL: server.url,
    ...PHONE,
    viewport: { width: 320, height: 640 },
  });
  await row(phone, ask).getByRole("link").tap();
  await armed(phone, ask);
  const { height } = await phone.locator(".ask-body").boundingBox();
  assert.ok(height > 250, `on a phone the action has ${height} px`);

  await page.getByRole("button", { name: "Dismiss" }).click();
  await notice.waitFor({ state: "detached" });
});

test("a vote that an edit made void is shown with its reason", async (t) => {
  const w = await askd.workspace();
  await w.setPolicy({ name: "two", when: "true", then: "ask", approvals: 2 });
  const ask = await w.request({ action: { name: "refund", arguments: { amount: 240 } }, editable: true });
  await w.approve(ask.id, { reason: "I checked the invoice." });
  await askd.api(w.admin, `asks/${ask.id}/answer`, { decision: "approve", arguments: { amount: 120 } });
  const page = await open(t, w.operator, { path: `/asks/${ask.id}` });
  assert.match(
    await page.locator(".votes .void").innerText(),
    /ops: .?I checked the invoice\..*void: the action was edited/s,
  );
  await assertAccessible(page);
});
