import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { answered, armed, button, linkIs, shell } from "./support/inbox.js";
import { assertAccessible, eventually, newContext, startAskd } from "./support/index.js";
import { startProvider } from "./support/provider.js";

const person = (name, ...groups) => [name, { email: `${name}@example.com`, email_verified: true, groups }];
const people = Object.fromEntries([
  person("ana", "staff", "treasury"),
  person("bo", "staff", "treasury"),
  person("cy", "staff"),
  person("di", "it"),
  person("eve", "visitors"),
]);

describe("single sign-on", () => {
  let provider;
  let server;
  let w;

  before(async () => {
    provider = await startProvider(people);
    const env = {
      ...provider.env,
      ASKD_OIDC_WORKSPACE: "team",
      ASKD_OIDC_ADMINS: "it",
      ASKD_OIDC_OPERATORS: "staff",
      ASKD_OIDC_GROUPS: "treasury=finance",
    };
    server = await startAskd({ env });
    provider.register(server.url);
    w = await server.workspace("team");
  });

  after(async () => {
    provider?.close();
    await server?.close();
  });

  /** A new profile that has gone to `path`, and from there to the provider. */
  async function atProvider(t, path = "/") {
    const page = await (await newContext(t, { baseURL: server.url })).newPage();
    await page.goto(path);
    await button(page, "Continue with single sign-on").click();
    return page;
  }

  async function logIn(page, login) {
    await page.getByLabel("Login").fill(login);
    await button(page, "Go").click();
  }

  const signedIn = (page, login) => page.getByLabel(`Signed in as ${login}@example.com`);

  async function signOn(t, login, path) {
    const page = await atProvider(t, path);
    await logIn(page, login);
    await signedIn(page, login).waitFor();
    return page;
  }

  async function approve(page, ask) {
    await armed(page, ask);
    await page.keyboard.press("Control+Enter");
  }

  test("an ask's url leads through the provider back to the ask, and signing out ends the session", async (t) => {
    const ask = await w.request(shell("make release"));
    const page = await signOn(t, "cy", ask.url);
    assert.equal(page.url(), ask.url);
    await approve(page, ask);
    assert.equal((await answered(w, ask)).answer.by, "cy@example.com");

    const cookies = await page.context().cookies(server.url);
    await signedIn(page, "cy").click();
    await button(page, "Sign out").click();
    await button(page, "Continue with single sign-on").waitFor();
    await assertAccessible(page);
    await page.context().addCookies(cookies);
    await page.goto("/history");
    assert.equal(new URL(page.url()).pathname, "/login");

    // The provider still knows who it is.
    await button(page, "Continue with single sign-on").click();
    await page.waitForURL("/history");
  });

  test("someone whose claims give no role is refused, and can use another account", async (t) => {
    const page = await atProvider(t, "/grants");
    await logIn(page, "eve");
    assert.match(await page.getByRole("alert").innerText(), /eve@example.com has no access/);
    assert.deepEqual(await page.context().cookies(server.url), []);
    assert.equal(new URL(page.url()).search, "");
    await assertAccessible(page);

    await button(page, "Use another account").click();
    await logIn(page, "cy");
    await page.waitForURL("/grants");
  });

  test("what the provider says when someone cancels is shown as text", async (t) => {
    const page = await atProvider(t);
    await button(page, "Cancel").click();
    assert.match(await page.getByRole("alert").innerText(), /access_denied.*The <b>user<\/b> cancelled/);
  });

  test("a sign-in that one browser began signs no other in", async (t) => {
    const page = await atProvider(t);
    const sentBack = page.waitForRequest((request) => request.url().includes("/callback?code="));
    await page.route("**/login/oidc/callback", (route) => route.abort());
    await logIn(page, "di");
    const other = await (await newContext(t)).newPage();
    await other.goto((await sentBack).url());
    assert.match(await other.getByRole("alert").innerText(), /did not begin in this browser/);
  });

  test("groups from the claims count in a vote, and a key in the same name is the same vote", async (t) => {
    await w.setPolicy({
      name: "pay",
      when: 'action.name == "pay"',
      then: "ask",
      approvals: 2,
      groups: ["finance"],
    });
    const ask = await w.request({ action: { name: "pay", arguments: { euros: 900 } } });
    const voters = async () => (await w.read(ask.id)).votes.map((vote) => vote.by);

    const outsider = await signOn(t, "cy", ask.url);
    const status = await outsider.evaluate(async ({ id, digest }) => {
      const headers = { "askd-proof": localStorage.getItem("askd.proof") };
      const body = JSON.stringify({ decision: "approve", digest });
      return (await fetch(`/inbox/asks/${id}/answer`, { method: "POST", headers, body })).status;
    }, ask);
    assert.equal(status, 403);

    await approve(await signOn(t, "ana", ask.url), ask);
    await eventually("a vote", async () => (await voters()).length > 0);
    const key = await w.key({ name: "ana@example.com", role: "operator", groups: ["finance"] });
    assert.equal(
      (await server.api(key, `asks/${ask.id}/answer`, { decision: "approve" })).ask.state,
      "pending",
    );

    await approve(await signOn(t, "bo", ask.url), ask);
    assert.equal((await answered(w, ask)).state, "approved");
    assert.deepEqual(await voters(), ["ana@example.com", "bo@example.com"]);
  });

  test("an admin signs someone out, and their open page says so", async (t) => {
    const [page, admin] = [await signOn(t, "bo"), await signOn(t, "di", "/people")];
    await linkIs(page, "live");
    assert.match(await admin.getByRole("row", { name: "bo@example.com" }).innerText(), /operator\s+finance/);
    await admin.getByRole("link", { name: "bo@example.com" }).click();
    await linkIs(admin, "live");
    await assertAccessible(admin);
    admin.once("dialog", (dialog) => dialog.accept());
    await button(admin, "Sign out bo@example.com").click();
    await linkIs(page, "signed-out");
  });
});
