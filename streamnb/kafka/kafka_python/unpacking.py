"""Unpack two things that a valid log may hold, and on which kafka-python's consumer fails."""

from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecordBatch


class TolerantRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's part of a fetch."""

    def _contains_abort_marker(self, batch: Any) -> bool:
        # Compaction removes a transaction's marker but may keep its batch, empty.
        return bool(batch.records_count and super()._contains_abort_marker(batch))

    def _unpack_records(self, partition: Any, records: Any, *deserializers: None) -> Any:
        return super()._unpack_records(partition, _Batches(records), *deserializers)


class _Batches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        return _Batch(batch) if type(batch) is DefaultRecordBatch else batch


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """Brokers do not check that a header's name is UTF-8. One that is not must stop nothing."""

    # The library would work these out again for each record, which takes a sixth of its time.
    __slots__ = ("base_offset", "first_timestamp", "is_control_batch", "timestamp_type")
    _buffer: bytearray

    def __init__(self, batch: DefaultRecordBatch) -> None:
        for name in *DefaultRecordBatch.__slots__, *self.__slots__:
            setattr(self, name, getattr(batch, name))

    def _read_msg(self) -> Any:
        try:
            return DefaultRecordBatch._read_msg(self)
        except UnicodeDecodeError:
            self._buffer = _Replacing(self._buffer)  # type: ignore[misc]
            return DefaultRecordBatch._read_msg(self)


class _Replacing(bytearray):
    """Bytes whose slices decode with replacement characters."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _Replacing(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
