// One askd and one browser for all the tests in a process. A test gets a workspace and a browser profile of its own.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { startAskd } from "../../node/askd.mjs";
import { accessibilityFaults, launchChromium } from "./chromium.js";
import { launchFirefox } from "./firefox.js";

export { eventually, startAskd } from "../../node/askd.mjs";

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

const isFirefox = process.env.ASKD_TEST_BROWSER === "firefox";
const launch = isFirefox ? launchFirefox : launchChromium;

/** Playwright cannot touch the screen of a stock Firefox, so there it clicks. */
export const tap = (locator, options) => (isFirefox ? locator.click(options) : locator.tap(options));

export let askd;
export let browser;

before(async () => {
  const starts = [
    startAskd().then((server) => (askd = server)),
    launch().then((launched) => (browser = launched)),
  ];
  // If one fails, the other must still be there to be closed.
  await Promise.allSettled(starts);
  await Promise.all(starts);
});

after(async () => {
  await browser?.close();
  await askd?.close();
});

/**
 * A signed-out profile, in the shared browser or the one in `using`. The test fails if a script in it throws, or breaks
 * the content security policy.
 */
export async function newContext(t, { using = browser, ...options } = {}) {
  const context = await using.newContext({
    baseURL: askd.url,
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(60_000);
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error().stack));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) errors.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  return context;
}

/** Signs a page in with the form. */
export async function signIn(page, key, path = "/") {
  await page.goto(`/login?next=${encodeURIComponent(path)}`);
  await page.locator("input[name=key]").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL((url) => url.pathname !== "/login");
}

/** A page at `path` in a new profile, signed in with `key`. Other options are Playwright's, for the context. */
export async function open(t, key, { path = "/", ...options } = {}) {
  const page = await (await newContext(t, options)).newPage();
  await signIn(page, key, path);
  return page;
}

/** A request as the page's own script would send it, with the cookie and the proof. */
export async function fetchAs(page, url, options = {}) {
  const proof = await page.evaluate(() => localStorage.getItem("askd.proof"));
  return page.request.fetch(url, { headers: { "askd-proof": proof }, ...options });
}

/** Checks the page as it stands with axe-core, in light and in dark. Firefox cannot be told which to use. */
export async function assertAccessible(page) {
  for (const colorScheme of isFirefox ? ["light"] : ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await accessibilityFaults(page), [], `in ${colorScheme}`);
  }
}
