import assert from "node:assert/strict";
import { test } from "node:test";
import { button, linkIs, shows } from "./support/inbox.js";
import { askd, assertAccessible, newContext, open, PHONE } from "./support/index.js";

test("an admin invites someone, who accepts on a phone, sees their key once and is signed in", async (t) => {
  const w = await askd.workspace();
  const admin = await open(t, w.admin);
  await admin.getByRole("link", { name: "Admin", exact: true }).click();
  await admin.getByText("Invite a person").click();
  await admin.getByLabel("Name").fill(" ana ");
  await admin.getByLabel("Email").fill("ana@");
  await admin.getByLabel("Groups").fill("finance ,\n legal");
  await button(admin, "Make the link").click();
  await shows(admin, ".field:has([name=email]:focus) [role=alert]", /^The address must be/);
  await assertAccessible(admin);
  await admin.getByLabel("Email").fill("ana@example.com");
  await button(admin, "Make the link").click();
  const link = await admin.locator("#secret").innerText();

  const page = await (await newContext(t, PHONE)).newPage();
  await page.goto(link);
  await button(page, "Accept the invitation").click();
  const key = await page.locator("#secret").innerText();
  assert.deepEqual((await askd.api(key, "me")).groups, ["finance", "legal"]);
  await button(page, "Copy").click();
  await shows(page, "#toast", /Copied|Selected/);
  await assertAccessible(page);
  await page.getByRole("link", { name: "Go to the inbox" }).click();
  await linkIs(page, "live");
  await page.goBack();
  await page.getByRole("heading", { level: 1 }).waitFor();
  assert.ok(!(await page.content()).includes(key));

  await page.goto(link);
  await button(page, "Accept the invitation").click();
  await shows(page, "[role=alert]", "That invitation has been used");
});

test("an admin changes a person, revokes their key, and suspends and resumes them", async (t) => {
  const w = await askd.workspace();
  const key = await w.key({ name: "ana", role: "operator", groups: ["a,b"], label: "laptop" });
  const page = await open(t, w.admin, { path: "/people" });
  page.on("dialog", (dialog) => dialog.accept());
  await assertAccessible(page);
  await page.getByRole("link", { name: "ana" }).click();
  await page.getByLabel("Role").selectOption("auditor");
  await page.getByLabel("Email").fill("nonsense");
  await page.getByLabel("Aliases").fill("ana-gh, slack:U01 ");
  await button(page, "Save").click();
  await shows(page, ".field:has([name=email]:focus) [role=alert]", /^The address must be/);
  await page.getByLabel("Email").fill(" ana@example.com");
  await button(page, "Save").click();
  await shows(page, ".notice.ok", "Saved.");
  const { role, email, groups, aliases } = await askd.api(key, "me");
  assert.deepEqual(
    [role, email, groups, aliases],
    ["auditor", "ana@example.com", ["a,b"], ["ana-gh", "slack:U01"]],
  );
  assert.match(
    await page.locator(".keys tbody").innerText(),
    new RegExp(`laptop\\s+${key.slice(0, 12)}….*by root`, "s"),
  );
  await assertAccessible(page);

  await button(page, "Suspend").click();
  await button(page, "Resume").click();
  await button(page, "Suspend").waitFor();
  await button(page, "Revoke the key of ana").click();
  await shows(page, ".keys .badge", "revoked");
  assert.equal(new URL(page.url()).pathname, "/principal");
  assert.equal((await askd.call(key, "GET", "me")).status, 401);
});

test("the root key switches to another workspace", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, askd.rootKey, { path: "/people" });
  await page.getByRole("combobox", { name: "Workspace" }).selectOption(w.name);
  await button(page, "Show").click();
  await page.getByRole("link", { name: "builder" }).click();
  await shows(page, ".page-head", `An agent in ${w.name}.`);
});

test("a terminal's token is shown once, after signing in and a press", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.operator, { path: "/terminal" });
  await button(page, "Show a token").click();
  const token = await page.locator("#secret").innerText();
  assert.equal((await askd.api(token, "me")).name, "ops");
  await assertAccessible(page);
  await page.reload();
  await button(page, "Show a token").waitFor();
  assert.equal(await page.locator("#secret").count(), 0);
});

test("every role's tabs fit one line of a small phone, and no page is wider than it", async (t) => {
  const w = await askd.workspace();
  const name = `<img class=planted>${"w".repeat(150)}`;
  await w.key({ name, role: "operator", groups: [name], label: name });
  await Promise.all(
    Array.from({ length: 100 }, () => w.request({ action: { name }, id: crypto.randomUUID() })),
  );
  const auditor = await w.key({ name: "cy", role: "auditor" });
  const pages = [
    "/people",
    `/principal?name=${encodeURIComponent(name)}`,
    "/keys",
    "/insights",
    "/me",
    "/terminal",
  ];
  for (const [key, paths] of [
    [w.admin, pages],
    [w.operator, ["/me"]],
    [auditor, ["/insights", "/history?state=pending"]],
  ]) {
    const page = await open(t, key, { ...PHONE, viewport: { width: 320, height: 640 } });
    for (const path of paths) {
      await page.goto(path);
      await linkIs(page, "live");
      const overflow = await page
        .locator("html, .top nav, .admin-pages")
        .evaluateAll((all) => all.map((it) => it.scrollWidth - it.clientWidth));
      assert.deepEqual(new Set(overflow), new Set([0]), path);
      const tops = await page.locator(".top nav a").evaluateAll((tabs) => tabs.map((tab) => tab.offsetTop));
      assert.equal(new Set(tops).size, 1, path);
      assert.equal(await page.locator(".planted").count(), 0);
    }
  }
});
