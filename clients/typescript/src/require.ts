// The agent's whole errand: request, wait, consume, and leave no live ask behind.
import { askId, callOf, idOf, randomId } from "./call.js";
import { approvalOf, consume, type Item } from "./consume.js";
import { ApiError, InvalidValue, StillPending, TimedOut, Unavailable } from "./errors.js";
import { copyObject } from "./json/value.js";
import { fieldsOf, type RequestOptions, type RequireOptions } from "./options.js";
import { alarm, checkSeconds, now, onAbort, orAbort, within } from "./time.js";
import type { Transport } from "./transport.js";
import type { Approval, Ask } from "./types.js";

/** What each step of tidying up may add after the caller has given up. */
const GRACE_SECONDS = 5;

interface Draft {
  item: Item;
  body: object;
}

/** The reply to a request with `consume`. It has a receipt if a rule or a grant approved the ask at once. */
type Requested = Ask & { receipt?: string };

/** Everything is copied before the first await, so later changes to the caller's objects have no effect. */
export async function draft(name: string, args: object, options: RequestOptions): Promise<Draft> {
  const { key, id: given, binding, effect, ...others } = options;
  const call = callOf({ name, arguments: args, effect }, binding);
  const fields = copyObject(fieldsOf(others), "options");
  if (key !== undefined && given !== undefined) throw new InvalidValue("Give key or id, not both.");
  if ("consume" in fields)
    throw new InvalidValue("consume is no option. To request and consume, use require.");
  const id = key === undefined ? idOf(given ?? randomId()) : await askId(key);
  if (!fields.coalesce) call.binding.call ??= id;
  return { item: { id, ...call }, body: { ...fields, id, ...call } };
}

/** A request that is cut off may still commit, after the cancel that was meant for it. So let it finish. */
async function requestToTheEnd(transport: Transport, body: object, signal: AbortSignal): Promise<Requested> {
  const cutOff = new AbortController();
  let callOff = () => {};
  const unfollow = onAbort(signal, () => {
    callOff = alarm(GRACE_SECONDS, () => cutOff.abort());
  });
  try {
    return await transport.send("/v1/asks", { body, expect: "state", signal, trySignal: cutOff.signal });
  } finally {
    unfollow();
    callOff();
  }
}

/** If this fails too, the ask expires at its deadline. The caller needs the first error, not this one. */
async function tryToCancel(transport: Transport, id: string, retrySeconds?: number): Promise<void> {
  const send = (signal: AbortSignal) =>
    transport.send(`/v1/asks/${id}/cancel`, { body: {}, expect: "ask", signal, retrySeconds });
  await within(GRACE_SECONDS, () => new TimedOut(), undefined, send).catch(() => {});
}

export async function requireApproval(
  transport: Transport,
  name: string,
  args: object,
  { timeoutSeconds = Infinity, onPending, ...options }: RequireOptions,
): Promise<Approval> {
  checkSeconds(timeoutSeconds, "timeoutSeconds");
  if ("coalesce" in options)
    throw new InvalidValue("Only request can coalesce: require needs an ask of its own.");
  const { item, body } = await draft(name, args, options);
  options.signal?.throwIfAborted();

  const late = () => new TimedOut(`There was no answer within ${timeoutSeconds} s.`);
  const end = now() + timeoutSeconds;
  const left = (extra = 0) => Math.max(end + extra - now(), 0);
  return within(timeoutSeconds, late, options.signal, async (signal) => {
    let ask: Ask | undefined;
    try {
      const attempt = randomId();
      const { receipt, ...made } = await requestToTheEnd(
        transport,
        { ...body, consume: { attempt } },
        signal,
      );
      ask = made;
      // The state `consumed` alone could be another attempt's doing.
      if (receipt != null) {
        // The request outlives an abort, but the action must not. A timeout does not waste a spent approval.
        options.signal?.throwIfAborted();
        return approvalOf(transport, item, { ask, receipt });
      }
      if (ask.state === "pending") {
        signal.throwIfAborted();
        await orAbort(onPending?.(ask), signal);
      }
      // askd ends the wait. Hanging up at the timeout could drop a 200, and so spend an approval on nothing.
      return await within(left(GRACE_SECONDS), late, options.signal, (cutOff) =>
        consume(transport, item, { waitSeconds: left(), signal: cutOff }, attempt),
      );
    } catch (error) {
      // A refused request made no ask, and after an id conflict the id is another's.
      const neverMade = !ask && (error instanceof ApiError || error instanceof InvalidValue);
      const last = error instanceof ApiError && error.ask?.id === item.id ? error.ask : undefined;
      const ended = last && ["denied", "expired", "consumed"].includes(last.state);
      if (!neverMade && !ended)
        await tryToCancel(transport, item.id, error instanceof Unavailable ? 0 : undefined);
      throw error instanceof StillPending && last ? late() : error;
    }
  });
}
