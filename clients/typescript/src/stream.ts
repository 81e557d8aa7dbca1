// The live view of pending asks. It uses fetch, so the key goes in a header and no ticket is needed.
import type { WatchOptions } from "./options.js";
import { alarm, backoff, onAbort, sleep } from "./time.js";
import { MAX_BYTES, Outage, objectIn, overNetwork, type Transport } from "./transport.js";
import type { Ask } from "./types.js";

/** A stream that misses this many is taken to be broken. */
const MISSED_HEARTBEATS = 3;
const DEFAULT_HEARTBEAT_SECONDS = 15;

interface Frame {
  event: string;
  data: string;
  id?: string;
}

/** Turns the pieces of a Server-Sent Events body into whole frames. */
class FrameReader {
  #decoder = new TextDecoder();
  #line = "";
  #frame: Frame = { event: "", data: "" };

  get size(): number {
    return this.#line.length + this.#frame.data.length;
  }

  read(bytes: Uint8Array): Frame[] {
    const [first, ...others] = this.#decoder.decode(bytes, { stream: true }).split("\n");
    const lines = [this.#line + first, ...others];
    this.#line = lines.pop() ?? "";
    const frames: Frame[] = [];
    for (const line of lines) {
      const [, field, value = ""] = /^(event|data|id): ?([^\r]*)/.exec(line) ?? [];
      if (field === "data") this.#frame.data += `${value}\n`;
      else if (field === "event" || field === "id") this.#frame[field] = value;
      else if (line === "" || line === "\r") {
        frames.push(this.#frame);
        this.#frame = { event: "", data: "" };
      }
    }
    return frames;
  }
}

/** One connection's frames, as many at a time as have arrived. It ends only by throwing. */
async function* connect(transport: Transport, query: object, signal?: AbortSignal): AsyncGenerator<Frame[]> {
  const hangUp = new AbortController();
  let heartbeat = DEFAULT_HEARTBEAT_SECONDS;
  // The alarm is off while the caller holds a list, so a slow caller does not look like a silent server.
  const unlessSilent = <Result>(step: Promise<Result>) =>
    step.finally(
      alarm(MISSED_HEARTBEATS * heartbeat, () => hangUp.abort(new Error("the stream fell silent"))),
    );
  const unfollow = onAbort(signal, () => hangUp.abort());
  try {
    const init = { headers: { accept: "text/event-stream" }, signal: hangUp.signal };
    const response = await unlessSilent(transport.open("/v1/stream", query, init));
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
      throw transport.unexpected("something other than a stream");
    }
    heartbeat = Math.max(heartbeat, Number(response.headers.get("askd-heartbeat-seconds")) || 0);
    const body = response.body.getReader();
    const frames = new FrameReader();
    for (;;) {
      const { value } = await unlessSilent(overNetwork(() => body.read()));
      if (!value) throw new Outage(new Error("the stream ended"));
      yield frames.read(value);
      signal?.throwIfAborted();
      if (frames.size > MAX_BYTES) throw transport.unexpected("an endless frame");
    }
  } finally {
    unfollow();
    hangUp.abort();
  }
}

export async function* watch(transport: Transport, options: WatchOptions): AsyncGenerator<Ask[], void> {
  const { onDisconnect, signal, ...filter } = options;
  const asks = new Map<string, Ask>();
  let after: string | undefined;
  let failures = 0;

  /** Says whether the frame changed the set. */
  function apply({ event, data }: Frame): boolean {
    if (event === "reset") asks.clear();
    if (event !== "pending" && event !== "resolved") return false;
    const ask = objectIn(data);
    if (typeof ask?.id !== "string") throw transport.unexpected(`a ${event} frame that has no ask`);
    if (event === "resolved") return asks.delete(ask.id);
    asks.set(ask.id, ask as unknown as Ask);
    return true;
  }

  for (;;) {
    let ready = false;
    try {
      for await (const frames of connect(transport, { ...filter, after }, signal)) {
        let news = false;
        for (const frame of frames) {
          if (apply(frame) || frame.event === "ready") news = true;
          if (frame.event === "ready" || frame.event === "reset") ready = frame.event === "ready";
          after = frame.id ?? after;
        }
        if (ready) failures = 0;
        if (ready && news) yield [...asks.values()];
      }
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Outage)) throw error;
      if (failures === 0) onDisconnect?.(error.cause);
      await sleep(Math.max(backoff(failures++), error.retryAfterSeconds), signal);
    }
  }
}
