"""Erasing a tenant, or giving up a label field. Each returns how many examples went with it."""

import time
from contextlib import closing

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.kafka.connect import connect
from streamnb.service.connection import Connection
from streamnb.service.join import records as join_records
from streamnb.service.log.reading import caught_up, model_topics
from streamnb.service.log.records import DROP, TenantChange, encode_drop
from streamnb.service.log.tenants import announce
from streamnb.service.topics import prepare
from streamnb.state.session import learning
from streamnb.state.store import Store
from streamnb.tenants.models import Key, Models


def is_taught_by_files(config: Config) -> bool:
    found = Store(config.state_dir).newest()
    return found is not None and not found[1].ledger.log.topic_id


def forget_in_folder(config: Config, tenant: str | None, target: str | None) -> int:
    with learning(config, Store(config.state_dir)) as session:
        models = session.offline.router.models
        keys = _keys(models, tenant, target)
        examples = sum(map(models.examples_of, keys))
        models.drop(keys)
        if tenant:
            session.erase(tenant)
        else:
            session.save()
    return examples


def forget_in_group(config: Config, tenant: str | None, target: str | None) -> int:
    with closing(connect(config)) as client:
        model_topics(client, config)  # so that a mistaken name creates no topics
        connection = Connection(client, prepare(client, config))
        if tenant:
            return erase_tenant(connection, tenant)
        return drop_label_field(connection, target or "")


def erase_tenant(connection: Connection, tenant: str) -> int:
    """The join first, since the model log's record must say where the join was told."""
    with closing(caught_up(connection)) as replica:
        examples = sum(map(replica.models.examples_of, _keys(replica.models, tenant, None)))
    topics, erasures = connection.topics, {}
    for partition in topics.partitions([topics.join] if topics.join in topics.found else []):
        send = join_records.encode(topics, partition.number, join_records.ERASE, [[tenant]])
        values = [value for value in send.values if value]
        [offset] = connection.client.append(send.topic, values, [join_records.ERASE], partition[1])
        erasures[f"{topics.join_id}[{partition.number}]"] = offset
    announce(connection, TenantChange(tenant, time.time(), erasures=erasures))
    return examples


def drop_label_field(connection: Connection, target: str) -> int:
    if connection.client.members():
        raise Fatal("The workers would only learn that label field again. Stop them first.")
    with closing(caught_up(connection)) as replica:
        examples = sum(map(replica.models.examples_of, _keys(replica.models, None, target)))
    record = encode_drop(replica.settings.key_of(target))
    connection.client.append(connection.topics.log.topic, [record], [DROP], 0)
    return examples


def _keys(models: Models, tenant: str | None, target: str | None) -> list[Key]:
    if tenant:
        models.settings.require_tenants()
    else:
        models.settings.require_label_field(target or "")
    return [key for key in models if (key.tenant == tenant if tenant else key.target == target)]
