// A scripted model that speaks the protocol of each coding agent.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const usage = { input_tokens: 1, output_tokens: 1 };

/** For each protocol: the tool results in a request, and the reply that makes a call or else ends the turn. */
const PROTOCOLS = {
  "/v1/messages": {
    results: (body) => body.messages.flatMap((it) => it.content).filter((it) => it.type === "tool_result"),
    reply(id, [name, input] = []) {
      const [content_block, delta] = name
        ? [
            { type: "tool_use", id, name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(input) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: "Done." },
          ];
      const message = { id, type: "message", role: "assistant", model: "mock", content: [], usage };
      return [
        event("message_start", { message }),
        event("content_block_start", { index: 0, content_block }),
        event("content_block_delta", { index: 0, delta }),
        event("content_block_stop", { index: 0 }),
        event("message_delta", { delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage }),
        event("message_stop"),
      ];
    },
  },
  "/v1/responses": {
    results: (body) => body.input.filter((it) => it.type?.endsWith("_output")),
    reply(id, [name, input] = []) {
      const call =
        typeof input === "string"
          ? { type: "custom_tool_call", call_id: id, name, input }
          : { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
      const done = {
        type: "message",
        role: "assistant",
        id,
        content: [{ type: "output_text", text: "Done." }],
      };
      return [
        event("response.created", { response: { id } }),
        event("response.output_item.done", { item: name ? call : done }),
        event("response.completed", { response: { id } }),
      ];
    },
  },
  "/v1beta/models": {
    results: (body) => body.contents.flatMap((it) => it.parts).filter((it) => it.functionResponse),
    reply(_, [name, args] = []) {
      const parts = [name ? { functionCall: { name, args } } : { text: "Done." }];
      return [data({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] })];
    },
  },
  "/v1/chat/completions": {
    results: (body) => body.messages.filter((it) => it.role === "tool"),
    reply(id, [name, input] = []) {
      const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
      const delta = { role: "assistant", ...(name ? { tool_calls: [call] } : { content: "Done." }) };
      return [
        data({ id, choices: [{ index: 0, delta }] }),
        data({ id, choices: [{ index: 0, delta: {}, finish_reason: name ? "tool_calls" : "stop" }] }),
        "data: [DONE]\n\n",
      ];
    },
  },
};

/** Starts a model. It makes the `calls`, each `[tool, input]`, one per turn, and keeps their `results` as text. */
export async function startModel(t) {
  const model = { calls: [], results: [], tools: [] };
  let turn = 0;
  const server = createServer(async (request, response) => {
    const protocol = Object.entries(PROTOCOLS).find(([path]) => request.url.startsWith(path))?.[1];
    if (!protocol || request.method !== "POST") return response.writeHead(404).end();
    const body = await json(request);
    // A request without tools is for something else, such as a title.
    const isTurn = body.tools?.length > 0;
    if (isTurn)
      Object.assign(model, {
        tools: body.tools,
        results: protocol.results(body).map((it) => JSON.stringify(it)),
      });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(protocol.reply(`call_${++turn}`, isTurn ? model.calls.shift() : undefined).join(""));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}
