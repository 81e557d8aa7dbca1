import assert from "node:assert/strict";
import { test } from "node:test";
import { linkIs, row } from "./support/inbox.js";
import { askd, assertAccessible, eventually, open, PHONE } from "./support/index.js";

const shell = (command, binding = {}) => ({ action: { name: "shell", arguments: { command } }, binding });
const rows = (page) => page.locator("tbody tr");

/** Presses a button that asks first, and gives the question. */
async function confirm(page, button, isAccepted) {
  const asked = page.waitForEvent("dialog").then(async (dialog) => {
    await (isAccepted ? dialog.accept() : dialog.dismiss());
    return dialog.message();
  });
  await button.click();
  return asked;
}

test("the history is filtered with its form, and a row opens its ask", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.operator, { path: "/history" });
  await page.getByRole("heading", { name: "No history yet" }).waitFor();
  const denied = await w.deny((await w.request(shell("rm -rf /srv", { user: "u-7" }))).id, "No.");
  await w.deny((await w.request(shell("reboot", { user: "u-8" }))).id);
  await w.approve((await w.request(shell("ls", { user: "u-7" }))).id);
  await page.reload();
  assert.equal(await rows(page).count(), 3);
  await assertAccessible(page);

  await page.getByLabel("State").selectOption("denied");
  await page.getByLabel("Binding").fill("user=u-7");
  await page.keyboard.press("Enter");
  await page.waitForURL(/state=denied/);
  assert.match(await rows(page).innerText(), /shell\s+rm -rf \/srv.*builder.*Denied.*ops/s);
  await rows(page).getByRole("link").click();
  await page.waitForURL(denied.url);
});

test("the history is filtered in the words of its badges, and Approved finds all that were approved", async (t) => {
  const w = await askd.workspace();
  const act = (ask, verb, body = {}) => askd.api(w.agent, `asks/${ask.id}/${verb}`, body);
  const approve = (ask) => w.approve(ask.id);
  const consume = (ask) => act(ask, "consume", { action: ask.action, binding: ask.binding });
  const report = (status) => (ask) => act(ask, "outcome", { status });
  const cancel = (ask) => act(ask, "cancel");
  const revoke = ({ binding }) => askd.api(w.operator, "asks/revoke", { binding });
  const stories = {
    approved: [approve],
    consumed: [approve, consume],
    succeeded: [approve, consume, report("succeeded")],
    failed: [approve, consume, report("failed")],
    denied: [(ask) => w.deny(ask.id)],
    cancelled: [cancel],
    revoked: [approve, revoke],
  };
  for (const [name, steps] of Object.entries(stories)) {
    const ask = await w.request(shell(name, { call: name }));
    for (const step of steps) await step(ask);
  }
  const found = {
    Approved: ["revoked", "failed", "succeeded", "consumed", "approved"],
    Consumed: ["failed", "succeeded", "consumed"],
    Succeeded: ["succeeded"],
    Failed: ["failed"],
    Denied: ["denied"],
    Cancelled: ["cancelled"],
    Revoked: ["revoked"],
    Expired: [],
  };
  const page = await open(t, w.operator, { path: "/history" });
  for (const badge of await rows(page).locator(".badge").allInnerTexts()) assert.ok(badge in found, badge);
  for (const [label, commands] of Object.entries(found)) {
    await page.getByLabel("State").selectOption({ label }, { timeout: 10_000 });
    await page.getByRole("button", { name: "Filter" }).click();
    await page.waitForURL(new RegExp(`state=${label}`, "i"));
    assert.deepEqual(await rows(page).locator(".mono").allInnerTexts(), commands, label);
  }
});

test("a filter ignores stray spaces, and a row of the history has the ask's title", async (t) => {
  const w = await askd.workspace();
  const refund = { action: { name: "refund" }, binding: { user: "u-17" }, title: "Refund order 88" };
  for (const request of [refund, shell("ls")]) await w.deny((await w.request(request)).id);
  const page = await open(t, w.operator, { path: "/history" });
  await page.getByLabel("Agent").fill(" builder");
  await page.getByLabel("Action").fill("refund ");
  await page.getByLabel("Binding").fill("user = u-17");
  await page.keyboard.press("Enter");
  await page.waitForURL(/binding=/);
  assert.equal(await rows(page).count(), 1);
  assert.match(await rows(page).innerText(), /Refund order 88/);
});

test("a parameter that a mail program adds to a link changes no page", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.admin);
  // The page of keys shows this time, which is stored in the background.
  await eventually("the key's use to be stored", async () => {
    const { items } = await askd.api(w.admin, "keys");
    return items.find((key) => key.name === "admin").last_used_at;
  });
  const text = async (address) => {
    await page.goto(address);
    await linkIs(page, "live");
    return page.locator("main").innerText();
  };
  for (const path of ["/", "/history", "/grants", "/keys", "/people", "/insights", "/me"]) {
    assert.equal(await text(`${path}?utm_source=x&fbclid=y`), await text(path));
  }
  const ask = await w.request(shell("make release"));
  assert.match(await text(`${ask.url}?utm_source=x`), /make release/);
  await text("/?utm_source=x");
  await row(page, await w.request(shell("later"))).waitFor();
});

test("the history goes back a page as well as on, and keeps its filter", async (t) => {
  const w = await askd.workspace();
  const request = (n) => w.request(shell(`job-${n}`, { user: "u-7" }));
  await Promise.all(Array.from({ length: 101 }, (_, n) => request(n)));
  await askd.api(w.agent, "asks/cancel", { binding: { user: "u-7" } });
  await request("revoked");
  await askd.api(w.operator, "asks/revoke", { binding: { user: "u-7" } });
  const page = await open(t, w.operator, { path: "/history?state=cancelled" });
  const listed = () => rows(page).locator(".mono").allInnerTexts();
  const turn = async (name) => {
    await Promise.all([
      page.waitForEvent("load"),
      page.getByRole("link", { name }).click({ timeout: 10_000 }),
    ]);
    return listed();
  };
  const pages = [await listed(), await turn("Next page"), await turn("Next page")];
  assert.deepEqual([pages.flat().length, new Set(pages.flat()).size], [101, 101]);
  assert.deepEqual([await turn("Previous page"), await turn("Previous page")], [pages[1], pages[0]]);
});

test("revoking a grant or a key keeps the page and the filter, and says which one went", async (t) => {
  const w = await askd.workspace();
  for (let n = 0; n < 22; n++) {
    await w.approve((await w.request(shell(`job-${n}`))).id, { grant: { scope: "always" } });
  }
  for (let n = 0; n < 100; n++) await w.key({ name: `bot-${n}`, role: "agent" });
  await w.key({ name: "leaver", role: "operator" });
  const page = await open(t, w.admin);
  const cases = [
    ["/grants?agent=builder", /shell to builder is revoked.*job-21/s],
    ["/keys", /key of the operator leaver.* is revoked/],
  ];
  for (const [path, says] of cases) {
    await page.goto(path);
    await page.getByRole("link", { name: "Next page" }).click();
    await page.waitForURL(/cursor=/);
    const before = page.url();
    await Promise.all([
      page.waitForEvent("load"),
      confirm(page, page.getByRole("button", { name: "Revoke" }).last(), true),
    ]);
    assert.equal(page.url().replace(/&revoked=.*/, ""), before);
    assert.match(await page.locator(".notice.ok").innerText(), says);
  }
});

test("a short name stays on one line in the table of keys, however wide the other columns are", async (t) => {
  const only = { project: "a-project-with-a-long-name", environment: "production-eu-west" };
  const groups = ["finance", "security", "platform-engineering"];
  await askd.api(askd.rootKey, "keys", { name: "wide", role: "operator", groups, only, ttl_seconds: 600 });
  const page = await open(t, askd.rootKey, { path: "/keys" });
  for (const width of [1280, 900, 390]) {
    await page.setViewportSize({ width, height: 800 });
    const { height } = await rows(page).filter({ hasText: "you" }).locator(".who").boundingBox();
    assert.ok(height < 30, `${height} px high at ${width} px`);
    const hidden = await page.locator(".table-wrap").evaluate((it) => it.scrollWidth - it.clientWidth);
    assert.ok(width === 900 || hidden === 0, `${hidden} px are out of sight at ${width} px`);
  }
});

/** Sends the key form, and gives the message that stands beside `field`, which must have the focus. */
async function refusedAt(page, field) {
  await page.getByRole("button", { name: "Make key" }).click();
  await page.locator(".form-fields:not([inert]), #secret").waitFor();
  const beside = page.locator(`.field:has([name=${field}]:focus)`).getByRole("alert");
  assert.equal(await beside.count(), 1, await page.locator("main").innerText());
  return beside.innerText();
}

test("the key form says what is wrong beside the field, in its own words", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.admin, { path: "/keys" });
  await page.getByLabel("Name").fill("ops ");
  await page.getByLabel("Only for").fill("user=u-7, team=a");
  assert.match(await refusedAt(page, "only"), /^Bindings go one to a line/);
  await assertAccessible(page);
  await page.getByLabel("Only for").fill("user=u-7\nteam=a");
  assert.match(await refusedAt(page, "role"), /^ops already has the role operator/);
  await page.getByLabel("Role").selectOption("operator");
  await page.getByLabel("Groups").fill("finance");
  assert.match(await refusedAt(page, "groups"), /^ops is in no group\. Leave this empty/);
  await page.getByLabel("Name").fill("policy:x");
  assert.match(await refusedAt(page, "name"), /^The name must not begin/);
});

test("the key form makes a new workspace only once its name is confirmed", async (t) => {
  const page = await open(t, askd.rootKey, { path: "/keys" });
  const keysOf = async (name) => (await askd.api(askd.rootKey, `keys?workspace=${name}`)).items.length;
  await page.getByLabel("Name").fill("first");
  for (const name of ["defualt", "new-team"]) {
    await page.getByLabel("Workspace", { exact: true }).fill(name);
    assert.match(await refusedAt(page, "workspace"), new RegExp(`no workspace named ${name}`));
    await page.getByLabel(`Make the workspace ${name}`).check();
  }
  await assertAccessible(page);
  await page.getByRole("button", { name: "Make key" }).click();
  await page.getByText("It is for the workspace new-team").waitFor();
  assert.deepEqual([await keysOf("defualt"), await keysOf("new-team")], [0, 1]);
});

test("a grant says what it covers, and is revoked only once that is confirmed", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell("npm test", { user: "u-7", session: "s-81", call: "c-1" }));
  await w.approve(ask.id, { grant: { scope: "session", max_uses: 5 } });
  const page = await open(t, w.operator, { path: "/grants" });
  const card = await page.locator(".grant").innerText();
  for (const part of ["builder", "npm test", "s-81", "u-7", "0 of 5"]) assert.ok(card.includes(part), card);
  await assertAccessible(page);

  const revoke = page.getByRole("button", { name: "Revoke" });
  await confirm(page, revoke, false);
  assert.equal((await w.read(ask.id)).state, "approved");
  await confirm(page, revoke, true);
  await page.getByText("is revoked").waitFor();
  assert.equal((await w.read(ask.id)).cause, "revoked");
  assert.equal(await page.locator(".grant").count(), 0);
  await page.goto("/grants?state=revoked");
  assert.match(await page.locator(".grant").innerText(), /Revoked by\s+ops/);
  await assertAccessible(page);
});

test("an admin makes a key, sees its secret once, and revokes it", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.admin, { path: "/keys" });
  await page.getByLabel("Name").fill("portal");
  await page.getByLabel("Role").selectOption("operator");
  await page.getByLabel("Label").fill(" kiosk ");
  await page.getByLabel("Expires").selectOption("in a day");
  await page.getByLabel("Only for").fill("user=u-7\nteam = a=b\n");
  await page.getByRole("button", { name: "Make key" }).click();
  const secret = await page.locator("#secret").innerText();
  await assertAccessible(page);
  const key = (await askd.api(w.admin, "keys")).items.at(-1);
  assert.deepEqual([key.name, key.role, key.only], ["portal", "operator", { user: "u-7", team: "a=b" }]);
  assert.equal(key.label, "kiosk");
  assert.equal(Date.parse(key.expires_at) - Date.parse(key.created_at), 86_400_000);
  assert.equal((await askd.call(secret, "GET", "grants")).status, 200);

  await page.getByRole("link", { name: "Done" }).click();
  const revoke = page.getByRole("button", { name: "Revoke the key of portal" });
  await revoke.waitFor();
  assert.ok(!(await page.content()).includes(secret));
  assert.match(await confirm(page, page.getByRole("button", { name: "key of admin" }), false), /signed out/);
  assert.match(await confirm(page, revoke, true), /portal/);
  await rows(page).filter({ hasText: "portal" }).getByText("revoked").waitFor();
  assert.equal((await askd.call(secret, "GET", "grants")).status, 401);
  await assertAccessible(page);
});

test("a second press, a reload and Back make no second key, and do not show the secret again", async (t) => {
  const w = await askd.workspace();
  const page = await open(t, w.admin, { path: "/keys" });
  const made = async () => (await askd.api(w.admin, "keys")).items.filter((key) => key.name === "once");
  await page.getByLabel("Name").fill("admin");
  await page.getByRole("button", { name: "Make key" }).click();
  await page.getByRole("alert").waitFor();
  await page.getByLabel("Name").fill("once");
  await page.locator(".form-fields").evaluate((form) => [form.requestSubmit(), form.requestSubmit()]);
  const secret = await page.locator("#secret").innerText();
  await page.getByRole("link", { name: "History" }).click();
  await page.waitForURL("**/history");
  await page.goBack();
  await page.getByRole("button", { name: "Revoke the key of once" }).waitFor();
  assert.ok(!(await page.content()).includes(secret));
  await page.reload();
  assert.equal((await made()).length, 1);
});

test("markup, hidden characters and long words stay text, and fit a phone", async (t) => {
  const w = await askd.workspace();
  const markup = `"><img src=x class=planted>`;
  const text = `${markup}\u202e${"w".repeat(200)}`;
  const agent = await w.key({ name: markup, role: "agent", only: { [text]: text } });
  const ask = await askd.api(agent, "asks", {
    action: { name: text, arguments: { [text]: text } },
    binding: { [text]: text },
  });
  await w.approve(ask.id, { grant: { scope: "always" } });

  const page = await open(t, w.admin, { path: "/history", ...PHONE });
  for (const path of [`/history?agent=${encodeURIComponent(markup)}`, "/grants", "/keys"]) {
    await page.goto(path);
    const shown = await page.locator("main").innerText();
    assert.ok(shown.includes(markup) && shown.includes("U+202E") && !shown.includes("\u202e"), shown);
    assert.equal(await page.locator(".planted").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width, path);
    await assertAccessible(page);
  }
});
