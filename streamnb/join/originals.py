"""Where a label came from, in case it becomes a dead letter."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.join.payloads import Reader
from streamnb.join.targets import Target

AFTER_TENANT = b"\xff"
"""What parts the tenant from the id in a *name*. No UTF-8 has it."""


class Original(Struct, array_like=True, frozen=True, gc=False):
    """A record's place; and the record, unless it has fields that the join must not hold."""

    topic: str
    """For a file, its name, and `offset` is the line."""
    partition: int
    offset: int
    key: bytes | None = None
    value: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] | None = None


class Refusal(NamedTuple):
    """A label that has become a dead letter."""

    original: Original
    fault: BadEvent


def originals_in(payloads: Ragged, config: Config, targets: Sequence[Target]) -> list[Original]:
    """Where a record was not kept, what the join did keep stands in for it."""
    reader, originals = Reader(payloads), []
    fields = ["name", "values", "original", *(f"label {target.key}" for target in targets)]
    for name, values, stored, *labels in zip(*map(reader.rows, fields), strict=True):
        original = Original(config.kafka.input_topics[0], -1, -1)
        if stored:
            original = msgspec.msgpack.decode(stored, type=Original)
        if original.value is None:
            named = zip(targets, labels, strict=True)
            given = {target.name: label.decode() or None for target, label in named}
            value = _rebuilt(config, name, values, given)
            original = msgspec.structs.replace(original, value=value)
        originals.append(original)
    return originals


def split_name(name: bytes) -> tuple[str, str]:
    """The tenant and the id."""
    tenant, _, id = name.rpartition(AFTER_TENANT)
    return tenant.decode(), id.decode()


def _rebuilt(config: Config, name: bytes, values: bytes, labels: dict[str, str | None]) -> bytes:
    tenant, id = split_name(name)
    event = {config.events.id: id, **labels}
    if config.events.tenant:
        event[config.events.tenant] = tenant
    for feature, value in msgspec.json.decode(values or b"{}").items():
        known = feature in config.features
        fields = config.features[feature].sources(feature) if known else [feature]
        event |= zip(fields, value, strict=False) if len(fields) > 1 else {fields[0]: value}
    return msgspec.json.encode(event)
