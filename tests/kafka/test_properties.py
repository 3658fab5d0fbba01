import sys
import traceback

import pytest

from streamnb.config import load_config
from streamnb.errors import Fatal
from streamnb.kafka.connect import connect, library_of
from streamnb.kafka.properties import for_kafka_python, for_librdkafka, resolve

LOGIN = """
"security.protocol" = "SASL_PLAINTEXT"
"sasl.mechanism" = "PLAIN"
"sasl.username" = "me"
"""


@pytest.fixture
def config(tmp_path):
    def config(properties, kafka=""):
        path = tmp_path / "streamnb.toml"
        head = f'name = "t"\n[features]\nbody = "text"\n[kafka]\n{kafka}\n[kafka.properties]\n'
        path.write_text(head + properties)
        return load_config(path)

    return config


def test_names_may_be_quoted_or_nested_and_choices_in_any_case(config):
    nested = """
    security.protocol = "sasl_plaintext"
    sasl.mechanisms = "plain"
    sasl.username = "me"
    sasl.password = "Pw"
    """
    expected = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "me",
        "sasl.password": "Pw",
    }
    assert resolve(config(nested)) == resolve(config(LOGIN + '"sasl.password" = "Pw"')) == expected


@pytest.mark.parametrize("spelling", ['"sasl.password"', "sasl.password"])
@pytest.mark.parametrize("password", ["Pw", "1e3", "007", "null", '{"a": 1}'])
def test_the_environment_overrides_the_file(config, monkeypatch, spelling, password):
    monkeypatch.setenv("STREAMNB_KAFKA__PROPERTIES__SASL_PASSWORD", password)
    properties = resolve(config(f'{LOGIN}{spelling} = {{ file = "never-read" }}'))
    assert properties["sasl.password"] == password


def test_a_secret_from_a_variable(config, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", "Pw")
    properties = resolve(config(LOGIN + 'sasl.password = { env = "KAFKA_PASSWORD" }'))
    assert properties["sasl.password"] == "Pw"


@pytest.mark.parametrize("saved", [b" Pw", b" Pw\n", b"\xef\xbb\xbf Pw\r\n"])
def test_a_secret_from_a_file_beside_the_config(config, tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved)
    assert resolve(config(LOGIN + 'sasl.password = { file = "secret" }'))["sasl.password"] == " Pw"


def test_paths_start_at_the_config(config, tmp_path):
    properties = resolve(config('security.protocol = "SSL"\nssl.ca.location = "ca.pem"'))
    assert properties["ssl.ca.location"] == str(tmp_path / "ca.pem")


def test_what_streamnb_sets_anyway_may_be_repeated(config):
    assert resolve(config("acks = -1\nenable.idempotence = true\nenable.auto.commit = false")) == {}


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("acks = 1", "exactly-once needs all"),
        ("enable.auto.commit = true", "exactly-once needs false"),
        ("enable.idempotence = false", "exactly-once needs true"),
        ('isolation.level = "read_uncommitted"', "aborted records"),
        ('auto.offset.reset = "latest"', "skips or repeats"),
        ('transactional.id = "t"', "fence each other"),
        ('group.instance.id = "t"', "static member"),
        ('bootstrap.servers = "s3cret"', "bootstrap_servers under"),
        ('sasl.pasword = "s3cret"', "nearest known one is 'sasl.password'"),
        ('ssl.truststore.password = "s3cret"', "export them as PEM"),
        ("sasl.jaas.config = 'Module required password=\"s3cret\";'", "set sasl.username"),
        ('security.protocol = "s3cret"', "expected one of PLAINTEXT, SSL"),
        ('session.timeout.ms = "s3cret"', "milliseconds"),
        ("session.timeout.ms = 0", "milliseconds"),
        ("session.timeout.ms = true", "milliseconds"),
        ('sasl.password = "s3cret"', "needs security.protocol SASL_SSL"),
        ('ssl.ca.location = "ca.pem"', "needs security.protocol SSL"),
        ('ssl.key.location = "-----BEGIN s3cret"', "not its content"),
        ('security.protocol = "SASL_SSL"', "'sasl.mechanism': is not set"),
        ('security.protocol = "SSL"\nssl.key.location = "k"', "'ssl.certificate.location': is not"),
        (LOGIN, "'sasl.password': is not set, and PLAIN needs it"),
        (LOGIN + 'sasl.password = ""', "is empty"),
        (LOGIN + 'sasl.password = ["s3cret"]', "expected text"),
        (LOGIN + 'sasl.password = { value = "s3cret" }', "expected text"),
        (LOGIN + 'sasl.password = { env = "NOT_SET_ANYWHERE" }', "'NOT_SET_ANYWHERE' is not set"),
        (LOGIN + 'sasl.password = { file = "gone" }', "gone: No such file"),
    ],
)
def test_a_fault_is_named_and_its_value_is_not(config, properties, cause):
    with pytest.raises(Fatal, match=cause) as caught:
        resolve(config(properties))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_each_library_gets_its_own_spelling(config):
    tuning = 'sasl.password = "Pw"\nsession.timeout.ms = 6000\ncompression.type = "none"'
    both = config(LOGIN + tuning, 'bootstrap_servers = "127.0.0.1:1, 127.0.0.1:2"')
    assert for_kafka_python(both) == {
        "bootstrap_servers": ["127.0.0.1:1", "127.0.0.1:2"],
        "security_protocol": "SASL_PLAINTEXT",
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": "me",
        "sasl_plain_password": "Pw",
        "session_timeout_ms": 6000,
        "compression_type": None,
    }
    assert for_librdkafka(both) == {"bootstrap.servers": "127.0.0.1:1,127.0.0.1:2"} | resolve(both)


def test_without_the_fast_extra_librdkafka_says_how_to_get_it(config, monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(Fatal, match=r'pip install "\.\[fast\]"'):
        connect(config("", 'client = "librdkafka"'))


def test_the_default_client_is_librdkafka_where_a_recent_one_is_installed(config, monkeypatch):
    assert library_of(config("")) == "librdkafka"
    assert library_of(config("", 'client = "kafka-python"')) == "kafka-python"
    with monkeypatch.context() as patch:
        patch.setattr("streamnb.kafka.connect.version", lambda _: "2.9.0")
        assert library_of(config("")) == "kafka-python"
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    assert library_of(config("")) == "kafka-python"
