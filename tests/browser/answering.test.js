import assert from "node:assert/strict";
import { test } from "node:test";
import {
  answered,
  armed,
  button,
  confirm,
  inboxWith,
  linkIs,
  plan,
  questions,
  row,
  sentAnswers,
  sentDigests,
  shell,
} from "./support/inbox.js";
import { askd, assertAccessible, open, PHONE, tap } from "./support/index.js";

test("Ctrl+Enter approves the open ask with its digest, and opens the next", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("make test"), shell("make deploy")]);
  const sent = await sentDigests(page);
  await armed(page, asks[0]);
  await assertAccessible(page);
  await page.keyboard.press("Control+Enter");
  await armed(page, asks[1]);

  const { answer } = await w.read(asks[0].id);
  assert.deepEqual([answer.decision, answer.by, answer.reason], ["approve", "ops", null]);
  assert.deepEqual(await sent(), [asks[0].digest]);
  assert.equal((await w.read(asks[1].id)).state, "pending");
});

test("d, a reason and Ctrl+Enter deny, and the letters of the reason are no shortcuts", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("rm -rf /")]);
  await armed(page, ask);
  await page.keyboard.type("dask ops, please");
  await page.keyboard.press("Control+Enter");
  const { answer } = await answered(w, ask);
  assert.deepEqual([answer.decision, answer.reason], ["deny", "ask ops, please"]);
  await page.locator(".verdict", { hasText: "Denied by ops: ask ops, please" }).waitFor();
  // The focus has left the field, so the next ask to arrive opens.
  await armed(page, await w.request(shell("ls")));
});

test("a held key answers one ask, however long it is held", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two")]);
  const sent = sentAnswers(page);
  await armed(page, asks[0]);
  await page.keyboard.down("Control");
  await page.keyboard.down("Enter");
  for (let repeats = 0; repeats < 3; repeats++) {
    await armed(page, asks[1]);
    await page.keyboard.down("Enter");
  }
  await page.keyboard.up("Enter");
  await armed(page, asks[1]);
  assert.equal(sent.length, 1);
  assert.equal((await w.read(asks[1].id)).state, "pending");
});

test("hammering a key or a button never answers an ask that has only just appeared", async (t) => {
  const { w, page, asks } = await inboxWith(t, [shell("one"), shell("two")]);
  const sent = sentAnswers(page);
  await armed(page, asks[0]);
  // In the page, so that a busy machine cannot stretch the gaps. It goes on for three times the pause.
  await page.evaluate(async (next) => {
    for (let presses = 0; presses < 150; ) {
      document.body.dispatchEvent(
        new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }),
      );
      document.querySelector("[data-do=approve]").click();
      if (document.querySelector(".ask").dataset.id === next) presses++;
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }, asks[1].id);
  assert.equal(sent.length, 1);
  assert.equal((await w.read(asks[1].id)).state, "pending");
});

test("an edit is shown as a diff first, and keeps every digit and carriage return", async (t) => {
  const rest = String.raw`"account":9007199254740993,"body":"a\r\nb","script":"\nfirst\nsecond"`;
  const request = `{"editable":true,"action":{"name":"pay","arguments":{"memo":"rent","amount":1.10,${rest}}}}`;
  const { w, page, ask } = await inboxWith(t, [request]);
  const sent = await sentDigests(page);
  await armed(page, ask);
  await page.keyboard.press("e");
  await page.getByLabel("memo").fill('the "March" rent');
  await page.getByLabel("amount").fill("0.10000000000000000001");
  await assertAccessible(page);
  await page.keyboard.press("Control+Enter");
  await page.locator(".preview ins", { hasText: "0.10000000000000000001" }).waitFor();
  assert.equal(await page.locator(".preview del").count(), 2);
  assert.deepEqual(await sent(), []);

  await confirm(page);
  const { answer } = await answered(w, ask);
  const { text } = await askd.call(w.operator, "GET", `asks/${ask.id}`);
  assert.ok(text.includes(`{"memo":"the \\"March\\" rent","amount":0.10000000000000000001,${rest}}`), text);
  assert.deepEqual(await sent(), [answer.digest]);
  await page.locator(".original ins", { hasText: "March" }).waitFor();
});

test("an edit that is no change, or is not JSON, is refused with the cause and nothing typed is lost", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("ls", { editable: true })]);
  await button(page, "Edit").click();
  await button(page, "Review the changes").click();
  await page.getByText("Nothing has been changed").waitFor();
  await button(page, "Edit all as JSON").click();
  await page.getByLabel("Arguments, as JSON").fill('{"command": "ls", "command": "pwd"}');
  await button(page, "Review the changes").click();
  await page.locator("#sheet .field-fault", { hasText: /^This is not valid JSON.*command/ }).waitFor();

  await page.keyboard.press("Escape");
  await button(page, "Edit").click();
  assert.match(await page.getByLabel("Arguments, as JSON").inputValue(), /"pwd"/);
  await page.getByLabel("Arguments, as JSON").fill('{"command": "pwd", "all": true}');
  await button(page, "Review the changes").click();
  await button(page, "Approve with edits").click();
  assert.deepEqual((await answered(w, ask)).answer.arguments, { command: "pwd", all: true });
});

test("allowing for the session says what it covers, and covers just that", async (t) => {
  const call = (session, id) => shell("make test", { binding: { user: "u-7", session, call: id } });
  const { w, page, ask } = await inboxWith(t, [call("s-81", "1")]);
  await armed(page, ask);
  await page.keyboard.press("s");
  const chosen = await page.locator(":checked + .covers").innerText();
  assert.match(chosen, /builder.*exactly this command.*"s-81".*"u-7"/);
  await page.locator("#sheet .command", { hasText: "make test" }).waitFor();
  await page.getByLabel("Further uses").fill("5");
  await assertAccessible(page);
  await confirm(page);
  await answered(w, ask);

  const [grant] = (await askd.api(w.operator, "grants")).items;
  assert.deepEqual([grant.scope, grant.max_uses], ["session", 5]);
  assert.equal((await w.request(call("s-81", "2"))).state, "approved");
  assert.equal((await w.request(call("s-82", "3"))).state, "pending");
});

test("always allowing lasts as long as was chosen, and only what an ask can take is offered", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("ls")]);
  await armed(page, ask);
  assert.equal(await page.locator("[data-do=session], [data-do=edit]").count(), 0);
  await page.keyboard.press("w");
  await page.getByLabel("Lasts").selectOption("1 hour");
  await confirm(page);
  await page.locator(".verdict", { hasText: "always allowed" }).waitFor();
  const [grant] = (await askd.api(w.operator, "grants")).items;
  assert.equal(Date.parse(grant.expires_at) - Date.parse(grant.created_at), 3_600_000);
});

test("a question is a form that must be complete, and its labels go back exactly", async (t) => {
  const options = (...labels) => labels.map((label) => ({ label, description: `About ${label}` }));
  const { w, page, ask } = await inboxWith(t, [
    questions(
      { header: "Re\r\ngion\0", question: "Where?", options: options("Europe", "As\r\nia\0") },
      { header: "Checks", question: "Which?", options: options("lint", "unit", "load"), multi_select: true },
      { header: "Name", question: "Called what?", allow_other: true },
    ),
  ]);
  await armed(page, ask);
  await assertAccessible(page);
  await page.keyboard.type("213");
  await button(page, "Send answers").click();
  await page.getByText("Answer each question first").waitFor();
  await page.keyboard.type("atlas");
  await page.getByText("Add a note").last().click();
  await page.getByRole("textbox", { name: "Note" }).fill("for now");
  await page.keyboard.press("Control+Enter");
  assert.deepEqual((await answered(w, ask)).answer.answers, [
    { header: "Re\r\ngion\0", selected: ["As\r\nia\0"] },
    { header: "Checks", selected: ["lint", "load"] },
    { header: "Name", selected: ["atlas"], note: "for now" },
  ]);
});

test("a plan is edited as plain text and approved in a mode", async (t) => {
  const { w, page, ask } = await inboxWith(t, [plan("# Steps\n1. Drop the column", ["auto", "step"])]);
  await armed(page, ask);
  await assertAccessible(page);
  await page.keyboard.type("2e");
  await page.locator("#sheet").getByLabel("plan").fill("# Steps\n1. Back up\n2. Drop the column");
  await button(page, "Review the changes").click();
  await confirm(page);
  const { answer } = await answered(w, ask);
  assert.deepEqual([answer.mode, answer.arguments.plan], ["step", "# Steps\n1. Back up\n2. Drop the column"]);
});

test("whoever loses the race is told who answered first, and how", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("deploy")]);
  await page.route("**/answer", async (route) => {
    await askd.api(w.admin, `asks/${ask.id}/answer`, { decision: "deny", reason: "Freeze until Monday" });
    await route.continue();
  });
  await button(page, "Approve").click();
  await page.getByText("Your answer was not recorded").waitFor();
  await page.locator(".verdict", { hasText: "Denied by admin: Freeze until Monday" }).waitFor();
  await row(page, ask).getByText("Denied by admin").waitFor();
  await assertAccessible(page);
});

test("an answer that gets no reply says so, keeps its reason, and can be sent again", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("deploy")]);
  await page.route("**/answer", (route) => route.abort(), { times: 1 });
  await page.getByLabel("Reason").fill("Too risky");
  await button(page, "Deny").click();
  await page.getByText("askd did not confirm your answer").waitFor();
  await button(page, "Deny").click();
  assert.equal((await answered(w, ask)).answer.reason, "Too risky");
});

test("an ask's own link answers it, and its timeline follows it to its outcome", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell("deploy"));
  const page = await open(t, w.operator, { path: new URL(ask.url).pathname });
  await armed(page, ask);
  await page.keyboard.press("Control+Enter");
  await answered(w, ask);
  await askd.api(w.agent, `asks/${ask.id}/consume`, shell("deploy"));
  await askd.api(w.agent, `asks/${ask.id}/outcome`, { status: "failed", note: "No space left" });
  await page.getByText("No space left").waitFor();
  assert.deepEqual(await page.locator(".timeline li > span").allInnerTexts(), [
    "Requested by builder",
    "Approved by ops",
    "Consumed by builder",
    "Reported as failed by builder",
  ]);
  await assertAccessible(page);
});

test("an auditor reads an ask, and has nothing to answer it with", async (t) => {
  const w = await askd.workspace();
  await w.request(shell("deploy"));
  const page = await open(t, await w.key({ name: "audit", role: "auditor" }));
  const sent = sentAnswers(page);
  await linkIs(page, "live");
  await page.locator(".ask .command", { hasText: "deploy" }).waitFor();
  await page.keyboard.type("deswx*");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+Enter");
  await page.keyboard.press("?");
  await page.getByRole("heading", { name: "Keyboard shortcuts" }).waitFor();
  await assertAccessible(page);
  assert.equal(await page.locator("[data-answers], .row input").count(), 0);
  assert.deepEqual(sent, []);
});

test("on a phone the list and the ask take turns, and nothing is wider than the screen", async (t) => {
  const long = shell(`echo ${"x".repeat(300)}`, { editable: true, binding: { session: "s".repeat(200) } });
  const { w, page, ask } = await inboxWith(t, [long], PHONE);
  const overflow = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("html, .ask-body, .list-body")].some(
        (it) => it.scrollWidth > it.clientWidth,
      ),
    );
  assert.equal(await overflow(), false);
  await assertAccessible(page);
  await tap(row(page, ask).getByRole("link"));
  await armed(page, ask);
  assert.equal(await row(page, ask).isVisible(), false);
  assert.equal(await overflow(), false);
  await assertAccessible(page);

  await page.goBack();
  await tap(row(page, ask).getByRole("link"));
  await tap(button(page, "Approve"));
  assert.equal((await answered(w, ask)).state, "approved");
});
