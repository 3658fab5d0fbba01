"""The join's arrivals and entries of formats 1 and 2, in the join topic and in SQLite.

They had each feature's value but no column, so they are read again when they are needed.
"""

import json
import math
import zlib
from collections.abc import Sequence

import msgspec
import numpy as np

from streamnb.compiled.arrays import bounds_of
from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.join import payloads, rules
from streamnb.join.arrivals import Arrivals
from streamnb.join.heap import Damaged
from streamnb.join.records import (
    CLEARING,
    LABEL,
    NO_VERDICT,
    RETRACTION,
    UNKNOWN,
    Records,
    digest,
    new_records,
    set_keys,
)
from streamnb.join.store import Append, Change, Store, appends
from streamnb.join.turn import block_of
from streamnb.pipeline import teaching
from streamnb.state.format_1 import join as format_1
from streamnb.state.format_2.join_records import FORMAT_1, Arrival, Entry, Held, Taught

_ENTRIES_A_BLOCK = 2048
_ADDRESSES_AN_OFFSET = 1 << 26  # far more than the entries of one Kafka record take
_OLD_TABLES = "ids", "entries", "notes"


def migrate_arrivals(version: int, packed: bytes, config: Config) -> Arrivals:
    if version == 1:
        items = list(map(format_1.migrate_arrival, msgspec.msgpack.decode(packed)))
    else:
        items = msgspec.msgpack.decode(packed, type=list[tuple[Arrival, bytes]])
    return _arrivals([Held(*item) for item in items], config)


def migrate_changes(version: int, packed: bytes, offset: int, config: Config) -> list[Change]:
    """A block whose place follows from the record's offset, so that every worker agrees on it."""
    items = msgspec.msgpack.decode(packed)
    entries = {item[0]: _entry(version, item) for item in items}
    return _block(entries, (offset + 1) * _ADDRESSES_AN_OFFSET, offset, config)


def migrate_file(store: Store, config: Config) -> None:
    """That of `run`. Like any change, this lasts only once it is committed."""
    database, tables = store.database, _old_tables(store)
    if not tables:
        return
    database.execute("BEGIN")
    notes = dict(database.execute("SELECT name, value FROM notes"))
    now, _, recent = json.loads(notes.get("clock") or "[[], [], []]")
    recent = recent or [time for time in [*now, notes.get("newest")] if time and time == time]
    store.notes["commit"] = notes.get("commit", notes.get("place", 0))
    store.notes |= {"snapshot": notes.get("snapshot"), "recent_times": recent}
    version, query = 2, "SELECT id, entry FROM ids ORDER BY last"
    if "entries" in tables:
        version, query = 1, "SELECT id, entry FROM entries ORDER BY at"
    found = database.execute(query)
    while rows := found.fetchmany(_ENTRIES_A_BLOCK):
        try:
            entries = {row[0]: _entry(version, row) for row in rows}
        except (msgspec.DecodeError, TypeError):
            raise Damaged from None
        store.replay(_block(entries, store.end, 0, config))
        store.save()
    drop_old_tables(store)


def drop_old_tables(store: Store) -> None:
    for table in _old_tables(store):
        store.database.execute(f"DROP TABLE {table}")


def _old_tables(store: Store) -> set[str]:
    names = store.database.execute("SELECT name FROM sqlite_master")
    return {name for (name,) in names if name in _OLD_TABLES}


def _entry(version: int, item: Sequence[bytes]) -> Entry:
    """The item begins with the id, and ends with the entry, or with None if that is gone."""
    if item[-1] is None:
        return Entry([])
    if version == 1:
        return format_1.migrate_entry(str(item[0]), *msgspec.msgpack.decode(item[-1]))
    return msgspec.msgpack.decode(item[-1], type=Entry)


def _block(entries: dict[str, Entry], start: int, commit: int, config: Config) -> list[Change]:
    # A label that was given up stands in for an entry that is gone.
    gone = (
        Held(Arrival(id, 0, 0, None, True, None, None, None), b"", ended=True) for id in entries
    )
    lists = [entry.held or [stub] for entry, stub in zip(entries.values(), gone, strict=True)]
    held = [each for own in lists for each in own]
    packed, records, _, forecasts = _arrivals(held, config)
    histories = [teaching.encode_history(list(map(_taught, each.history))) for each in held]
    parts = {"payload": packed, "forecast": forecasts, "history": Ragged.of(histories)}
    address = start
    for name, part in parts.items():
        records[name], records[f"{name}_size"] = address + part.bounds[:-1], part.sizes
        address += len(part.data)
    records["serial"], records["told"] = records["payload"], UNKNOWN
    records["ended"] = [each.ended for each in held]
    rules.match_all(
        records, bounds_of(np.array(list(map(len, lists)))), config.labels.window or 0.0
    )
    records["gone"] = records["ended"] & (records["owner"] < 0)
    read = max(entry.read for entry in entries.values())
    deferred = any(entry.owed is not None for entry in entries.values())
    block = block_of(records, start, address, commit, deferred, read)
    block.leaps = True
    data = b"".join([*(part.data.tobytes() for part in parts.values()), records.tobytes()])
    first, *others = appends(start, data)
    return [Append(first.address, first.data, leaps=True), *others, block]


def _taught(old: Taught) -> teaching.Taught:
    format = 1 if old.serial == FORMAT_1 else 2
    head = old.commit, old.label, old.weight, old.generation
    return teaching.Taught(*head, False, format, old.stamp, old.serial, old.portions)


def _arrivals(held: list[Held], config: Config) -> Arrivals:
    old = [each.arrival for each in held]
    values = {
        "name": [each.id.encode() for each in old],
        "values": [each.features or b"" for each in old],
        "original": [msgspec.msgpack.encode(e.original) if e.original else b"" for e in old],
        "label ": [(each.label or "").encode() for each in old],
    }
    every = np.ones(len(old), np.bool_)
    packed = payloads.pack([payloads.Field.of(*named, every) for named in values.items()])
    records = _records(old, CLEARING if config.events.envelope else RETRACTION)
    set_keys(records, values["name"])
    forecasts = Ragged.of([each.forecast for each in held])
    return Arrivals(packed, records, np.arange(len(old)), forecasts)


def _records(old: list[Arrival], unlabelling: int) -> Records:
    records = new_records(len(old))
    records["tenant"] = records["target"] = digest("")
    records["at"], records["time"] = [each.at for each in old], [each.time for each in old]
    records["weight"] = [math.nan if each.weight is None else each.weight for each in old]
    records["features"] = [zlib.crc32(each.features or b"") for each in old]
    records["is_event"] = [each.features is not None for each in old]
    records["verdict"] = [
        (LABEL if each.label else unlabelling) if each.labels else NO_VERDICT for each in old
    ]
    return records
