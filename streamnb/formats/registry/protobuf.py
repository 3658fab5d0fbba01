"""Protobuf messages as plain values. The library's own mapping to JSON spells integers as text."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.formats import connect
from streamnb.formats.registry.descriptors import descriptors_of
from streamnb.formats.registry.schemas import SchemaFile

_WRAPPED = "Bool", "Bytes", "Double", "Float", "Int32", "Int64", "String", "UInt32", "UInt64"
_WRAPPERS = [f"google.protobuf.{name}Value" for name in _WRAPPED]


class ProtobufReader:
    def __init__(self, files: list[SchemaFile], counts_map_entries: bool, config: Config) -> None:
        self._pool, descriptors = DescriptorPool(), descriptors_of(files)
        for descriptor in descriptors:
            self._pool.Add(descriptor)
        self._file = descriptors[-1]
        self._counts_map_entries = counts_map_entries
        self._config = config
        self._classes: dict[tuple[int, ...], Any] = {}

    def __call__(self, stream: BytesIO) -> Any:
        """First come the indexes that lead to the message, in Avro's zigzag integers."""
        indexes = tuple(_integer(stream) for _ in range(_integer(stream))) or (0,)
        if indexes not in self._classes:
            descriptor = self._descriptor_at(indexes)
            if self._config.events.envelope:
                _require_nullable_labels(descriptor, self._config)
            self._classes[indexes] = GetMessageClass(descriptor)
        return _message(self._classes[indexes].FromString(stream.read()))

    def _descriptor_at(self, indexes: tuple[int, ...]) -> Any:
        names, messages = [self._file.package], self._file.message_type
        for index in indexes:
            if index < 0:
                raise IndexError(index)
            if not self._counts_map_entries:
                messages = [each for each in messages if not each.options.map_entry]
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return self._pool.FindMessageTypeByName(".".join(filter(None, names)))


def _require_nullable_labels(message: Any, config: Config) -> None:
    """By default, Kafka Connect's ProtobufConverter writes a NULL as false or 0."""
    after = message.fields_by_name.get("after")
    row = (after and after.message_type) or message
    is_late_label = not any(name in row.fields_by_name for name in config.feature_fields)
    if is_late_label or any(map(_is_nullable_scalar, [*message.fields, *row.fields])):
        return
    for name in config.events.targets:
        field = row.fields_by_name.get(name)
        if field and not field.has_presence and field.type != field.TYPE_STRING:
            raise BadEvent(
                Reason.UNKNOWN_SCHEMA,
                f"{name}: this schema cannot tell NULL from false or 0, so every row would be "
                "learned. Set value.converter.optional.for.nullables=true on the connector",
            )


def _is_nullable_scalar(field: Any) -> bool:
    inner = field.message_type
    return bool(inner.full_name in _WRAPPERS if inner else field.has_presence)


def _integer(stream: BytesIO) -> Any:
    return fastavro.schemaless_reader(stream, "long")


def _message(message: Any) -> Any:
    """A field that cannot tell whether it was set has its default, such as 0."""
    descriptor = message.DESCRIPTOR
    if known := _WELL_KNOWN.get(descriptor.full_name):
        return known(message)
    return {field.name: _field(field, message) for field in descriptor.fields}


def _field(field: Any, message: Any) -> Any:
    if field.has_presence and not message.HasField(field.name):
        return None
    value = getattr(message, field.name)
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


def _json_value(message: Any) -> Any:
    """The library's own mapping refuses NaN."""
    kind = message.WhichOneof("kind")
    if kind in (None, "null_value"):
        return None
    return _single(message.DESCRIPTOR.fields_by_name[kind], getattr(message, kind))


def _struct(message: Any) -> Any:
    return {key: _json_value(message.fields[key]) for key in sorted(message.fields)}


_WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda at: connect.moment(at.seconds * 10**9 + at.nanos, 10**9),
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.type.Date": lambda day: f"{day.year:04}-{day.month:02}-{day.day:02}",
    "google.type.Decimal": lambda number: number.value,
    "confluent.type.Decimal": lambda number: connect.decimal(number.value, number.scale),
    "google.protobuf.Struct": _struct,
    "google.protobuf.Value": _json_value,
    "google.protobuf.ListValue": lambda items: list(map(_json_value, items.values)),
    **dict.fromkeys(_WRAPPERS, lambda wrapper: wrapper.value),
}
