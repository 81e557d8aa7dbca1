import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { eventually, startAskd } from "../node/askd.mjs";

const folder = mkdtempSync(join(tmpdir(), "askd-webhooks-"));
const request =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout key -out cert -subj /CN=test";
const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
execFileSync("openssl", `${request} ${extensions}`.split(" "), { cwd: folder, stdio: "pipe" });

const askd = await startAskd({
  env: { ASKD_WEBHOOK_ALLOW: "127.0.0.1/32", SSL_CERT_FILE: join(folder, "cert") },
});
after(async () => {
  await askd.close();
  rmSync(folder, { recursive: true });
});

/**
 * An endpoint with a certificate for `localhost`. It refuses its first delivery, so that there is a retry.
 * @param {import("node:test").TestContext} t
 */
async function endpoint(t) {
  /** @type {{ body: string, headers: Record<string, string> }[]} */
  const deliveries = [];
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ key, cert }, async (request, response) => {
    deliveries.push({ body: await text(request), headers: request.headers });
    response.writeHead(deliveries.length === 1 ? 500 : 204).end();
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return { deliveries, port: server.address().port };
}

test("deliveries verify with the standardwebhooks package, and only as they were sent", async (t) => {
  const [space, { deliveries, port }] = [await askd.workspace(), await endpoint(t)];
  const url = `https://localhost:${port}/`;
  const other = await askd.api(space.admin, "webhooks", { url, types: ["grant.erased"] });
  const { secret } = await askd.api(space.admin, "webhooks", { url });
  const ask = await space.request({ action: { name: "shell" } });
  await space.approve(ask.id, { on_behalf_of: "Zoë 🦊" });
  await space.key({ name: "Zoë 🦊", role: "operator" });
  await eventually("four deliveries", () => deliveries.length === 4);

  const events = deliveries.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
  assert.deepEqual(
    events.map((event) => event.type),
    ["ask.requested", "ask.requested", "ask.approved", "key.created"],
  );
  assert.equal(events[0].data.url, ask.url);
  assert.equal(events[3].data.data.name, "Zoë 🦊");

  const { body, headers } = deliveries[2];
  for (const forged of [
    () => new Webhook(other.secret).verify(body, headers),
    () => new Webhook(secret).verify(body.replace("ask.approved", "ask.denied"), headers),
    () => new Webhook(secret).verify(body, { ...headers, "webhook-id": deliveries[0].headers["webhook-id"] }),
  ]) {
    assert.throws(forged, WebhookVerificationError);
  }
});

test("after rotations, a delivery verifies with the new secret and with each old one", async (t) => {
  const [space, { deliveries, port }] = [await askd.workspace(), await endpoint(t)];
  const add = (types) => askd.api(space.admin, "webhooks", { url: `https://localhost:${port}/`, types });
  const [other, first] = [await add(["grant.erased"]), await add(["ask.requested"])];
  const rotate = () => askd.api(space.admin, `webhooks/${first.id}/rotate`, {});
  const secrets = [first.secret, (await rotate()).secret, (await rotate()).secret];
  assert.equal(new Set(secrets).size, 3);
  await space.request({ action: { name: "shell" } });
  await eventually("the retry", () => deliveries.length === 2);

  const { body, headers } = deliveries[1];
  for (const secret of secrets) assert.equal(new Webhook(secret).verify(body, headers).type, "ask.requested");
  assert.throws(() => new Webhook(other.secret).verify(body, headers), WebhookVerificationError);
});

test("an endpoint whose certificate is for another name gets nothing", async (t) => {
  const [space, { deliveries, port }] = [await askd.workspace(), await endpoint(t)];
  const { id } = await askd.api(space.admin, "webhooks", { url: `https://127.0.0.1:${port}/` });
  await space.request({ action: { name: "shell" } });
  const lastError = async () => (await askd.api(space.admin, `webhooks/${id}`)).last_error;
  assert.match(await eventually("a failure", lastError), /certificate/);
  assert.deepEqual(deliveries, []);
});
