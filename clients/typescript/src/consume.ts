// Waiting for an answer, and using an approval up.
import { type Call, callOf, randomId } from "./call.js";
import { ActionEdited, StillPending } from "./errors.js";
import { type JsonObject, typedLike } from "./json/value.js";
import { canonical } from "./json/write.js";
import type { WaitOptions } from "./options.js";
import { checkSeconds, now, sleep } from "./time.js";
import type { Transport } from "./transport.js";
import type { Approval, Ask } from "./types.js";

/** A server that is shutting down ends each wait at once, and must not be asked in a tight loop. */
const MIN_ROUND_SECONDS = 0.25;

export interface Item extends Call {
  id: string;
}

interface Receipted {
  ask?: Ask;
  receipt?: string;
}

/** The seconds that are left, before each round of a wait. There is always one round. */
async function* rounds({ waitSeconds = 0, signal }: WaitOptions): AsyncGenerator<number> {
  const end = now() + checkSeconds(waitSeconds, "waitSeconds");
  do {
    const began = now();
    yield Math.max(end - began, 0);
    const pause = Math.min(began + MIN_ROUND_SECONDS, end) - now();
    if (pause > 0) await sleep(pause, signal);
  } while (now() < end);
}

export async function read(transport: Transport, id: string, options: WaitOptions): Promise<Ask> {
  let ask: Ask | undefined;
  for await (const waitSeconds of rounds(options)) {
    ask = await transport.send<Ask>(`/v1/asks/${id}`, {
      expect: "state",
      waitSeconds,
      signal: options.signal,
    });
    if (ask.state !== "pending") break;
  }
  return ask as Ask;
}

function withArguments(item: Item, edit: JsonObject): Item {
  return {
    ...item,
    action: { ...item.action, arguments: typedLike(edit, item.action.arguments) as JsonObject },
  };
}

/** Tries `send`, and again with each edit that askd reports. An ask is edited at most once. */
async function followingEdits<Result>(
  items: Item[],
  send: (items: Item[]) => Promise<Result>,
): Promise<Result> {
  for (let edits = 0, current = items; ; edits++) {
    try {
      return await send(current);
    } catch (error) {
      const ask = error instanceof ActionEdited ? error.ask : undefined;
      const edit = ask?.answer?.arguments;
      if (!edit || edits === items.length) throw error;
      current = current.map((item) => (item.id === ask.id ? withArguments(item, edit) : item));
    }
  }
}

/** A 200 alone could be a proxy's or a cache's. It must say that this ask was consumed, for this very call. */
export function approvalOf(transport: Transport, { id, ...call }: Item, reply?: Receipted): Approval {
  const { ask, receipt } = reply ?? {};
  if (ask?.id === id && ask.state === "consumed" && ask.action && typeof receipt === "string" && receipt) {
    const edit = ask.answer?.arguments;
    const consumed = callOf({ ...ask.action, arguments: edit ?? ask.action.arguments }, ask.binding);
    if (canonical(consumed) === canonical(call)) {
      return { arguments: call.action.arguments, edited: edit != null, ask, receipt };
    }
  }
  throw transport.unexpected(`a success that is not the consume of ask ${id}`);
}

/** Whoever repeats an attempt is told to run, so it is random and is kept only in memory, for one call. */
export async function consume(
  transport: Transport,
  item: Item,
  options: WaitOptions,
  attempt: string = randomId(),
): Promise<Approval> {
  let pending: unknown;
  for await (const waitSeconds of rounds(options)) {
    try {
      return await followingEdits([item], async ([current = item]) => {
        const { id, ...call } = current;
        const exchange = { body: { ...call, attempt }, expect: "ask", waitSeconds, signal: options.signal };
        return approvalOf(transport, current, await transport.send(`/v1/asks/${id}/consume`, exchange));
      });
    } catch (error) {
      if (!(error instanceof StillPending)) throw error;
      pending = error;
    }
  }
  throw pending;
}

export function consumeAll(transport: Transport, all: Item[], signal?: AbortSignal): Promise<Approval[]> {
  const attempt = randomId();
  return followingEdits(all, async (items) => {
    const exchange = { body: { items, attempt }, expect: "items", signal };
    const reply = await transport.send<{ items: Receipted[] }>("/v1/asks/consume", exchange);
    return items.map((item, index) => approvalOf(transport, item, reply.items[index]));
  });
}
