// The gateway's handling of requests and replies, with a client that sends what it is told to.
import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  ALLOW,
  assertFailure,
  gateway,
  json,
  open,
  recorder,
  SECRET,
  send,
  watchedAskd,
} from "./gateway-support.js";
import { askd, eventually, standIn, start, workspace } from "./support.js";

const MIB = 1 << 20;
const MASK = "*".repeat(SECRET.length);
const typed = (type, body) => ({ headers: { "content-type": type }, body });
const asJson = (body) => typed("application/json", body);
const asForm = (body) => typed("application/x-www-form-urlencoded", body);

async function setUp(t, { reply, base = "", ...options } = {}) {
  const { url, seen } = await recorder(t, reply);
  return { g: await gateway(t, url + base, options), seen, upstream: url + base };
}

async function allowing(t, options) {
  const it = await setUp(t, options);
  await it.g.setPolicy(ALLOW);
  return it;
}

const paths = (...list) => list.map((path) => [path]);
const posts = (...list) => list.map((options) => ["/a", options]);
const headers = (...list) => posts(...list.map((it) => ({ headers: it })));
const AMBIGUOUS = [
  ["a dot segment", /dot segment/, paths("/a/../b", "/./a", "/a/..", "/a/%2e%2E/b", "/a/.%2e", "/a/..%20/b")],
  [
    "an unclear path",
    /its path/,
    paths("//a", "/a//b", "/a;b", "/a\\b", "/a%5cb", "/a%2Fb", "/%2541", "/a%3f", "/a%23", "/a%00"),
  ],
  ["a broken escape", /percent-encoded/, paths("/a%", "/a%zz", "/%c0%ae", "/a?b=%ff")],
  [
    "a key twice",
    /twice|duplicate/,
    [
      ...paths("/a?b=1&b=2", "/a?b=1&B=2", "/a?b=1&%62=2", "/a?b=1&b[]=2"),
      ...posts(
        asJson('{"b":1,"b":2}'),
        asJson('{"b":1,"\\u0062":2}'),
        asJson('[{"c":{"b":1,"B":2}}]'),
        asForm("b=1&b=2"),
      ),
      ["/a?b=1", asForm("B=2")],
      ["/a?b=1", asJson('{"b":2}')],
    ],
  ],
  [
    "a parameter that overrides the method",
    /override/,
    [
      ...paths("/a?_method=DELETE", "/a?%5FMETHOD=DELETE", "/a?.method=DELETE"),
      ...posts(
        asForm("_method=DELETE"),
        asJson('{"_method":"DELETE"}'),
        typed(
          "multipart/form-data; boundary=x",
          '--x\r\nContent-Disposition: form-data; name="_method"\r\n\r\nDELETE\r\n--x--',
        ),
      ),
    ],
  ],
  [
    "a header that changes its meaning",
    /could change/,
    [
      ...headers(
        { "X-HTTP-Method-Override": "DELETE" },
        { "X-Method-Override": "DELETE" },
        { "X-Original-URL": "/b" },
        { "X-Rewrite-URL": "/b" },
        { X_Account: "1" },
        { upgrade: "websocket", connection: "upgrade" },
      ),
      ["/a", { headers: { "content-type": "text/plain", "content-encoding": "gzip" }, body: gzipSync("b") }],
    ],
  ],
  ["a repeated header", /repeated/, headers({ "x-account": ["1", "2"] })],
  ["a body with no content type", /without a content type/, posts({ body: "b=1" })],
  [
    "another character set",
    /UTF-8/,
    posts(
      typed("text/plain; charset=latin1", "b"),
      typed('application/json; charset=utf-8; Charset="utf-16"', "{}"),
      typed("text/plain, application/json", "{}"),
      asForm(Buffer.from([98, 61, 255])),
    ),
  ],
  [
    "a form that could be read otherwise",
    /another format/,
    posts(asForm('{"b":1}'), asForm(" [1]"), asForm("b=1;c=2")),
  ],
  ["JSON that is not one value", /JSON is unclear/, posts(asJson("{} {}"), asJson("{b:1}"))],
  ["an unusual method", /the method/, posts({ method: "TRACE" }, { method: "PURGE" })],
];

test("an ambiguous request is refused without an ask, even where a rule would allow it", async (t) => {
  const { g, seen } = await allowing(t);
  for (const [what, reason, requests] of AMBIGUOUS) {
    await t.test(`a request with ${what} is refused`, async () => {
      for (const [path, options] of requests) {
        const reply = await send(g, path, options);
        assert.equal(reply.status, 400, JSON.stringify([path, options]));
        assertFailure(reply, 400, reason);
      }
    });
  }
  assert.deepEqual([await g.list(), seen], [[], []]);
});

test("the path, query and headers that are sent are those that are shown", async (t) => {
  const { g, seen, upstream } = await allowing(t, { base: "/api", flags: ["--binding", "env=test"] });
  const kept = { accept: "text/plain", "x-account": "acct_1" };
  const dropped = {
    cookie: "a=1",
    "user-agent": "test",
    "x-forwarded-for": "127.0.0.1",
    traceparent: "00",
    "accept-encoding": "gzip",
  };
  const target = "/%72efunds/caf%C3%A9/?q=a+b%26c&ids[]=1&flag&ids[]=2";
  await send(g, target, { method: "DELETE", headers: { ...kept, ...dropped } });
  const [ask] = await g.list();
  const query = { q: "a b&c", "ids[]": ["1", "2"], flag: "" };
  assert.deepEqual(ask.action.arguments, {
    upstream,
    method: "DELETE",
    path: "/refunds/café/",
    query,
    headers: kept,
    body: null,
  });
  assert.equal(ask.binding.env, "test");
  const { "user-agent": agent, ...sent } = seen[0].headers;
  const own = {
    host: new URL(upstream).host,
    authorization: `Bearer ${SECRET}`,
    "accept-encoding": "identity",
  };
  assert.deepEqual([seen[0].method, seen[0].target, sent], ["DELETE", `/api${target}`, { ...kept, ...own }]);
  assert.match(agent, /^askd\//);
});

test("each kind of body is shown in full, and sent byte for byte", async (t) => {
  const { g, seen } = await allowing(t);
  for (const [options, shown] of [
    [asJson(' {"b": [1, {"c": "é"}]}\n'), { body: { b: [1, { c: "é" }] } }],
    [typed("application/vnd.api+json; charset=UTF-8", "[1]"), { body: [1] }],
    [asForm("b=%C3%A9+1&c[]=1&c[]=2"), { body: { b: "é 1", "c[]": ["1", "2"] } }],
    [typed("text/csv", "b,c\r\n"), { body: "b,c\r\n" }],
    [typed("application/octet-stream", "\0\x01"), { body_base64: "AAE=" }],
    [typed("image/png", Buffer.from([255, 0, 1])), { body_base64: "/wAB" }],
  ]) {
    assert.equal((await send(g, "/a", options)).status, 200);
    const { upstream, method, path, query, headers, ...body } = (await g.list()).at(-1).action.arguments;
    assert.deepEqual(body, shown);
    assert.deepEqual(seen.at(-1).body, Buffer.from(options.body));
  }
  await send(g, "/a", asJson('{"amount":9007199254740993}'));
  const { text } = await askd.call(g.operator, "GET", `asks/${(await g.list()).at(-1).id}`);
  assert.match(text, /"amount":9007199254740993\b/);
});

test("neither a redirect, a target nor a Host header takes a request to another server", async (t) => {
  const other = await recorder(t);
  const { host } = new URL(other.url);
  const reply = (response) => response.writeHead(307, { location: other.url }).end();
  const { g, seen, upstream } = await allowing(t, { reply });
  assertFailure(await send(g, `${other.url}/a`), 400, /not as a proxy/);
  assertFailure(await send(g, `//${host}/a`), 400, /empty segment/);
  for (const [path, headers] of [["/a"], [`/@${host}/a`], ["/a", { host, "x-forwarded-host": host }]]) {
    const redirect = await send(g, path, { headers });
    assert.deepEqual([redirect.status, redirect.headers.location], [307, other.url]);
    assert.equal(seen.at(-1).headers.host, new URL(upstream).host);
    assert.equal(seen.at(-1).headers["x-forwarded-host"], undefined);
  }
  assert.deepEqual([seen.length, other.seen], [3, []]);
});

test("the credential is in no reply, ask or log, and a cookie does not come back", async (t) => {
  const spellings = [SECRET, SECRET.replaceAll("/", "\\/"), encodeURIComponent(SECRET)];
  const reply = (response, { headers }) =>
    response
      .writeHead(401, { "x-echo": headers.authorization, "set-cookie": "session=1" })
      .end(`${spellings.join(" ")} sk_test`);
  const { g } = await setUp(t, { reply });
  const sending = send(g, "/a");
  const ask = await g.next();
  await g.approve(ask.id);
  const { status, headers, text } = await sending;
  assert.deepEqual([status, headers["x-echo"], headers["set-cookie"]], [401, `Bearer ${MASK}`, undefined]);
  assert.equal(text, `${spellings.map((it) => "*".repeat(it.length)).join(" ")} sk_test`);
  await g.until(ask.id, "outcome");
  g.run.child.kill("SIGTERM");
  const { stdout, stderr } = await g.run.ended;
  assert.ok(stderr.includes(ask.url), stderr);
  const written = stdout + stderr + JSON.stringify(await g.read(ask.id));
  assert.deepEqual(
    [...spellings, g.agent].filter((it) => written.includes(it)),
    [],
  );
});

test("the credential is hidden whichever characters the upstream escapes", async (t) => {
  const spellings = [
    SECRET.replace("+", "\\u002B"), // .NET
    SECRET.replace("=", "\\u003d"), // Gson
    encodeURIComponent(SECRET).replaceAll("%2F", "/"), // Python's quote
    encodeURIComponent(SECRET).toLowerCase(),
  ];
  const { g } = await allowing(t, { reply: (response) => response.end(spellings.join(" ")) });
  assert.match((await send(g, "/a")).text, /^\*+( \*+){3}$/);
});

test("a reply streams, and the credential is hidden wherever a chunk ends", async (t) => {
  let upstream;
  const reply = (response) => {
    upstream = response;
    response.flushHeaders();
  };
  const { g } = await allowing(t, { reply });
  const response = await open(g, "/events");
  let [text, expected] = ["", ""];
  response.on("data", (chunk) => {
    text += chunk;
  });
  for (let cut = 1; cut < SECRET.length; cut++) {
    upstream.write(`<${cut}>${SECRET.slice(0, cut)}`);
    await eventually("the chunk", () => text.includes(`<${cut}>`));
    upstream.write(SECRET.slice(cut));
    expected += `<${cut}>${MASK}`;
  }
  upstream.end("sk_");
  await eventually("the end", () => response.readableEnded);
  assert.equal(text, `${expected}sk_`);
});

test("a client that leaves in the middle of a reply does not cause a second run", async (t) => {
  let isClosed = false;
  const reply = (response) => {
    response.write("half");
    response.on("close", () => {
      isClosed = true;
    });
  };
  const { g } = await allowing(t, { reply });
  const request = { body: "a", headers: { "content-type": "text/plain" } };
  (await open(g, "/a", request)).destroy();
  await eventually("the gateway to notice", () => isClosed);
  assertFailure(await send(g, "/a", request), 409, /sent this request once/);
  assert.equal((await g.list()).length, 1);
});

test("a reply that breaks off does not look complete", async (t) => {
  const reply = (response) => response.write("half", () => response.destroy());
  const { g } = await allowing(t, { reply });
  await assert.rejects(send(g, "/a"), { code: "ECONNRESET" });
});

test("a reply with no body comes back as it is", async (t) => {
  const reply = (response, { method }) =>
    (method === "HEAD" ? response.writeHead(200, { "content-length": 5 }) : response.writeHead(204)).end();
  const { g } = await allowing(t, { reply });
  assert.equal((await send(g, "/a", { method: "HEAD" })).headers["content-length"], "5");
  assert.equal((await send(g, "/a")).status, 204);
});

test("a compressed or missing reply is a 502 that says whether the request was sent", async (t) => {
  const reply = (response, { target }) =>
    target === "/gzip"
      ? response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(SECRET))
      : response.destroy();
  const { g, seen, upstream } = await allowing(t, { reply });
  assertFailure(await send(g, "/gzip"), 502, /sent this request, and withheld/);
  assertFailure(await send(g, "/silent"), 502, /may have taken effect/);
  assert.equal((await g.until((await g.list())[1].id, "outcome")).status, "failed");

  // This upstream does not speak TLS.
  const unconnected = await gateway(t, upstream.replace("http:", "https:"));
  await unconnected.setPolicy(ALLOW);
  assertFailure(await send(unconnected, "/a"), 502, /could not connect/);
  assert.equal(seen.length, 2);
});

test("only an active agent of the gateway's workspace is served", async (t) => {
  const { g, seen } = await allowing(t);
  const other = await workspace();
  await other.setPolicy(ALLOW);
  assertFailure(await send(g, "/a", { key: null }), 401, /no askd key/);
  assertFailure(await send(g, "/a", { key: "wrong" }), 401, /key/);
  for (const key of [g.operator, g.admin, askd.rootKey, other.agent]) {
    assertFailure(await send(g, "/a", { key }), 403, /not that of an active agent/);
  }
  assert.equal((await send(g, "/a")).status, 200);
  const suspending = start(t, ["askd", "suspend", "builder"], { ...g.env, ASKD_KEY: g.admin });
  assert.equal((await suspending.ended).code, 0, suspending.stderr);
  assertFailure(await send(g, "/a"), 403, /active agent|suspended/);
  assert.deepEqual([seen.length, (await g.list()).length, await other.list()], [1, 1, []]);
});

test("the key may come in the credential's own header or as a bearer token, and is not sent on", async (t) => {
  const { g, seen } = await allowing(t, { header: "X-Api-Key" });
  await send(g, "/a", { key: null, headers: { "x-api-key": g.agent } });
  await send(g, "/a");
  const sent = [`Bearer ${SECRET}`, undefined];
  assert.deepEqual(
    seen.map(({ headers }) => [headers["x-api-key"], headers.authorization]),
    [sent, sent],
  );
});

test("a body of 2 MiB is sent, and a longer one is refused", async (t) => {
  const { g, seen } = await allowing(t);
  const declared = { "content-type": "text/plain", "content-length": 2 * MIB + 1 };
  const chunked = { "content-type": "text/plain", "transfer-encoding": "chunked" };
  assertFailure(await send(g, "/a", { headers: declared, body: "" }), 413, /is over/);
  assertFailure(await send(g, "/a", { headers: chunked, body: "a".repeat(2 * MIB + 1) }), 413, /is over/);
  for (const body of ["a".repeat(2 * MIB), Buffer.alloc(2 * MIB, 255)]) {
    const { status, text } = await send(g, "/a", typed("text/plain", body));
    assert.equal(status, 200, text);
  }
  assert.deepEqual(
    seen.map((it) => it.body.length),
    [2 * MIB, 2 * MIB],
  );
});

test("identical requests of one agent share a pending ask and one run, and another agent's does not", async (t) => {
  const { g, seen } = await setUp(t);
  const key = await g.key({ name: "second", role: "agent" });
  const twins = [send(g, "/a")];
  const ask = await g.next();
  await eventually("the gateway to wait", () => g.run.stderr.includes(ask.url));
  twins.push(send(g, "/a"));
  await eventually("the twin to join", () => g.run.stderr.includes("joined an identical"));
  const others = send(g, "/a", { key });
  await eventually("the other agent's ask", () => g.run.stderr.includes("of second"));
  assert.equal((await g.list()).length, 2);
  await g.approve(ask.id);
  assert.deepEqual((await Promise.all(twins)).map((it) => it.status).sort(), [200, 409]);
  await g.deny((await g.next()).id, "No.");
  assertFailure(await others, 403, /No\./);
  assert.equal(seen.length, 1);
});

test("identical requests that a rule allows are two actions while both are connected", async (t) => {
  const held = [];
  const { g } = await allowing(t, { reply: (response) => held.push(response) });
  const first = send(g, "/a");
  await eventually("the first", () => held[0]);
  const second = send(g, "/a");
  await eventually("the second", () => held[1]);
  for (const [index, response] of held.entries()) json(response, index);
  assert.deepEqual([(await first).text, (await second).text, (await g.list()).length], ["0", "1", 2]);
});

test("an agent's 257th waiting request is refused, and another agent is still served", async (t) => {
  const { g } = await setUp(t);
  for (let index = 0; index < 256; index++) send(g, `/${index}`).catch(() => {});
  await eventually("256 asks", () => g.run.stderr.split("waiting for approval").length > 256);
  assertFailure(await send(g, "/more"), 429, /too many/);
  await g.setPolicy(ALLOW);
  assert.equal((await send(g, "/a", { key: await g.key({ name: "second", role: "agent" }) })).status, 200);
});

test("stopping cancels the asks of connected and departed clients, and finishes what was sent", async (t) => {
  const { url, consuming } = await watchedAskd(t);
  const held = [];
  const { g } = await setUp(t, { url, reply: (response) => held.push(response) });
  const sent = send(g, "/sent");
  const { id } = await g.approve((await g.next()).id);
  await eventually("the request", () => held[0]);
  const leave = new AbortController();
  const [waiting, departed] = [send(g, "/waiting"), send(g, "/departed", { signal: leave.signal })];
  const asks = await g.pending(2);
  await consuming(2);
  leave.abort();
  await assert.rejects(departed);
  await consuming(1);

  g.run.child.kill("SIGTERM");
  assertFailure(await waiting, 503, /stopping/);
  json(held[0], "done");
  assert.deepEqual([(await sent).text, (await g.run.ended).code], ['"done"', 0]);
  for (const ask of asks) assert.equal((await g.read(ask.id)).cause, "cancelled");
  assert.deepEqual([(await g.read(id)).outcome.status, held.length], ["succeeded", 1]);
});

test("nothing is sent while askd is unreachable", async (t) => {
  const url = await standIn(t, (request) => request.destroy());
  const { g, seen } = await allowing(t, { url });
  assertFailure(await send(g, "/a"), 503, /did not let this run/);
  assert.deepEqual(seen, []);
});

test("a wrong setting stops the gateway at the start, and the error does not show the credential", async (t) => {
  const { env } = await workspace();
  const { url } = await recorder(t);
  const { host } = new URL(url);
  const launch = ({ upstream = url, header = "Authorization=TOKEN", listen = "127.0.0.1:0", more = [] }) => {
    const args = ["--listen", listen, "--upstream", upstream, "--header-from-env", header, ...more];
    return start(t, ["askd", "gateway", ...args], {
      ...env,
      TOKEN: SECRET,
      EMPTY: " ",
      BROKEN: `${SECRET}\nb`,
    });
  };
  for (const [settings, reason] of [
    [{ upstream: `ftp://${host}` }, /must be an http/],
    [{ upstream: `http://user:${encodeURIComponent(SECRET)}@${host}` }, /must not have a user/],
    [{ upstream: `${url}/?key=${SECRET}` }, /must not have a user/],
    [{ header: "Authorization=EMPTY" }, /is not set/],
    [{ header: `Authorization=${SECRET}` }, /is not set/],
    [{ header: "Authorization=BROKEN" }, /control character/],
    [{ header: "A B=TOKEN" }, /header's name/],
    [{ more: ["--header-from-env", "authorization=TOKEN"] }, /twice/],
    [{ more: ["--pass", "search"] }, /--mcp/],
    [{ listen: host }, /cannot listen/],
  ]) {
    const run = launch(settings);
    await eventually("an error or a start", () => run.stderr || run.stdout);
    assert.equal(run.stdout, "", JSON.stringify(settings));
    const { code, stderr } = await run.ended;
    assert.notEqual(code, 0);
    assert.match(stderr, reason);
    assert.doesNotMatch(stderr, /0123456789/);
  }
});

test("askd is given the caller's traceparent, and a malformed one is dropped", async (t) => {
  const given = [];
  const url = await standIn(t, (incoming, response) => {
    const { method, headers } = incoming;
    if (incoming.url === "/v1/asks") given.push(headers.traceparent);
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    const onward = request(askd.url + incoming.url, { method, headers, agent: false }, relay);
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  const { g } = await allowing(t, { url });
  const valid = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
  for (const traceparent of [valid, "anything else"]) {
    assert.equal((await send(g, "/orders", { headers: { traceparent } })).status, 200);
  }
  assert.deepEqual(given, [valid, undefined]);
});
