// The Vercel AI SDK, 6 and 7. The gate is inside `execute`, since the SDK's own approvals are only messages, which a
// browser can forge.
import {
  asSchema,
  type InferToolInput,
  type InferToolOutput,
  jsonSchema,
  type ModelMessage,
  type Tool,
  type ToolSet,
} from "ai";
import { bindingOf } from "./call.js";
import type { Client } from "./client.js";
import { AlreadyConsumed, Denied, Expired, InvalidValue, Suspended, TimedOut } from "./errors.js";
import { copy, isObject, type JsonObject } from "./json/value.js";
import { canonical, stringify } from "./json/write.js";
import type { RequireOptions } from "./options.js";
import { report, reportingAtEnd } from "./outcome.js";
import type { Approval } from "./types.js";

/** A guarded tool's result when it did not run. */
export interface Refusal {
  askd: "denied" | "expired" | "suspended" | "timed_out" | "already_consumed" | "invalid_edit";
  /** What the model is told, with the reason for a denial. */
  message: string;
}

export interface ToolOptions extends Omit<RequireOptions, "key" | "id" | "kind" | "signal"> {
  /** The conversation's id. It becomes `binding.session`, and keeps equal tool call ids apart. */
  session: string;
}

export type GuardedTools<Tools extends ToolSet> = {
  [Name in keyof Tools]: Tool<InferToolInput<Tools[Name]>, InferToolOutput<Tools[Name]> | Refusal>;
};

type OptionsFor = (call: { toolName: string; toolCallId: string; input: JsonObject }) => ToolOptions;
type Execute = NonNullable<Tool["execute"]>;
type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

const NOT_RUN = "The tool did not run";

export function isRefusal(output: unknown): output is Refusal {
  return (
    isObject(output) &&
    typeof output.askd === "string" &&
    typeof output.message === "string" &&
    output.message.startsWith(NOT_RUN)
  );
}

/** A result and not an error, whose text a chat UI would replace before the model's next turn. */
function refusalFor(error: unknown): Refusal {
  const refusal = (askd: Refusal["askd"], why: string) => ({ askd, message: `${NOT_RUN}. ${why}` });
  if (error instanceof Denied) return refusal("denied", error.message);
  if (error instanceof Expired)
    return refusal("expired", `The request for approval expired (${error.cause}).`);
  if (error instanceof Suspended)
    return refusal("suspended", "This agent has been suspended. Do not try again.");
  if (error instanceof TimedOut) return refusal("timed_out", error.message);
  if (error instanceof AlreadyConsumed) {
    const message = `${NOT_RUN} again. This call's approval was used before, so it may already have run.`;
    return { askd: "already_consumed", message };
  }
  throw error;
}

/** Some providers number their calls from the start at each step, so an id can come round again. */
function earlierResults(messages: ModelMessage[], toolCallId: string): number {
  const parts = messages.flatMap((message) => (message.role === "tool" ? message.content : []));
  return parts.filter((part) => part.type === "tool-result" && part.toolCallId === toolCallId).length;
}

/** Why an edit cannot run, if it cannot. What the schema would make of it is not what was approved. */
async function faultIn(edit: JsonObject, tool: Tool): Promise<string | undefined> {
  const checked = await asSchema(tool.inputSchema).validate?.(copy(edit, "edit"));
  if (!checked) return undefined;
  if (!checked.success) return checked.error.message;
  try {
    if (canonical(checked.value) === canonical(edit)) return undefined;
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
  }
  return "the schema would add, drop or convert a field.";
}

function plainOutput(output: unknown): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(JSON.stringify(output) ?? "null") };
}

/** Without this, the model would go on as if its own input had run. */
function mentionEdit(output: ModelOutput, edit: string): ModelOutput {
  const note = `A person edited the input. The tool ran with ${edit}`;
  if (output.type === "text") return { ...output, value: `${note}\n\n${output.value}` };
  if (output.type === "json") return { ...output, value: { note, result: output.value } };
  if (output.type === "content") return { ...output, value: [{ type: "text", text: note }, ...output.value] };
  return output;
}

/** Stored messages are checked against the output schema, and may hold refusals. */
function orRefusal(outputSchema: NonNullable<Tool["outputSchema"]>) {
  const schema = asSchema(outputSchema);
  return jsonSchema(() => schema.jsonSchema, {
    validate: (value) =>
      isRefusal(value) || !schema.validate ? { success: true, value } : schema.validate(value),
  });
}

function isStream(result: unknown): result is AsyncIterable<unknown> {
  return typeof result === "object" && result !== null && Symbol.asyncIterator in result;
}

/** The tool's `execute`, if that is how the SDK runs it. */
function executeOf(toolName: string, tool: Tool): Execute {
  const refuse = (why: string) =>
    new InvalidValue(`The tool ${toolName} ${why}, so askd cannot stand in its way.`);
  const marks = tool as { isProviderExecuted?: boolean; experimental_toolCaller?: object };
  if (!tool.execute) throw refuse("has no execute");
  if (marks.isProviderExecuted) throw refuse("is run by the provider");
  // The SDK runs what the caller's `bind` returns in its place.
  if (marks.experimental_toolCaller) throw refuse("is a caller of other tools");
  return tool.execute.bind(tool) as Execute;
}

function guardTool(client: Client, toolName: string, tool: Tool, optionsFor: OptionsFor): Tool {
  const run = executeOf(toolName, tool);
  const edits = new WeakMap<object, string>();

  /** The input that may run, or the refusal. */
  async function gate(input: JsonObject, call: Parameters<Execute>[1]): Promise<Refusal | Approval> {
    const { toolCallId, messages, abortSignal: signal } = call;
    const { session, ...options } = optionsFor({ toolName, toolCallId, input });
    if (!session) throw new InvalidValue("guardTools needs a session: the conversation's id.");
    const binding = { ...bindingOf(options.binding), session };
    const turn = earlierResults(messages, toolCallId);
    const key = canonical(["vercel-ai", binding, toolCallId, turn, toolName, copy(input, "input")]);

    const approval = await client
      .require(toolName, input, { ...options, binding, key, signal })
      .catch(refusalFor);
    if ("askd" in approval) return approval;
    if (approval.edited) {
      const fault = await faultIn(approval.arguments, tool);
      if (fault) {
        const message = `${NOT_RUN}. A person's edit does not fit its input schema: ${fault}`;
        // The approval is spent, and the person should be able to see that nothing came of it.
        await report(client, approval.ask.id, "The edit does not fit the tool's input schema.");
        return { askd: "invalid_edit", message };
      }
      edits.set(input, stringify(approval.arguments));
    }
    return approval;
  }

  /** The tool's results: each of a stream's, or its only one. */
  async function* results(input: JsonObject, call: Parameters<Execute>[1]): AsyncGenerator<unknown> {
    // Checking an edit can take a while.
    call.abortSignal?.throwIfAborted();
    const result = run(input, call);
    // As in the SDK, a stream inside a promise is a result like any other, and is not read.
    yield* isStream(result) ? result : [result];
  }

  const streaming: Execute = async function* (input, call) {
    const allowed = await gate(input, call);
    if ("askd" in allowed) yield allowed;
    else yield* reportingAtEnd(client, allowed.ask.id, results(allowed.arguments, call));
  };
  const plain: Execute = async (input, call) => {
    let last: unknown;
    for await (last of streaming(input, call));
    return last;
  };

  return {
    ...tool,
    // The SDK looks at what `execute` returns at once, long before the tool may be called.
    execute:
      Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]" ? streaming : plain,
    ...(tool.outputSchema && { outputSchema: orRefusal(tool.outputSchema) }),
    async toModelOutput(result) {
      if (isRefusal(result.output)) return { type: "error-text", value: result.output.message };
      const output = await (tool.toModelOutput?.(result) ?? plainOutput(result.output));
      const edit = edits.get(result.input);
      return edit ? mentionEdit(output, edit) : output;
    },
  } as Tool;
}

/** The same tools, each of which runs only on a consumed approval. `options` may be a function of the call. */
export function guardTools<Tools extends ToolSet>(
  client: Client,
  tools: Tools,
  options: ToolOptions | OptionsFor,
): GuardedTools<Tools> {
  const optionsFor = typeof options === "function" ? options : () => options;
  return Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, guardTool(client, name, tool as Tool, optionsFor)]),
  ) as GuardedTools<Tools>;
}
