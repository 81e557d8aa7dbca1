"""An SMTP server and a push service on this machine. Each message is printed as a line of JSON.

A push message is decrypted as a browser would, and its sender is verified as a push service would. The service answers
with the status at the start of the path, so /410/ana is a device that has gone. The mail server refuses, for now, any
recipient whose address starts with "full". A GET prints a mark, which follows all the messages so far.
"""

import asyncio
import base64
import email
import email.policy
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import http_ece
import jwt
from aiosmtpd.smtp import SMTP, AuthResult
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

BROWSER_KEY = ec.generate_private_key(ec.SECP256R1())
BROWSER_SECRET = os.urandom(16)
PRINTING = threading.Lock()


def show(**message):
    with PRINTING:
        print(json.dumps(message), flush=True)


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class PushService(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert len(body) <= 4096 and self.headers["Content-Encoding"] == "aes128gcm" and int(self.headers["TTL"]) > 0
        vapid = dict(
            part.strip().split("=", 1) for part in self.headers["Authorization"].removeprefix("vapid ").split(",")
        )
        sender = ec.EllipticCurvePublicKey.from_encoded_point(
            ec.SECP256R1(), base64.urlsafe_b64decode(vapid["k"] + "=")
        )
        audience = f"http://{self.headers['Host']}"
        jwt.decode(vapid["t"], sender, ["ES256"], audience=audience, options={"require": ["exp", "sub"]})
        message = json.loads(http_ece.decrypt(body, private_key=BROWSER_KEY, auth_secret=BROWSER_SECRET))
        _, status, name = self.path.split("/")
        show(channel="push", to=name, sender=vapid["k"], **message)
        self.send_response(int(status))
        self.end_headers()

    def do_GET(self):
        show(channel="mark", to=self.path[1:])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailboxes:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("full"):
            return "452 The mailbox is full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        (recipient,) = envelope.rcpt_tos
        show(
            channel="email",
            to=recipient.split("@")[0],
            sender=envelope.mail_from,
            headers=sorted(message.keys()),
            title=message["Subject"],
            body=message.get_content(),
        )
        return "250 OK"


def authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (b"askd", b"p@ss word"), handled=False)


async def main():
    push = ThreadingHTTPServer(("127.0.0.1", 0), PushService)
    threading.Thread(target=push.serve_forever, daemon=True).start()
    options = {"hostname": "localhost", "authenticator": authenticate, "auth_required": True, "auth_require_tls": False}
    mail = await asyncio.get_running_loop().create_server(lambda: SMTP(Mailboxes(), **options), "127.0.0.1", 0)
    public_key = BROWSER_KEY.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    show(
        smtp_url=f"smtp://askd:p%40ss%20word@127.0.0.1:{mail.sockets[0].getsockname()[1]}",
        push_url=f"http://127.0.0.1:{push.server_port}",
        keys={"p256dh": encode(public_key), "auth": encode(BROWSER_SECRET)},
    )
    await mail.serve_forever()


asyncio.run(main())
