// The element <askd-approvals>, in examples/portal with its own backend, on another origin than askd's.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { askdBinary, repository } from "../node/askd.mjs";
import { assertAccessible, eventually, newContext, PHONE, startAskd } from "./support/index.js";
import { freeOrigin } from "./support/origin.js";

const example = join(repository, "examples/portal");
const run = (program, args, options) => promisify(execFile)(program, args, { cwd: repository, ...options });
const refund = (amount) => ({ name: "refund", arguments: { order: "A-1017", amount } });

/** Buttons fade in as they are armed, and one that is measured halfway through has too little contrast. */
async function assertAccessibleWhenArmed(page) {
  const buttons = page.locator("askd-approvals button");
  await buttons.evaluateAll((all) => {
    for (const button of all) button.style.transition = "none";
  });
  await eventually("the buttons are armed", () =>
    buttons.evaluateAll((all) => all.every((button) => button.ariaDisabled !== "true")),
  );
  await assertAccessible(page);
}

describe("the approvals element in the example portal", () => {
  let origin;
  let server;
  before(async () => {
    for (const folder of ["clients/typescript", "examples/portal"])
      await run("scripts/node-modules", [folder]);
    await run("clients/typescript/node_modules/.bin/tsc", ["-p", "clients/typescript"]);
    origin = await freeOrigin();
    server = await startAskd({ flags: ["--cors-origins", origin] });
  });
  after(() => server?.close());

  /** Starts the example with its policy in a new workspace, and opens it as alice. */
  async function setUp(t, { ttlSeconds = 900, ...options } = {}) {
    const space = await server.workspace();
    const env = { ASKD_URL: server.url, ASKD_KEY: space.admin };
    await run(askdBinary(), ["policy", "apply", join(example, "policy.toml")], { env });
    const key = await server.api(space.admin, "keys", { name: "shop", role: "portal" });
    const backend = spawn(process.execPath, [join(example, "server.js")], {
      env: { ...env, ASKD_KEY: key.secret, PORT: new URL(origin).port, TOKEN_TTL_SECONDS: ttlSeconds },
    });
    const exited = once(backend, "exit");
    t.after(() => backend.kill() && exited);
    await Promise.race([once(backend.stdout, "data"), exited]);
    const ask = (action, fields) => space.request({ action, binding: { user: "alice" }, ...fields });
    const ended = (id) =>
      eventually("an answer", () => space.read(id).then((found) => found.state !== "pending" && found));
    return { space, key, ask, ended, ...(await open(t, "alice", options)) };
  }

  async function open(t, user, options) {
    const page = await (await newContext(t, { baseURL: origin, ...options })).newPage();
    const says = (text) => page.getByText(text).waitFor();
    await page.goto("/");
    await says("Sign in to see your requests.");
    await page.getByRole("button", { name: `Sign in as ${user}` }).click();
    await says("Nothing needs your answer.");
    const shows = (...names) =>
      eventually(
        `the list ${names}`,
        async () => `${await page.locator("h3").allTextContents()}` === `${names}`,
      );
    /** Presses again if the element refuses the press, as it does when a click has had to scroll to its button. */
    async function press(name) {
      const button = page.getByRole("button", { name, exact: true }).first();
      await eventually(`a press of ${name} that counts`, async () => {
        await button.click();
        return !(await page.getByText("Nothing was sent.").count());
      });
    }
    return { page, says, shows, press, element: page.locator("askd-approvals") };
  }

  test("each user sees their own asks come and go, and nobody else's", async (t) => {
    const { space, ask, shows, says } = await setUp(t);
    const bob = await open(t, "bob");
    const first = await ask({ name: "first" });
    await ask({ name: "for-bob" }, { binding: { user: "bob" } });
    await ask({ name: "second" });
    await shows("first", "second");
    await says("2 requests need your answer.");
    await bob.shows("for-bob");
    await server.api(space.agent, `asks/${first.id}/cancel`, {});
    await shows("second");
  });

  test("the backend gives a token only for the signed-in user", async (t) => {
    const { ask, page } = await setUp(t);
    assert.equal((await fetch(`${origin}/askd-token`, { method: "POST" })).status, 401);
    const { id } = await ask({ name: "for-bob" }, { binding: { user: "bob" } });
    const { token } = await (
      await page.request.post("/askd-token?user=bob", { data: { user: "bob" } })
    ).json();
    assert.equal((await server.call(token, "GET", `asks/${id}`)).status, 404);
  });

  test("the user approves one ask, and denies another with a reason", async (t) => {
    const { ask, ended, page, element, press, says, shows } = await setUp(t);
    const first = await ask(refund(20));
    const event = element.evaluate(
      (host) =>
        new Promise((resolve) =>
          host.addEventListener("askd-answer", ({ detail }) => resolve(detail.ask.id)),
        ),
    );
    await press("Approve");
    const { answer } = await ended(first.id);
    assert.deepEqual([answer.decision, answer.via, await event], ["approve", "user", first.id]);
    await says("refund: You approved this request.");
    await shows();

    const second = await ask(refund(30));
    await page.getByLabel("Reason").fill("Wrong order.");
    await press("Deny");
    const denied = await ended(second.id);
    assert.deepEqual([denied.state, denied.answer.reason], ["denied", "Wrong order."]);
  });

  test("the user answers questions, and chooses a plan's mode", async (t) => {
    const { ask, ended, page, press, says, shows } = await setUp(t);
    const options = [{ label: "Red" }, { label: "Blue", description: "Ships later" }];
    const questions = [
      { header: "Colour", question: "Which one?", options, allow_other: true },
      {
        header: "Extras",
        question: "Anything else?",
        options: [{ label: "Box" }, { label: "Card" }],
        multi_select: true,
      },
    ];
    const question = await ask({ name: "ask_user", arguments: { questions } }, { kind: "question" });
    await page.getByLabel("Blue").check();
    await press("Send answer");
    await says("Answer every question first.");
    await assertAccessibleWhenArmed(page);
    await page.getByLabel("Another answer").fill("Green");
    for (const label of ["Box", "Card"]) await page.getByLabel(label).check();
    await press("Send answer");
    assert.deepEqual((await ended(question.id)).answer.answers, [
      { header: "Colour", selected: ["Green"] },
      { header: "Extras", selected: ["Box", "Card"] },
    ]);
    await shows();

    const steps = { plan: "1. Cancel\n2. Reorder", modes: ["auto", "step"] };
    const plan = await ask({ name: "review_plan", arguments: steps }, { kind: "plan" });
    await says("2. Reorder");
    await page.getByLabel("step").check();
    await press("Approve");
    assert.equal((await ended(plan.id)).answer.mode, "step");
  });

  test("an ask that also needs staff waits for them after the user approves", async (t) => {
    const { space, ask, page, press, says, shows } = await setUp(t);
    const { id } = await ask(refund(900));
    await press("Approve");
    await says("It is waiting for staff.");
    assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
    await assertAccessibleWhenArmed(page);
    assert.equal((await space.approve(id)).state, "approved");
    await shows();
  });

  test("an approval counts only for the version that was shown", async (t) => {
    const { space, ask, ended, page, press, says } = await setUp(t);
    const { id } = await ask(refund(900), { editable: true });
    const editFirst = async (route) => {
      await space.approve(id, { arguments: refund(750).arguments });
      await route.continue();
    };
    await page.route("**/answer", editFirst, { times: 1 });
    await press("Approve");
    await says("Your answer was not recorded. The request has changed");
    await says("Staff changed this request.");
    assert.match(await page.locator("[part=arguments]").innerText(), /amount\s+750$/);
    await press("Approve");
    assert.equal((await ended(id)).answer.arguments.amount, 750);
  });

  test("a card that has just appeared or moved takes no click", async (t) => {
    const { space, ask, page, element, says, shows } = await setUp(t);
    const clickOnNextChange = () =>
      element.evaluate((host) => {
        const click = () => host.shadowRoot.querySelector("button").click();
        host.addEventListener("askd-change", click, { once: true });
      });
    await clickOnNextChange();
    const first = await ask({ name: "first" });
    await says("Nothing was sent.");
    const second = await ask({ name: "second" });
    await page.getByRole("button", { name: "Approve", disabled: false }).nth(1).waitFor();
    await clickOnNextChange();
    await server.api(space.agent, `asks/${first.id}/cancel`, {});
    await shows("second");
    await says("Nothing was sent.");
    assert.equal((await space.read(second.id)).state, "pending");
  });

  test("the keyboard answers, and focus then moves to the next card but not to its buttons", async (t) => {
    const { ask, page, element, shows } = await setUp(t, { viewport: { width: 1280, height: 1200 } });
    for (const name of ["first", "second"]) await ask({ name });
    await shows("first", "second");
    await page.getByLabel("Reason").first().focus();
    await page.keyboard.press("Tab");
    await page.getByRole("button", { name: "Approve", disabled: false }).nth(1).waitFor();
    await page.keyboard.press("Enter");
    await shows("second");
    assert.equal(await element.evaluate((host) => host.shadowRoot.activeElement.part.value), "card");
  });

  test("an agent's text stays text, with every digit and hidden character shown, at a phone's width", async (t) => {
    const { space, page, says } = await setUp(t, PHONE);
    const text = "<img src=x onerror=alert(1)>\u202e\u200b\u00a0";
    const kept = ["👨‍👩‍👧", "می‌خواهم", `${"x".repeat(5000)}TAIL`];
    const deep = JSON.parse(`${'{"a":['.repeat(12)}"BOTTOM"${"]}".repeat(12)}`);
    const action = {
      name: text,
      arguments: { [text]: text, id: "ID", kept, deep, tall: `e${"\u0301".repeat(9)}` },
    };
    const body = JSON.stringify({ action, binding: { user: "alice" }, title: text, detail: text });
    await space.request(body.replace('"ID"', "[9007199254740993, 0.10000000000000001]"));
    await says("In the agent’s words");
    const shown = await page.locator("[part=card]").textContent();
    assert.equal(shown.split("<img src=x onerror=alert(1)>U+202EU+200BU+00A0").length - 1, 5);
    for (const part of ["9007199254740993", "0.10000000000000001", "BOTTOM", "\u0301U+0301", ...kept]) {
      assert.ok(shown.includes(part), part);
    }
    assert.equal(await page.locator("img").count(), 0);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 390));
    await assertAccessibleWhenArmed(page);
  });

  test("short tokens are renewed with no break, and what the user has typed is kept", async (t) => {
    const { ask, ended, page, element, press } = await setUp(t, { ttlSeconds: 12 });
    const { id } = await ask(refund(20));
    await page.getByLabel("Reason").fill("Thanks.");
    await element.evaluate((host) => {
      window.states = new Set();
      host.addEventListener("askd-change", ({ detail }) => states.add(detail.state));
    });
    for (let count = 0; count < 2; count++) await page.waitForResponse("**/askd-token");
    await press("Approve");
    assert.equal((await ended(id)).answer.reason, "Thanks.");
    assert.deepEqual(await page.evaluate(() => [...states]), ["live"]);
  });

  test("an answer that gets a 401 is sent again with a new token", async (t) => {
    const { ask, ended, page, press } = await setUp(t);
    const { id } = await ask(refund(20));
    const spoil = (route) =>
      route.continue({ headers: { ...route.request().headers(), authorization: "Bearer old" } });
    await page.route("**/answer", spoil, { times: 1 });
    await Promise.all([page.waitForResponse("**/askd-token"), press("Approve")]);
    assert.equal((await ended(id)).state, "approved");
  });

  test("the list follows a change of user and a sign-out that happen elsewhere", async (t) => {
    const { ask, page, says, shows } = await setUp(t, { ttlSeconds: 2 });
    for (const user of ["alice", "bob"]) await ask({ name: `for-${user}` }, { binding: { user } });
    await shows("for-alice");
    // Alice's session stays valid, because a renewal with her cookie may be on its way.
    const reply = await fetch(`${origin}/session?user=bob`, { method: "POST", redirect: "manual" });
    const [name, value] = reply.headers.get("set-cookie").split(";")[0].split("=");
    await page.context().addCookies([{ name, value, url: origin, httpOnly: true, sameSite: "Strict" }]);
    await shows("for-bob");
    await page.request.post("/session");
    await says("Sign in to see your requests.");
    await shows();
  });

  test("when the portal's key is revoked, it clears the list and retries ever more slowly", async (t) => {
    const { space, key, ask, page, says, shows } = await setUp(t);
    await ask({ name: "first" });
    await shows("first");
    let tries = 0;
    page.on("request", (request) => request.url().endsWith("/askd-token") && tries++);
    await server.call(space.admin, "DELETE", `keys/${key.id}`);
    await shows();
    await says("Disconnected");
    await sleep(3000);
    await eventually("a second try", () => tries >= 2);
    assert.ok(tries <= 4, `${tries} tries`);
  });

  test("it explains an outage, and catches up afterwards", async (t) => {
    const { ask, press, says, shows } = await setUp(t);
    await ask({ name: "kept" });
    await shows("kept");
    await server.stop();
    try {
      await says("Disconnected");
      await press("Approve");
      await says("It is safe to send it again.");
    } finally {
      await server.start();
    }
    await ask({ name: "later" });
    await shows("kept", "later");
    await says("2 requests need your answer.");
  });

  test("it takes tokens from a function, and stops when it leaves the page", async (t) => {
    const { key, ask, page, element, shows } = await setUp(t);
    await ask({ name: "for-carol" }, { binding: { user: "carol" } });
    const token = await server.api(key.secret, "tokens", { user: "carol" });
    await element.evaluate((host, token) => {
      host.getToken = async () => token;
    }, token);
    await shows("for-carol");
    const [closed] = await Promise.all([
      page.waitForEvent("requestfailed"),
      element.evaluate((host) => host.remove()),
    ]);
    assert.equal(new URL(closed.url()).pathname, "/v1/stream");
  });

  test("the page's CSS variables style it", async (t) => {
    const { ask, page, element } = await setUp(t);
    await ask(refund(20));
    const style = (part, name) =>
      page.locator(`[part~=${part}]`).evaluate((node, name) => getComputedStyle(node)[name], name);
    assert.equal(await style("approve", "backgroundColor"), "rgb(11, 107, 87)");
    await element.evaluate((host) => host.style.setProperty("--askd-radius", "3px"));
    assert.equal(await style("card", "borderRadius"), "3px");
  });
});
