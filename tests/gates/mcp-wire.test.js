// The gate's lines, byte for byte. The server is `cat`, so whatever reaches it comes back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isJSONRPCErrorResponse } from "@modelcontextprotocol/client";
import { askd, eventually, start, workspace } from "./support.js";

const message = (members) => JSON.stringify({ jsonrpc: "2.0", ...members });
const call = (id, params) => message({ id, method: "tools/call", params: { name: "pay", ...params } });

function gate(t, w, server = ["cat"]) {
  const run = start(t, ["askd", "mcp", "--pass", "free", "--", ...server], w.env);
  let read = 0;
  run.send = (line) => run.child.stdin.write(Buffer.concat([Buffer.from(line), Buffer.from("\n")]));
  run.next = () =>
    eventually("a line", () => run.stdout.split("\n").slice(0, -1)[read] && run.stdout.split("\n")[read++]);
  run.exchange = (line) => {
    run.send(line);
    return run.next();
  };
  /** Proves that nothing else is on its way back. */
  run.isQuiet = async () => {
    const ping = message({ id: "quiet", method: "ping" });
    assert.equal(await run.exchange(ping), ping);
  };
  return run;
}

test("numbers keep their digits to askd and to the server, edited or not", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  const line = (args) =>
    `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"pay","arguments":${args}}}`;
  const asked = '{"z":9007199254740993,"a":1.10}';
  for (const edit of [undefined, '{"z":9007199254740995}']) {
    run.send(line(asked));
    const { id } = await w.next();
    assert.ok((await askd.call(w.operator, "GET", `asks/${id}`)).text.includes(asked));
    await askd.api(w.operator, `asks/${id}/answer`, `{"decision":"approve","arguments":${edit ?? null}}`);
    assert.equal(await run.next(), line(edit ?? asked));
    // Echoed, this is the server's response, which frees the id.
    await run.exchange('{"id":9007199254740993,"result":{}}');
  }
});

test("other messages pass, known or not, and a server's lines pass untouched", async (t) => {
  const run = gate(t, await workspace(), ["sh", "-c", "echo '{ not JSON'; exec cat"]);
  assert.equal(await run.next(), "{ not JSON");
  for (const line of [
    '{"jsonrpc":"2.0","id":1,"method":"future/thing","params":{"n":1e400,"A":1,"a":2}}',
    message({ method: "notifications/cancelled", params: { requestId: 77 } }),
    message({ id: 2, result: {} }),
    message({ id: 3, error: { code: 1, message: "no" } }),
    call(4, { name: "free" }),
  ]) {
    assert.equal(await run.exchange(`${line}\r`), line);
  }
});

test("a line that a server could read differently is answered with an error, and goes no further", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  const hidden = call(9);
  for (const [line, id, cause] of [
    ["not JSON", undefined, /expected/],
    [`[${hidden}]`, undefined, /one object/],
    [`${message({ id: 1, method: "ping" })}${hidden}`, undefined, /end of the document/],
    [`{"id":1,"method":"ping","params":{"a":\r${hidden}\r}}`, 1, /carriage return/],
    ['{"id":1,"method":"ping","method":"tools/call"}', undefined, /duplicate key/],
    ['{"id":1,"method":"tools/call","params":{"name":"free","n\\u0061me":"pay"}}', 1, /duplicate key/],
    ['{"id":1,"method":"tools/call","params":{"name":"pay","arguments":{"a":1,"a":2}}}', 1, /duplicate key/],
    [Buffer.from('{"id":1,"method":"tools/\xffcall"}', "latin1"), 1, /UTF-8/],
    [message({ id: 1, Method: "tools/call" }), undefined, /"Method"/],
    [message({ id: 1, method: "tools/call", params: { name: "free" }, paramſ: {} }), 1, /not known/],
    [message({ id: 1, method: "Tools/Call" }), 1, /for tools\/call/],
    [message({ id: 1, method: "tools/call\0" }), 1, /visible ASCII/],
    [message({ id: 1, method: ["tools/call"] }), 1, /visible ASCII/],
    [call({}), undefined, /id/],
    [call(1.5), undefined, /id/],
    ['[1,"ping"]', undefined, /one object/],
    [call(null, { name: "free" }), undefined, /id/],
    [call(1, { name: "free", Name: "pay" }), 1, /"Name"/],
    [call(1, { Arguments: {} }), 1, /"Arguments"/],
    [call(1, { name: ["free"] }), 1, /name/],
    [call(1, { arguments: "{}" }), 1, /must be an object/],
    [message({ id: 1, method: "tools/call", params: ["pay", {}] }), 1, /one object/],
    [`${" ".repeat(33 << 20)}${hidden}`, undefined, /is over/],
  ]) {
    const reply = JSON.parse(await run.exchange(line));
    assert.equal(reply.id, id, String(cause));
    assert.match(reply.error.message, cause);
    assert.ok(isJSONRPCErrorResponse(reply), String(cause));
  }
  await run.isQuiet();
  assert.deepEqual(await w.list(), []);
});

test("a notification that is refused gets no reply, and goes no further", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  run.send(call(undefined));
  run.send(message({ method: "notifications/initialized", Params: {} }));
  run.send('{"method":"notifications/progress","params":{"a":1,"a":2}}');
  await run.isQuiet();
  await eventually("three lines in the log", () => run.stderr.match(/dropped a message/g)?.length === 3);
  assert.deepEqual(await w.list(), []);
});

test("a call that goes on as a task has the task's outcome", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  const related = (taskId) => ({
    _meta: { "io.modelcontextprotocol/related-task": { taskId } },
    content: [],
  });
  for (const [taskId, last, status] of [
    ["a", { taskId: "a", status: "completed" }, "succeeded"],
    ["b", { taskId: "b", status: "failed" }, "failed"],
    ["c", { taskId: "c", status: "completed", result: { isError: true } }, "failed"],
    ["d", related("d"), "succeeded"],
    ["e", { ...related("e"), isError: true }, "failed"],
  ]) {
    run.send(call(1, { task: {} }));
    const { id } = await w.next();
    await w.approve(id);
    await run.next();
    // Echoed, these are the server's responses.
    await run.exchange(message({ id: 1, result: { task: { taskId, status: "working" } } }));
    for (const result of [{ taskId, status: "working" }, { taskId: "other", status: "cancelled" }, last]) {
      await run.exchange(message({ id: 2, result }));
    }
    assert.equal((await w.until(id, "outcome")).status, status, taskId);
  }
});

test("a call is held however it is spelt, and --pass takes only the exact name", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  run.send('{"id":1,"m\\u0065thod":"tools\\/c\\u0061ll","params":{"name":"pay"}}');
  run.send(call(2, { name: "Free" }));
  run.send(call(3, { name: "free " }));
  await w.pending(3);
  await run.isQuiet();
});

test("ambiguous arguments, a reused id and a retry of no approved call are refused", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  run.send(call(1));
  for (const [line, cause] of [
    [call(1), /same id/],
    [call(2, { arguments: { path: "a", PATH: "b" } }), /letter cases/],
    [call(3, { requestState: "s" }), /continues no approved call/],
    [call(4, { inputResponses: {} }), /continues no approved call/],
  ]) {
    const { result } = JSON.parse(await run.exchange(line));
    assert.equal(result.isError, true);
    assert.match(result.content[0].text, cause);
  }
  assert.equal((await w.pending()).length, 1);
});

test("an approval covers one retry of just that call, and only after the server has asked for input", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  const retry = (id, more) => call(id, { requestState: "s", arguments: { amount: 1 }, ...more });
  const isRefused = async (line) => assert.equal(JSON.parse(await run.exchange(line)).result.isError, true);
  run.send(call(1, { arguments: { amount: 1 } }));
  await w.approve((await w.next()).id);
  await run.next();
  await isRefused(retry(2));

  // Echoed, this is the server's response.
  await run.exchange(message({ id: 1, result: { resultType: "input_required", requestState: "s" } }));
  for (const other of [{ arguments: { amount: 2 } }, { name: "steal" }, { requestState: "t" }]) {
    await isRefused(retry(3, other));
  }
  assert.equal(await run.exchange(retry(4)), retry(4));
  await isRefused(retry(5));
});

test("no other request can share a call's id, and so have its input_required taken for the call's", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  const prompt = (id) => message({ id, method: "prompts/get", params: { name: "needs-input" } });
  await run.exchange(prompt(1));
  assert.match(await run.exchange(call(1)), /same id/);

  run.send(call(2));
  const { id } = await w.next();
  assert.match(await run.exchange(prompt(2)), /same id/);
  await w.approve(id);
  await run.next();
  for (const line of [prompt(2), call(2, { name: "free" }), call(2)]) {
    assert.match(await run.exchange(line), /same id/);
  }

  await run.exchange(message({ id: 2, result: { resultType: "input_required" } }));
  assert.match(await run.exchange(call(1, { inputResponses: {} })), /same id/);
  await run.exchange(message({ id: 1, result: {} }));
  assert.match(await run.exchange(call(1, { inputResponses: {} })), /tools\/call/);
  assert.equal((await w.list()).length, 1);
});

test("a response that askd's own parser would refuse still frees its call's id, and is its outcome", async (t) => {
  const w = await workspace();
  const response = '{"id":1,"result":{"text":"\\ud800"}}';
  const run = gate(t, w, ["sh", "-c", 'while read -r _; do printf "%s\\n" "$0"; done', response]);
  for (let round = 0; round < 2; round++) {
    run.send(call(1));
    const { id } = await w.approve((await w.next()).id);
    assert.equal(await run.next(), response);
    assert.equal((await w.until(id, "outcome")).status, "succeeded");
  }
});

test("a denied call that asked for a task gets an error, since its client expects no tool's result", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  run.send(call(1, { task: {} }));
  await w.deny((await w.next()).id, "No.");
  assert.match(JSON.parse(await run.next()).error.message, /denied by ops: No\./);
});

test("a cancelled call gets no response, and the server hears of neither", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  run.send(call("a"));
  const { id } = await w.next();
  run.send(message({ method: "notifications/cancelled", params: { requestId: "a" } }));
  assert.equal(await w.until(id, "cause"), "cancelled");
  await run.isQuiet();
});

test("beyond 256 held calls one is refused, and the end of input cancels the rest", async (t) => {
  const w = await workspace();
  const run = gate(t, w);
  for (let id = 0; id <= 256; id++) run.send(call(id));
  const { id, result } = JSON.parse(await run.next());
  assert.equal(id, 256);
  assert.match(result.content[0].text, /too many/);
  await w.pending(256);
  run.child.stdin.end();
  assert.equal((await run.ended).code, 0);
  await eventually("no pending ask", async () => (await w.list("state=pending")).length === 0);
});

test("the gate ends as its server does, after its last words, and cancels what it held", async (t) => {
  const w = await workspace();
  const run = gate(t, w, ["sh", "-c", "read -r _; echo bye; echo log >&2; exit 7"]);
  run.send(call(1));
  const { id } = await w.next();
  run.send(message({ method: "notifications/quit" }));
  const { code, stdout, stderr } = await run.ended;
  assert.equal(code, 7);
  assert.match(stdout, /^bye$/m);
  assert.match(stderr, /^log$/m);
  assert.equal((await w.read(id)).cause, "cancelled");
});

test("SIGTERM cancels what is held, and reaches a server that ignores the end of its input", async (t) => {
  const w = await workspace();
  const run = gate(t, w, ["sleep", "600"]);
  run.send(call(1));
  const { id } = await w.next();
  run.child.kill("SIGTERM");
  assert.equal((await run.ended).signal, "SIGTERM");
  assert.equal((await w.read(id)).cause, "cancelled");
});

test("without a key, or a server, the gate stops and says why", async (t) => {
  const w = await workspace();
  for (const [env, server, cause] of [
    [{ ...w.env, ASKD_KEY: undefined }, ["echo", "started"], /ASKD_KEY/],
    [w.env, ["no-such-server"], /cannot start the server "no-such-server"/],
  ]) {
    const { code, stdout, stderr } = await gate(t, { env }, server).ended;
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, cause);
  }
});
