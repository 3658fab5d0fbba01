"""Changing one tenant's models, while the others go on learning."""

import time
from contextlib import closing
from dataclasses import replace

from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.fields.values import shown
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.reading import caught_up
from streamnb.service.log.records import TENANT, TenantChange, encode_tenant
from streamnb.state.ledger import Ledger
from streamnb.state.progress import Progress
from streamnb.state.snapshot import Snapshot


def restore_tenant(connection: Connection, snapshot: Snapshot, tenant: str) -> int:
    """Give the tenant the models that it has in the snapshot. Returns their examples."""
    snapshot.settings.require_tenants()
    with closing(caught_up(connection)) as replica:
        settings, learned = replica.settings, replica.models.learned
    snapshot = snapshot.for_label_fields(Settings.of(connection.topics.config), learned)
    parts = {key: part for key, part in snapshot.parts.items() if key.tenant == tenant}
    if not parts:
        raise Fatal(
            f"The snapshot has no model for the tenant {shown(tenant)}. "
            "To have a tenant start anew, use `streamnb forget`."
        )
    ledger = Ledger(progress=Progress(joined=snapshot.ledger.progress.joined_by(tenant)))
    models = replace(snapshot, parts=parts).models(settings)
    alone = replace(Snapshot.of_all(models, ledger), settings=settings)  # with the group's keys
    pointer = checkpoints.write_chunks(connection, alone)
    announce(connection, TenantChange(tenant, time.time(), pointer))
    return models.examples


def announce(connection: Connection, change: TenantChange) -> None:
    connection.client.append(connection.topics.log.topic, [encode_tenant(change)], [TENANT], 0)
