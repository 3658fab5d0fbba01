"""Protobuf messages as plain values. The library's own mapping to JSON spells integers as text."""

from collections.abc import Callable
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from streamnb.formats import connect
from streamnb.formats.registry.descriptors import files_of
from streamnb.formats.registry.schemas import Source

_WRAPPED = "Bool", "Bytes", "Double", "Float", "Int32", "Int64", "String", "UInt32", "UInt64"


class ProtobufReader:
    def __init__(self, sources: list[Source]) -> None:
        self._pool, files = DescriptorPool(), files_of(sources)
        for file in files:
            self._pool.Add(file)
        self._file = files[-1]
        self._classes: dict[tuple[int, ...], Any] = {}

    def __call__(self, stream: BytesIO) -> Any:
        """First comes the way to the message among the file's, in Avro's zigzag integers."""
        path = tuple(_integer(stream) for _ in range(_integer(stream))) or (0,)
        if path not in self._classes:
            self._classes[path] = self._class_at(path)
        return _message(self._classes[path].FromString(stream.read()))

    def _class_at(self, path: tuple[int, ...]) -> Any:
        names, messages = [self._file.package], self._file.message_type
        for index in path:
            if index < 0:
                raise IndexError(index)
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return GetMessageClass(self._pool.FindMessageTypeByName(".".join(filter(None, names))))


def _integer(stream: BytesIO) -> Any:
    return fastavro.schemaless_reader(stream, "long")


def _message(message: Any) -> Any:
    """A field that cannot tell whether it was set has its default, such as 0."""
    descriptor = message.DESCRIPTOR
    if known := _WELL_KNOWN.get(descriptor.full_name):
        return known(message)
    return {
        field.name: _field(field, getattr(message, field.name))
        for field in descriptor.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _field(field: Any, value: Any) -> Any:
    if not field.is_repeated:
        return _single(field, value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        inner = field.message_type.fields_by_name["value"]
        return {key: _single(inner, value[key]) for key in sorted(value)}
    return [_single(field, item) for item in value]


def _single(field: Any, value: Any) -> Any:
    if field.message_type:
        return _message(value)
    if field.enum_type and (member := field.enum_type.values_by_number.get(value)):
        unset = value == 0 and member.name.upper().endswith("UNSPECIFIED")  # Protobuf's convention
        return None if unset else member.name
    return value


def _decimal(message: Any) -> Decimal:
    return Decimal(f"{int.from_bytes(message.value, signed=True)}e{-message.scale}")


_WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda at: connect.moment(at.seconds * 10**9 + at.nanos, 10**9),
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.type.Date": lambda day: f"{day.year:04}-{day.month:02}-{day.day:02}",
    "google.type.Decimal": lambda number: number.value,
    "confluent.type.Decimal": _decimal,
    **{f"google.protobuf.{name}": MessageToDict for name in ("Struct", "Value", "ListValue")},
    **{f"google.protobuf.{name}Value": lambda wrapper: wrapper.value for name in _WRAPPED},
}
