// The system's Chromium, and axe-core in it.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** A name for this machine at which plain HTTP is no secure context, like an address on a LAN. */
export const INSECURE_HOST = "askd.test";

/** The path in the variable `NAME_BIN`, or else that of the first of `programs` that is on PATH. */
export function findBrowser(name, programs) {
  const variable = `${name.toUpperCase()}_BIN`;
  const onPath = programs.flatMap((file) => process.env.PATH.split(delimiter).map((dir) => join(dir, file)));
  const found = process.env[variable] || onPath.find(existsSync);
  if (!found) throw new Error(`${name} is not on PATH. Install it, or name it in ${variable}.`);
  return found;
}

/** Options are Playwright's. */
export function launchChromium(options = {}) {
  return chromium.launch({
    executablePath: findBrowser("Chromium", [
      "chromium",
      "chromium-browser",
      "google-chrome",
      "google-chrome-stable",
    ]),
    args: ["--no-proxy-server", `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1`],
    timeout: 180_000,
    ...options,
  });
}

/** What axe-core finds serious or critical on the page, one line each. */
export async function accessibilityFaults(page) {
  // Not a script element, which the content security policy would refuse.
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.target}: ${node.failureSummary}`));
}
