import logging
import os
import shutil
import uuid

import pytest

from streamnb.config import Config
from streamnb.kafka.connect import connect
from tests.security.certificates import make_certificates
from tests.security.secured import secured_broker
from tests.security.tokens import token_endpoint


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    if shutil.which("openssl") is None:
        pytest.skip("The security tests need the openssl command.")
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    return folder


@pytest.fixture(scope="package")
def secured(new_cluster, certificates):
    with secured_broker(new_cluster, certificates) as secured:
        yield secured


@pytest.fixture
def without_aws(monkeypatch, tmp_path):
    """Nothing may look for this machine's own credentials."""
    pytest.importorskip("aws_msk_iam_sasl_signer")
    for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for variable in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(variable, str(tmp_path / "absent"))


@pytest.fixture
def endpoint():
    with token_endpoint() as server:
        yield server


@pytest.fixture(params=["kafka-python", "librdkafka"])
def library(request):
    return request.param


@pytest.fixture
def name():
    """A name for this test's group and topic."""
    return f"secure-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def open_client(library, name, caplog):
    """Connects by a [kafka] table. Every secret here holds "s3cret", and no log line may."""
    caplog.set_level(logging.DEBUG)
    clients = []

    def open_client(section):
        config = Config(name=name, features={"body": "text"}, kafka=section | {"client": library})
        clients.append(connect(config))
        return clients[-1]

    yield open_client
    for client in clients:
        client.close()
    assert [r.name for r in caplog.get_records("call") if "s3cret" in r.getMessage()] == []
