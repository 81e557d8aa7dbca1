// Reporting how an approved call went, for `guard` and the adapter.
import type { Client } from "./client.js";
import { TimedOut } from "./errors.js";
import { within } from "./time.js";

/** The caller is waiting for the function's result, so an askd that is away gets little time. */
const REPORT_SECONDS = 2;

/** Reports success, or a failure with this note. It never throws, so it cannot hide a result or an error. */
export async function report(client: Client, id: string, note?: string): Promise<void> {
  const send = (signal: AbortSignal) =>
    client.reportOutcome(id, note === undefined ? "succeeded" : "failed", { note, signal });
  await within(REPORT_SECONDS, () => new TimedOut(), undefined, send).catch(() => {});
}

/** The note for an error. It leaves out the message, which may hold a secret. */
function noteFor(error: unknown): string {
  const name = error instanceof Error ? error.name : undefined;
  return `Threw ${typeof name === "string" && /^\w{1,100}$/.test(name) ? name : "an error"}.`;
}

/** Passes a stream's items on, and reports when it ends or throws. One that is left early has no outcome. */
export async function* reportingAtEnd<Item>(
  client: Client,
  id: string,
  stream: AsyncIterable<Item>,
): AsyncGenerator<Item, unknown> {
  try {
    const result: unknown = yield* stream;
    await report(client, id);
    return result;
  } catch (error) {
    await report(client, id, noteFor(error));
    throw error;
  }
}

/** Runs an approved function, and reports how it ended. An async generator has ended only once it has been read. */
export async function reporting<Result>(
  client: Client,
  id: string,
  run: () => Result,
): Promise<Awaited<Result>> {
  let result: Awaited<Result>;
  try {
    result = await run();
  } catch (error) {
    await report(client, id, noteFor(error));
    throw error;
  }
  const kind = Object.prototype.toString.call(result);
  if (kind === "[object AsyncGenerator]") {
    return reportingAtEnd(client, id, result as AsyncIterable<unknown>) as Awaited<Result>;
  }
  // A blocking generator has not begun, and cannot wait for a report when it ends.
  if (kind !== "[object Generator]") await report(client, id);
  return result;
}
