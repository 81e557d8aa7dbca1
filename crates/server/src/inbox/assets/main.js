// What every signed-in page runs.
import { showTimes, startClock } from "./clock.js";
import "./copy.js";
import { all, around, define, one, run, write } from "./dom.js";
import { eraseDrafts } from "./drafts.js";
import { saveExport } from "./export.js";
import { startKeys } from "./keys.js";
import { goLive, onLive } from "./live.js";
import { startNotifying } from "./notify.js";
import { currentPath, withPrefix } from "./prefix.js";
import { showPush, startPush } from "./push.js";
import { signOut, submit } from "./submit.js";

const LINKS = { connecting: "Connecting", live: "Live", lost: "Disconnected", "signed-out": "Signed out" };
const { title } = document;

onLive(({ link, mine }) => {
  one("#link").dataset.link = link;
  write(one("#link span"), LINKS[link]);
  one("#lost").hidden = link !== "lost";
  one("#signed-out").hidden = link !== "signed-out";
  write(one("#count"), String(mine.size));
  one("#count").hidden = mine.size === 0;
  const isStale = link === "lost" || link === "signed-out";
  const shown = isStale ? `(${LINKS[link]}) ${title}` : mine.size > 0 ? `(${mine.size}) ${title}` : title;
  if (document.title !== shown) document.title = shown;
});

/** Brings up to date the content that a form's reply has put in the page. */
function prepareContent() {
  showTimes(one("#main"));
  showPush();
}

document.addEventListener("click", (event) => {
  for (const menu of all(".menu[open]")) {
    if (menu !== around(event, ".menu")) menu.removeAttribute("open");
  }
  run(around(event, "[data-do]")?.dataset.do, event);
});

document.addEventListener("submit", (event) => {
  const question = around(event, "[data-confirm]")?.dataset.confirm;
  const isScripted = around(event, ".ask, .sheet-form, #filter");
  const change = around(event, "main form[method=post]");
  if (isScripted || change) event.preventDefault();
  if (change instanceof HTMLFormElement && (!question || confirm(question))) submit(change, prepareContent);
});

define({
  "sign-out"() {
    eraseDrafts();
    signOut();
  },
  export: saveExport,
  help: () => /** @type {HTMLDialogElement} */ (one("#help")).showModal(),
  close: (event) => /** @type {HTMLDialogElement | null} */ (around(event, "dialog"))?.close(),
});

// The browser may keep this page in memory for Back, and by then the session may have ended. So the page is hidden as
// it is left, and loaded again if it is shown.
addEventListener("pagehide", (event) => event.persisted && document.body.toggleAttribute("hidden", true));
addEventListener("pageshow", (event) => event.persisted && location.reload());

one("#signed-out a").setAttribute(
  "href",
  withPrefix(`/login?next=${encodeURIComponent(currentPath() + location.search)}`),
);
startClock();
startKeys();
startPush();
if (document.querySelector("#inbox")) await import("./inbox.js");
else if (document.querySelector("#pane")) await import("./answering.js");
goLive();
startNotifying();
