// The system's Firefox, which Playwright drives over WebDriver BiDi.
// A Playwright of the same age as Firefox ESR. Later ones send commands that it does not know.
import { firefox } from "playwright-for-firefox";
import { findBrowser } from "./chromium.js";

/** Besides what Playwright turns off, these keep Firefox from calling any server of its own accord. */
const OFFLINE = {
  // The tests name their servers by address.
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "browser.region.network.url": "",
  "dom.push.connection.enabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
};

export function launchFirefox() {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: findBrowser("Firefox", ["firefox", "firefox-esr"]),
    firefoxUserPrefs: OFFLINE,
    // A release build ignores `services.settings.server` without this.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    timeout: 180_000,
  });
}
