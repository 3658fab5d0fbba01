"""The group's model for a program that is no worker. It needs only Read on two topics."""

from streamnb.config import Config
from streamnb.errors import Transient
from streamnb.kafka.client import Client
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.replica import Replica
from streamnb.service.topics import Topics


class NoModelYet(Transient):
    def __init__(self, topics: Topics) -> None:
        super().__init__(f"There is no model in {topics.log.topic!r}. `streamnb serve` starts one.")


def model_topics(client: Client, config: Config) -> Topics:
    """The two that hold the model. Only a worker creates them."""
    topics = Topics(config, client.cluster_id(), found={}, limits={})
    names = [topics.log.topic, topics.checkpoints.topic]
    topics.found = client.describe(names)
    if len(topics.found) < len(names):
        raise NoModelYet(topics)
    return topics


def caught_up(connection: Connection) -> Replica:
    replica = Replica(connection, checkpoints.newest(connection))
    replica.catch_up()
    if not replica.ledger.agreement.number:
        raise NoModelYet(connection.topics)
    return replica
