"""A pod's role, from a stand-in for AWS's token service on loopback."""

import base64
import itertools
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from streamnb.kafka.properties.aws import IamSigner

ANSWER = """<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>KEY{number}</AccessKeyId><SecretAccessKey>made-up</SecretAccessKey>
<SessionToken>made-up</SessionToken><Expiration>{expiry}</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


class TokenService(BaseHTTPRequestHandler):
    """Its credentials are at once due for renewal."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.sessions += form["RoleSessionName"]
        expiry = (datetime.now(UTC) + timedelta(minutes=2)).isoformat()
        body = ANSWER.format(number=len(self.server.sessions), expiry=expiry).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def sessions(without_aws, monkeypatch, tmp_path):
    """The session name of each request for credentials."""
    with HTTPServer(("127.0.0.1", 0), TokenService) as server:
        server.sessions = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        (tmp_path / "token").write_text("made-up")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
        monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/made-up")
        yield server.sessions
        server.shutdown()


def next_key(signer):
    url = base64.urlsafe_b64decode(signer.fetch()[0] + "==").decode()
    return parse_qs(urlsplit(url).query)["X-Amz-Credential"][0].partition("/")[0]


def test_a_role_is_renewed_under_one_session_name(sessions, monkeypatch):
    seconds = itertools.count(time.time())  # the default name holds the time
    monkeypatch.setattr(time, "time", lambda: next(seconds))
    signer = IamSigner({"sasl.aws.region": "eu-west-1"})
    assert [next_key(signer) for _ in range(3)] == ["KEY1", "KEY2", "KEY3"]
    assert len(set(sessions)) == 1


def test_keys_in_a_file_are_read_anew(without_aws, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file := tmp_path / "credentials"))
    signer = IamSigner({"sasl.aws.region": "eu-west-1"})
    for key in "OLD", "NEW":
        file.write_text(f"[default]\naws_access_key_id={key}\naws_secret_access_key=made-up\n")
        assert next_key(signer) == key
