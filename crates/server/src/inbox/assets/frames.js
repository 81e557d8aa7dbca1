// Reads the stream's frames. An `EventSource` would do it, but cannot send the proof in a header.
import { withPrefix } from "./prefix.js";
import { credentials } from "./proof.js";

/** @typedef {{ event?: string, id?: string, data?: string }} Frame */

/**
 * Calls `receive` with each frame, until the stream ends or fails. askd ends lines with LF, and gives a frame one line
 * of data.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(frame: Frame) => void} receive
 */
export async function readFrames(path, signal, receive) {
  const response = await fetch(withPrefix(path), { headers: credentials(), signal });
  if (!response.ok || !response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let frame = {};
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const [, name, value = ""] = /^(\w+): ?(.*)/s.exec(line) ?? [];
      if (name) frame[name] = value;
      if (line !== "") continue;
      if (frame.event && !signal.aborted) receive(frame);
      frame = {};
    }
  }
}
