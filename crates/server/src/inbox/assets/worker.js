// The one stream that all tabs share: over HTTP/1.1 a browser has only six connections to a host. A shared worker
// outlives any one tab, goes on while one is frozen, and needs no secure context.
import { setWorkerCredentials } from "./proof.js";
import { Stream } from "./stream.js";

/** Changes within this time go out together. */
const GATHER_MS = 50;
/** Tabs hear at least this often, and so can tell that the worker is alive. */
const QUIET_MS = 5000;

/** A tab asks, and gets one reply, so nothing piles up for one that is frozen or gone. @type {Set<MessagePort>} */
const waiting = new Set();
let version = 1;
let isGathering = false;

function reply() {
  isGathering = false;
  const message = { version, live: stream.live };
  for (const port of waiting) port.postMessage(message);
  waiting.clear();
}

function replySoon() {
  if (!isGathering) setTimeout(reply, GATHER_MS);
  isGathering = true;
}

const stream = new Stream(() => {
  version++;
  replySoon();
});
setInterval(reply, QUIET_MS);

self.addEventListener("connect", (event) => {
  for (const port of /** @type {MessageEvent} */ (event).ports) {
    port.onmessage = ({ data: { known, credentials } }) => {
      const isNewSession = setWorkerCredentials(credentials);
      if (isNewSession) stream.stop();
      if (isNewSession || known === 0) stream.wake();
      waiting.add(port);
      if (known !== version) replySoon();
    };
  }
});
