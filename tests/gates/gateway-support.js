import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { askd, eventually, standIn, start, workspace } from "./support.js";

/** It has characters that JSON and URLs may escape. */
export const SECRET = "sk_test/0123456789+abcdef=";
export const ALLOW = { name: "all", when: "true", then: "allow" };

/** Starts a gateway for a new workspace. It has no askd key of its own. */
export async function gateway(t, upstream, { flags = [], header = "Authorization", url = askd.url } = {}) {
  const w = await workspace();
  const args = ["--listen", "127.0.0.1:0", "--workspace", w.name, "--upstream", upstream, ...flags];
  const env = { PATH: w.env.PATH, ASKD_URL: url, TOKEN: `Bearer ${SECRET}` };
  const run = start(t, ["askd", "gateway", "--header-from-env", `${header}=TOKEN`, ...args], env);
  const address = await eventually("the gateway to listen", () => {
    assert.equal(run.child.exitCode, null, run.stderr);
    return /^askd gateway is listening on (\S+)\n/.exec(run.stdout)?.[1];
  });
  return { ...w, run, address, port: Number(new URL(address).port) };
}

export function json(response, value, status = 200) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

/** An upstream that keeps the requests that it gets in `seen`. */
export async function recorder(t, reply = (response) => json(response, { id: "re_1" })) {
  const seen = [];
  const url = await standIn(t, async (incoming, response) => {
    const { method, url: target, headers } = incoming;
    seen.push({ method, target, headers, body: await buffer(incoming) });
    reply(response, seen.at(-1));
  });
  return { url, seen };
}

/** A proxy for askd, which shows whether a gateway is waiting to consume an approval. */
export async function watchedAskd(t) {
  let consuming = 0;
  const url = await standIn(t, (incoming, response) => {
    const weight = Number(incoming.url.includes("/consume"));
    const { method, headers } = incoming;
    const onward = request(askd.url + incoming.url, { method, headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    consuming += weight;
    onward.on("error", () => response.destroy());
    onward.on("close", () => {
      consuming -= weight;
    });
    response.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  return { url, consuming: (count) => eventually(`${count} consuming`, () => consuming === count) };
}

/** Sends a request to the gateway with its target as written, and returns the response once it has begun. */
export async function open(g, path, { key = g.agent, headers, body, method, signal } = {}) {
  const outgoing = request({
    host: "127.0.0.1",
    port: g.port,
    path,
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
    agent: false,
    signal,
  });
  const responded = once(outgoing, "response");
  outgoing.on("error", () => {}).end(body);
  return (await responded)[0];
}

export async function send(g, path, options) {
  const response = await open(g, path, options);
  return { status: response.statusCode, headers: response.headers, text: String(await buffer(response)) };
}

/** Checks a reply that the gateway made itself. */
export function assertFailure({ status, text }, expected, reason) {
  assert.equal(status, expected, text);
  const { error } = JSON.parse(text);
  assert.equal(error.type, "askd_error");
  assert.match(error.message, reason);
}
