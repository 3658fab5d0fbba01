"""The topics that the service uses, and what it needs of them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from streamnb.config import Config
from streamnb.display import counted
from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import SAFE_REPLICAS, Client, NewTopic, Partition, Topic

log = logging.getLogger(__name__)

FRAMING = 1024
"""Room for what Kafka adds to a record's key, value and headers."""

# streamnb deletes from its own topics by itself, and only what it no longer needs.
KEEP = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_SMALL_SEGMENTS = {"segment.bytes": str(64 << 20)}  # the disk is freed a whole segment at a time
_UNCLEAN = "unclean.leader.election.enable"
_LARGEST_PIECE = 512 << 10


@dataclass
class Topics:
    """The topics as they stood when the worker connected."""

    config: Config
    cluster: str
    found: dict[str, Topic]
    limits: dict[str, int]
    """`max.message.bytes` of each topic that is written."""

    @property
    def log(self) -> Partition:
        return Partition(f"{self.config.name}-model", 0)

    @property
    def log_id(self) -> str:
        return self.found[self.log.topic].id

    @property
    def checkpoints(self) -> Partition:
        return Partition(f"{self.config.name}-checkpoints", 0)

    @property
    def join(self) -> str:
        return f"{self.config.name}-join"

    @property
    def join_id(self) -> str:
        return self.found[self.join].id

    @property
    def consumed(self) -> list[str]:
        joined = [self.join] if self.config.labels.window else []
        return [*self.config.kafka.input_topics, *joined]

    def partitions(self, topics: list[str]) -> list[Partition]:
        return [Partition(t, number) for t in topics for number in range(self.found[t].partitions)]

    def room(self, topic: str) -> int:
        """The most bytes that one record of the topic can carry."""
        return self.limits[topic] - FRAMING

    def piece(self, topic: str) -> int:
        """The size of the pieces into which to cut something large."""
        return min(self.room(topic), _LARGEST_PIECE)

    def require_unchanged(self, client: Client) -> dict[str, Topic]:
        """The topics now, which may have more partitions. A deleted one calls for a restart."""
        now = client.describe(list(self.found))
        for name, was in self.found.items():
            if name not in now or now[name].id != was.id:
                raise Transient(f"Topic {name!r} has been deleted.")
        return now

    def refresh(self, client: Client) -> None:
        self.found = self.require_unchanged(client)


def wanted(config: Config) -> list[NewTopic]:
    """Every topic of the service, as it would create it."""
    kafka = config.kafka
    clean = {_UNCLEAN: "false"}
    # Retention goes by timestamps, so it would delete a history that `send` stamps with its times.
    timed = {"retention.ms": "-1"} if config.events.timed else {}
    own = clean | _SMALL_SEGMENTS
    topics = []
    for name in kafka.input_topics:
        topics.append(NewTopic(name, kafka.partitions, None, optional=clean | timed))
    for name in (kafka.output_topic, kafka.dead_letter_topic):
        topics.append(NewTopic(name, kafka.partitions, None, optional=clean))
    for name in (f"{config.name}-model", f"{config.name}-checkpoints"):
        topics.append(NewTopic(name, 1, None, KEEP, own))
    if config.labels.window:
        roomy = own | {"max.message.bytes": str(2 << 20)}
        topics.append(NewTopic(f"{config.name}-join", kafka.partitions, None, KEEP, roomy))
    return topics


def check_settings(topic: NewTopic, actual: dict[str, str]) -> None:
    """Raise `Fatal` if Kafka would delete from a topic what streamnb still needs."""
    for key, value in topic.settings.items():
        if actual.get(key) != value:
            raise Fatal(
                f"Topic {topic.name!r} has {key}={actual.get(key)}, so Kafka would delete parts of "
                f"the model. Set it to {value}: kafka-configs.sh --alter --topic {topic.name} "
                f"--add-config {key}={value}"
            )


def weaknesses(name: str, topic: Topic, settings: dict[str, str], brokers: int) -> Iterator[str]:
    """How one broker's failure could lose records that the cluster has the means to keep."""
    alter = f"kafka-configs.sh --alter --topic {name} --add-config"
    if topic.replicas < min(brokers, SAFE_REPLICAS):
        yield (
            f"Topic {name!r} has {counted(topic.replicas, 'replica')} on a cluster of {brokers} "
            "brokers. Add more with kafka-reassign-partitions.sh"
        )
    if topic.replicas >= SAFE_REPLICAS and settings.get("min.insync.replicas") == "1":
        yield (
            f"Topic {name!r} has min.insync.replicas=1, so a confirmed record may be on one broker "
            f"only. To change that: {alter} min.insync.replicas=2"
        )
    if topic.replicas > 1 and settings.get(_UNCLEAN) == "true":
        yield (
            f"Topic {name!r} has {_UNCLEAN}=true, so a replica that lacks records may become its "
            f"leader. To change that: {alter} {_UNCLEAN}=false"
        )


def settings_of(client: Client, config: Config, topic: str) -> dict[str, str]:
    """Empty for an input, on which the service needs no right but to read."""
    return {} if topic in config.kafka.input_topics else client.settings(topic)


def prepare(client: Client, config: Config) -> Topics:
    """Create the topics that are missing, and check the others."""
    topics = wanted(config)
    names = [topic.name for topic in topics]
    found = client.describe(names)
    if missing := [topic for topic in topics if topic.name not in found]:
        client.create(missing)
        log.info("Created topics: %s", ", ".join(topic.name for topic in missing))
        found = client.describe(names)
    if len(found) < len(names):
        raise Transient("Not every broker has heard of the new topics yet.")
    brokers = client.brokers()
    limits = {}
    for topic in topics:
        settings = settings_of(client, config, topic.name)
        check_settings(topic, settings)
        for weakness in weaknesses(topic.name, found[topic.name], settings, brokers):
            log.warning(weakness)
        if settings:
            limits[topic.name] = int(settings["max.message.bytes"])
    return Topics(config, client.cluster_id(), found, limits)
