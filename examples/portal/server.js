// An application's backend. It holds the portal's key, and gives each signed-in user a token of their own.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { Client } from "askd";
import { signedInUser, switchUser } from "./demo-sign-in.js";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */

const {
  ASKD_URL = "http://127.0.0.1:8080",
  ASKD_KEY,
  PORT = "8000",
  TOKEN_TTL_SECONDS = "900",
} = process.env;
if (!ASKD_KEY) throw new Error("Set ASKD_KEY to a key with the role portal.");
const askd = new Client({ url: ASKD_URL, apiKey: ASKD_KEY, retrySeconds: 5 });

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  `connect-src 'self' ${new URL(ASKD_URL).origin}`,
  "require-trusted-types-for 'script'",
  // Another site must not frame the page and trick the user into clicking Approve.
  "frame-ancestors 'none'",
].join("; ");

/** @param {Request} request @param {Response} response */
async function sendToken(request, response) {
  // The user comes from the session, never from anything that the browser can choose.
  const user = signedInUser(request);
  if (!user) return response.writeHead(401).end();
  const token = await askd.createToken(user, { ttlSeconds: Number(TOKEN_TTL_SECONDS) });
  response.writeHead(200, { "content-type": "application/json", "cache-control": "no-store" });
  response.end(JSON.stringify(token));
}

/** @param {Request} request @param {Response} response */
async function sendPage(request, response) {
  const page = await readFile(new URL("index.html", import.meta.url), "utf8");
  response.writeHead(200, {
    "content-type": "text/html",
    "content-security-policy": CONTENT_SECURITY_POLICY,
  });
  response.end(page.replace("{{askd}}", ASKD_URL).replace("{{user}}", signedInUser(request) ?? "nobody"));
}

/** @param {Response} response @param {URL} file @param {string} type */
async function sendFile(response, file, type) {
  const content = await readFile(file).catch(() => undefined);
  response.writeHead(content ? 200 : 404, { "content-type": type }).end(content);
}

/** @param {Request} request @param {Response} response */
async function route(request, response) {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://portal");
  const target = `${request.method} ${pathname}`;
  if (target === "POST /askd-token") return sendToken(request, response);
  if (target === "POST /session") return switchUser(request, response, searchParams.get("user"));
  if (target === "GET /") return sendPage(request, response);
  if (target === "GET /portal.css")
    return sendFile(response, new URL("portal.css", import.meta.url), "text/css");
  // The element's modules, straight from the installed package.
  const module = /^GET \/modules\/askd\/((?:\w+\/)?\w+\.js)$/.exec(target)?.[1];
  if (module) return sendFile(response, new URL(module, import.meta.resolve("askd")), "text/javascript");
  response.writeHead(404).end();
}

createServer((request, response) => {
  route(request, response).catch((error) => {
    console.error(`${request.method} ${request.url}: ${error}`);
    response.writeHead(500).end();
  });
}).listen(Number(PORT), "127.0.0.1", () => console.log(`The portal is at http://127.0.0.1:${PORT}`));
