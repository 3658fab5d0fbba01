"""What producers put around a record to name its schema."""

import codecs
import re

BY_NUMBER, BY_GUID = b"\0", b"\1"
"""The first byte of Schema Registry's two framings."""
SCHEMA_HEADER = "__value_schema_id"

_NUMBERED = 5  # the zero byte, and the id
_NEEDS_REGISTRY = "Avro and Protobuf are not read without [registry], and only by `serve`"
_STARTS = {
    rb"\x00.{4}|\x01.{16}": f"it has Schema Registry framing, but {_NEEDS_REGISTRY}",
    rb"\x03[\x00\x05].{16}": "it has AWS Glue's framing, which is not read",
    rb"\xc3\x01.{8}": "it has Avro's single-object framing, which is not read",
    rb"Obj\x01": "it is an Avro container file, which is not read",
}
_HEADERS = {
    SCHEMA_HEADER: f"a header names its schema, but {_NEEDS_REGISTRY}",
    "apicurio.value.globalId": "it has Apicurio's own headers, which are not read",
    "apicurio.value.contentId": "it has Apicurio's own headers, which are not read",
}


def unframed(value: bytes) -> bytes:
    """JSON without a byte order mark, or a schema's number."""
    return value[_NUMBERED:] if value[:1] == BY_NUMBER else value.removeprefix(codecs.BOM_UTF8)


def hint_for(value: bytes) -> str:
    """What to add to the message of a record that is no JSON."""
    return "".join(f"; {hint}" for start, hint in _STARTS.items() if re.match(start, value, re.S))


def hint_for_headers(names: set[str]) -> str:
    return next((f"; {hint}" for name, hint in _HEADERS.items() if name in names), "")
