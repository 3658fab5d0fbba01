"""A real schema registry, and a gate in front of it that can ask for a login, or fail."""

import base64
import re
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from uuid import UUID

from tests.broker import free_port
from tests.broker.jars import fetched, maven
from tests.broker.node import TETHER
from tests.registry.mock import Replying

VERSION = "2.3.1.Final"
API = "/apis/ccompat/v6"


def _fetch(folder):
    artifact = f"io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
    maven(folder, "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=.")
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "jars", filter="data")


def _get(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()


def _answers(port):
    with suppress(OSError):
        return _get(port, f"{API}/subjects")[0] == 200


@contextmanager
def apicurio(folder):
    """Gives its port."""
    (jar,) = fetched(f"apicurio-{VERSION}", _fetch).glob("*-runner.jar")
    port, log = free_port(), folder / "apicurio.log"
    java = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}", "-jar", jar]
    command = ["sh", "-c", TETHER, "sh", *java]
    with (
        log.open("wb") as out,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=out, stderr=out, start_new_session=True
        ) as process,
    ):
        deadline = time.monotonic() + 120
        while not _answers(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.1)
        yield port


class Gate(ThreadingHTTPServer):
    """Apicurio has no GUIDs, so here a schema's is its id as a UUID."""

    def __init__(self, port, login=None, certificates=None):
        super().__init__(("127.0.0.1", 0), _Passing)
        self.registry, self.login = port, login
        self.failing = None
        """An HTTP status, or "hang up"."""
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "broker.pem", certificates / "broker.key")
            context.load_verify_locations(certificates / "ca.pem")
            context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(certificates)}://127.0.0.1:{self.server_port}{API}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Passing(Replying):
    def do_GET(self):
        gate, given = self.server, self.headers.get("Authorization", "Basic ").split(" ")[1]
        if gate.failing == "hang up":
            return
        if gate.login and base64.b64decode(given).decode() != gate.login:
            status, body = 401, base64.b64decode(given)
        elif gate.failing:
            status, body = gate.failing, b"<html>Sorry</html>"
        else:
            path = re.sub("guids/([-0-9a-f]+)", lambda m: f"ids/{UUID(m[1]).int}", self.path)
            status, body = _get(gate.registry, path)
        self.reply(status, body)
