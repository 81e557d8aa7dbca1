// Fetches the page at this address with the proof, which a navigation cannot carry, and writes it into this document.
//
// It blocks the parser on purpose. The browser then treats the page as the navigation's own response: it paints nothing
// sooner, and restores the scroll position after a reload or Back.
{
  /** @param {string} text */
  const showText = (text) => {
    document.write('<meta name="viewport" content="width=device-width"><title>askd</title><pre></pre>');
    const pre = /** @type {HTMLElement} */ (document.querySelector("pre"));
    Object.assign(pre.style, { whiteSpace: "pre-wrap", overflowWrap: "anywhere" });
    pre.textContent = text;
  };

  // This script cannot import prefix.js, so it finds the prefix in the same way.
  const { src } = /** @type {HTMLScriptElement} */ (document.currentScript);
  const prefix = new URL("../..", src).pathname.slice(0, -1);
  const path = location.pathname.slice(prefix.length);
  const address = location.href.replace(/#.*/, "");
  const request = new XMLHttpRequest();
  try {
    request.open("GET", address, false);
    request.setRequestHeader("askd-proof", localStorage.getItem(`askd.proof${prefix}`) ?? "none");
    request.send();
    if (request.status === 401 && path !== "/login") {
      location.replace(`${prefix}/login?next=${encodeURIComponent(path + location.search)}`);
    } else if (request.responseURL !== address) {
      location.replace(request.responseURL);
    } else if (request.getResponseHeader("content-type")?.startsWith("text/html")) {
      document.write(request.responseText);
    } else {
      showText(request.responseText);
    }
  } catch {
    showText("askd cannot be reached, or this site may not use local storage. Reload to try again.");
  }
}
