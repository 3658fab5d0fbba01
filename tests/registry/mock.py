"""A registry on loopback that answers as Confluent's, Redpanda's or Karapace's source does."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

FORBIDDEN = 403, {"error_code": 403, "message": "Forbidden (missing required ACLs)"}
NO_SCHEMA = 404, {"error_code": 40403, "message": "Schema not found"}


def transcoded(registry, values, headers=None, topic="t"):
    return registry.to_json(values, headers or [None] * len(values), [topic] * len(values))


def context_of(subject):
    return re.match(r"(:\.[^:]*:)?", subject)[0]


class MockRegistry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.schemas = {}
        """By subject, each with one version."""
        self.serialized = {}
        """By subject: Base64, or the status with which that format is refused."""
        self.lacking = NO_SCHEMA
        self.searches_only_the_subject = False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def add(self, schema, subject="t-value", references=()):
        """Gives the prefix of its records. Each context counts its ids from 1."""
        id = 1 + sum(context_of(other) == context_of(subject) for other in self.schemas)
        answer = {"subject": subject, "id": id, "references": list(references)}
        if isinstance(schema, str):
            self.schemas[subject] = answer | {"schemaType": "PROTOBUF", "schema": schema}
        else:
            self.schemas[subject] = answer | {"schema": json.dumps(schema)}
        return b"\0" + id.to_bytes(4)

    def answer(self, path, query):
        match path:
            case ["schemas", "types"]:
                return 200, ["AVRO", "PROTOBUF", "JSON"]
            case ["subjects"]:
                return 200, list(self.schemas)
            case ["subjects", subject, "versions", "1"]:
                found = [subject] * (subject in self.schemas)
            case ["schemas", "ids", id]:
                found = self._subjects_of(int(id), query.get("subject"))
        if not found:
            return self.lacking
        if query.get("format") != "serialized":
            return 200, self.schemas[found[0]]
        serialized = self.serialized.get(found[0], 501)
        if isinstance(serialized, int):
            return serialized, {"error_code": serialized}
        return 200, self.schemas[found[0]] | {"schema": serialized}

    def _subjects_of(self, id, subject):
        """The subject in any context, and then any subject in the default context."""
        having = [name for name, schema in self.schemas.items() if schema["id"] == id]
        named = [name for name in having if name.removeprefix(context_of(name)) == subject]
        if subject and self.searches_only_the_subject:
            return named
        return named or [name for name in having if not context_of(name)]


class Replying(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Handler(Replying):
    def do_GET(self):
        url = urlsplit(self.path)
        path = list(map(unquote, url.path.split("/")[1:]))
        status, answer = self.server.answer(path, dict(parse_qsl(url.query)))
        self.reply(status, json.dumps(answer).encode())
