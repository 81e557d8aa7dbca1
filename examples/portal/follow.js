// Follows askd's stream with EventSource, and resumes it after any break.

/** Three heartbeats, at askd's default pace. EventSource shows no headers, so raise this with ASKD_HEARTBEAT_SECONDS. */
const SILENCE_MILLIS = 45_000;

/** Thrown by `getTicket` when trying again cannot help. */
export class Refused extends Error {}

/**
 * @param {string} askd Its address.
 * @param {() => Promise<string>} getTicket
 * @param {{
 *   frames: Record<"reset" | "pending" | "resolved" | "ready", (data: string) => void>,
 *   onBreak: () => void,
 * }} page
 * @returns {Promise<never>} Rejects with `Refused`.
 */
export async function follow(askd, getTicket, { frames, onBreak }) {
  let after = "";

  /** @param {string} ticket @returns {Promise<void>} Resolves when the connection is lost. */
  const listen = (ticket) =>
    new Promise((resolve) => {
      const source = new EventSource(`${askd}/v1/stream?${new URLSearchParams({ ticket, after })}`);
      // EventSource would reconnect with its old ticket, get a 401, and then give up for good.
      const end = () => {
        clearTimeout(silence);
        source.close();
        resolve();
      };
      let silence = setTimeout(end, SILENCE_MILLIS);
      source.onerror = end;
      for (const [name, apply] of Object.entries({ ...frames, heartbeat() {} })) {
        source.addEventListener(name, (event) => {
          clearTimeout(silence);
          silence = setTimeout(end, SILENCE_MILLIS);
          apply(event.data);
          after = event.lastEventId || after;
        });
      }
    });

  for (;;) {
    try {
      await listen(await getTicket());
    } catch (error) {
      if (error instanceof Refused) throw error;
    }
    onBreak();
    // At random, so that pages do not all come back at once.
    await new Promise((resolve) => setTimeout(resolve, 500 + 1500 * Math.random()));
  }
}
