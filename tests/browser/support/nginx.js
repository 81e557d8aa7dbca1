// A real nginx, for a test of askd behind a proxy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually } from "./index.js";

/** Serves `origin` until the test ends. `locations` is the body of the `server` block. */
export async function startNginx(t, origin, locations) {
  const folder = mkdtempSync(join(tmpdir(), "askd-nginx-"));
  const kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
     http { access_log off; ${kinds.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
       server { listen ${new URL(origin).host}; ${locations} } }`,
  );
  const child = spawn("nginx", ["-p", folder, "-e", "stderr", "-c", "nginx.conf"], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: "inherit",
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true });
  });
  await eventually("nginx to listen", () => fetch(origin).catch(() => false));
}
