"""An OAuth token endpoint on loopback. Its unsigned tokens pass Kafka's default validator."""

import base64
import json
import ssl
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote_plus

CLIENT_ID, CLIENT_SECRET = "admin", "oauth s3cret:+&"


def _unsigned_token(lifetime):
    now = time.time()
    parts = [{"alg": "none"}, {"sub": CLIENT_ID, "iat": now - 1, "exp": now + lifetime}]
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join(encoded).decode() + "."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.forms.append(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        known = list(map(unquote_plus, login.split(":"))) == [CLIENT_ID, CLIENT_SECRET]
        answer = {"access_token": _unsigned_token(server.lifetime), "expires_in": server.lifetime}
        self.send_response(server.status if known else 401)
        self.end_headers()
        self.wfile.write(server.body or json.dumps(answer if known else {}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def token_endpoint(certificate=None):
    """A server with `properties` to log in by, the `forms` posted, and answers to be changed.

    `certificate` is the path of a PEM file, with its key beside it, for HTTPS.
    """
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/token"
        server.forms, server.status, server.body, server.lifetime = [], 200, None, 3600
        server.properties = {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.token.endpoint.url": url,
            "sasl.oauthbearer.client.id": CLIENT_ID,
            "sasl.oauthbearer.client.secret": CLIENT_SECRET,
        }
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
