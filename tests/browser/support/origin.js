import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/**
 * A free origin, for a server whose address must be known before it starts. Its port is below those that the system
 * hands out, so that no other test gets it meanwhile.
 */
export async function freeOrigin() {
  const [listener, port] = [createServer(), randomInt(20_000, 30_000)];
  try {
    await once(listener.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freeOrigin();
    throw error;
  }
  await once(listener.close(), "close");
  return `http://127.0.0.1:${port}`;
}
