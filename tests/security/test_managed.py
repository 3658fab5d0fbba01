"""Three brokers, set up as a managed service: unclean elections, a topic policy, and IAM logins."""

import logging
import sys
import time
from contextlib import closing, suppress

import pytest

from streamnb.config import Config
from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import NewTopic
from streamnb.kafka.connect import connect
from streamnb.kafka.properties import aws
from streamnb.service.topics import KEEP, prepare
from tests.broker import Unavailable, compile_plugins
from tests.cli.conftest import command as command
from tests.kafka.bench import wait_for
from tests.security.secured import tls_properties
from tests.security.traffic import failure, round_trip
from tests.support import write_config

pytestmark = pytest.mark.kafka

FEATURES = {"body": "text"}
UNCLEAN = "unclean.leader.election.enable"
_OAUTH = "listener.name.iam.oauthbearer."


@pytest.fixture(scope="module")
def cluster(new_cluster, certificates, tmp_path_factory):
    plugins = tmp_path_factory.mktemp("plugins")
    try:
        compile_plugins(plugins)
    except Unavailable as error:
        pytest.skip(str(error))
    properties = tls_properties(certificates) | {
        UNCLEAN: "true",
        "create.topic.policy.class.name": "TopicPolicy",
        "listener.name.iam.sasl.enabled.mechanisms": "OAUTHBEARER",
        _OAUTH + "connections.max.reauth.ms": "2000",
        _OAUTH + "sasl.server.callback.handler.class": "IamValidator",
        _OAUTH + "sasl.jaas.config": "org.apache.kafka.common.security.oauthbearer."
        'OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
    }
    listeners = {"IAM": "SASL_SSL"}
    with new_cluster(3, properties=properties, listeners=listeners, plugins=plugins) as cluster:
        yield cluster


@pytest.fixture
def prepared(cluster, library, name):
    """Create a service's topics. Gives the settings of each, by the last word of its name."""

    def prepared(prefix):
        kafka = {"bootstrap_servers": cluster.bootstrap, "client": library, "partitions": 1}
        labels = {"window": "1h"}
        config = Config(name=f"{prefix}-{name}", features=FEATURES, kafka=kafka, labels=labels)
        with closing(connect(config)) as client:
            topics = prepare(client, config).found
            return {topic.rpartition("-")[2]: client.settings(topic) for topic in topics}

    return prepared


@pytest.mark.parametrize("policy", ["express", "fixed"])
def test_only_the_refused_setting_is_left_out(prepared, policy):
    join = prepared(policy)["join"]
    assert KEEP.items() <= join.items()
    assert join["segment.bytes"] == str(1 << 30)
    assert join["max.message.bytes"] == str(2 << 20)
    assert (join["min.insync.replicas"], join[UNCLEAN]) == ("2", "false")


def test_several_refused_settings_are_left_out_and_the_weakness_is_told(prepared, caplog):
    caplog.set_level(logging.INFO, "streamnb")
    join = prepared("serverless")["join"]
    assert KEEP.items() <= join.items()
    assert join["max.message.bytes"] == str(2 << 20)
    assert "segment.bytes" in caplog.text and f"{UNCLEAN}=true" in caplog.text


def test_a_refusal_of_a_required_setting_is_fatal(prepared):
    assert "does not take retention.ms" in failure(Fatal, lambda: prepared("expiring"))


def test_check_reports_weak_topics(command, cluster, open_client, name, tmp_path):
    kafka = {"bootstrap_servers": cluster.bootstrap}
    safe = KEEP | {UNCLEAN: "false"}
    open_client(kafka).create(
        [
            NewTopic(f"{name}-model", 1, 2, safe),
            NewTopic(f"{name}-checkpoints", 1, 3, safe | {"min.insync.replicas": "1"}),
            NewTopic(f"{name}-predictions", 1, 3, {"min.insync.replicas": "2"}),
            NewTopic(f"{name}-dead-letters", 1, 3, safe | {"min.insync.replicas": "2"}),
        ]
    )
    code, out, _ = command("check", "-c", write_config(tmp_path, FEATURES, name, kafka=kafka))
    assert code == 0
    assert "-model' has 2 replicas" in out
    assert "-checkpoints' has min.insync.replicas=1" in out
    assert f"-predictions' has {UNCLEAN}=true" in out
    assert "-dead-letters' has" not in out


@pytest.fixture
def iam(cluster, certificates, monkeypatch, without_aws):
    """A [kafka] table, and made-up credentials."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "KNOWN")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "key-s3cret")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "session-s3cret")
    properties = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(certificates / "ca.pem"),
        "sasl.mechanism": "AWS_MSK_IAM",
        "sasl.aws.region": "eu-west-1",
    }
    return {"bootstrap_servers": cluster.address("IAM"), "properties": properties}


def test_iam_login(iam, open_client, name):
    assert round_trip(open_client(iam), name) == [b"hello"]


def test_iam_faults_name_their_cause(iam, open_client, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "STRANGER")
    assert "authentication" in failure(Fatal, lambda: open_client(iam)).lower()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "AWS credentials" in failure(Transient, lambda: open_client(iam))
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", None)
    assert '".[aws]"' in failure(Fatal, lambda: open_client(iam))


def test_a_renewed_token_of_another_session_does_not_stop_the_worker(
    iam, open_client, name, monkeypatch, caplog
):
    """EKS Pod Identity names each session anew, and no client can prevent it."""
    monkeypatch.setattr(aws, "_LIFETIME", 2.0)
    caplog.set_level(logging.WARNING, "kafka.net.connection")
    caplog.set_level(logging.DEBUG)
    client = open_client(iam)
    round_trip(client, name)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "another-s3cret")
    deadline = time.monotonic() + 30
    while "Cannot change principals" not in caplog.text:
        assert time.monotonic() < deadline, "the broker refused nothing"
        with suppress(Transient):
            client.append(name, [b"again"])
            client.cluster_id()
        time.sleep(0.1)
    with suppress(Transient):
        for _ in range(10):
            client.append(name, [b"again"])
            time.sleep(0.1)
    assert open_client(iam).append(name, [b"stored"])[0] > 0


def test_topics_made_while_a_broker_is_down_are_durable(
    cluster, prepared, open_client, name, caplog
):
    """Last, since it leaves that broker down."""
    cluster.stop(2)
    client = open_client({"bootstrap_servers": cluster.bootstrap})
    wait_for(lambda: client.brokers() == 2)
    for topic, settings in prepared("plain").items():
        assert (settings["min.insync.replicas"], settings[UNCLEAN]) == ("2", "false"), topic
    model = f"plain-{name}-model"
    assert client.describe([model])[model].replicas == 3
    assert client.append(model, [b"stored"]) == [0]
    assert "WARNING" not in [r.levelname for r in caplog.records if r.name.startswith("streamnb")]
