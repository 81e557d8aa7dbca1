// The system's Chromium, and axe-core in it.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** A name for this machine at which plain HTTP is no secure context, like an address on a LAN. */
export const INSECURE_HOST = "askd.test";

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
  const onPath = names.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)));
  const found = process.env.CHROMIUM_BIN || onPath.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or name it in CHROMIUM_BIN.");
  return found;
}

/** Options are Playwright's. */
export function launchChromium(options = {}) {
  return chromium.launch({
    executablePath: findChromium(),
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
