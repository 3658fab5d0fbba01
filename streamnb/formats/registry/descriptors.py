"""Protobuf schemas as descriptors. A registry gives `.proto` text, or a descriptor in Base64."""

import base64
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import confluent_kafka.schema_registry.protobuf  # noqa: F401  (it loads most built-in files)
import google.type
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet

from streamnb.errors import Transient
from streamnb.formats.registry.schemas import SchemaFile

Descriptors = dict[str, FileDescriptorProto]

_BASE64 = re.compile(r"[A-Za-z0-9+/]*=*")
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([^"']+)["']""")
_MAP_ENTRY = re.compile(r"\boption\s+map_entry\b")
_META = "confluent/meta.proto"
_OWN_NAME = "streamnb-schema.proto"

for _module in pkgutil.iter_modules(google.type.__path__, "google.type."):
    import_module(_module.name)


def descriptors_of(files: list[SchemaFile]) -> list[FileDescriptorProto]:
    """Each after those that it imports, so the schema itself is the last."""
    known: Descriptors = {}
    for name, text in files:
        if _BASE64.fullmatch(text):
            descriptor = FileDescriptorProto.FromString(base64.b64decode(text))
            _add_built_in(descriptor.dependency, known)
        else:
            descriptor = _from_text(text, known)
        descriptor.name = name or _OWN_NAME
        known.setdefault(descriptor.name, descriptor)
    return list(known.values())


def declares_map_entries(text: str) -> bool:
    """Whether the messages that stand for maps are the schema's own, and not the compiler's."""
    return bool(_BASE64.fullmatch(text) or _MAP_ENTRY.search(text))


def _add_built_in(names: Iterable[str], known: Descriptors) -> None:
    """A schema imports Google's and Confluent's own files without a reference."""
    for name in names:
        with suppress(KeyError):  # the compiler or the pool will refuse it, if it is needed
            if name not in known:
                built_in = descriptor_pool.Default().FindFileByName(name)
                descriptor = FileDescriptorProto.FromString(built_in.serialized_pb)
                _add_built_in(descriptor.dependency, known)
                known[name] = descriptor


def _from_text(text: str, known: Descriptors) -> FileDescriptorProto:
    """Confluent's serializers register a dialect that protoc refuses, on every registry.

    It uses Confluent's options without their import. And it marks the message that stands for a
    map with an option that only protoc may set, so an idle one carries the mark through.
    """
    if "(confluent." in text and _META not in _IMPORT.findall(text):
        text += f'\nimport "{_META}";'
    _add_built_in(_IMPORT.findall(text), known)
    text, marked = _MAP_ENTRY.subn("option no_standard_descriptor_accessor", text)
    descriptor = _compiled(text, known)
    if marked:
        _restore_map_entries(descriptor.message_type)
    return descriptor


def _restore_map_entries(messages: Iterable[DescriptorProto]) -> None:
    for message in messages:
        if message.options.no_standard_descriptor_accessor:
            message.options.map_entry = True
        _restore_map_entries(message.nested_type)


def _compiled(text: str, known: Descriptors) -> FileDescriptorProto:
    """In a process of its own, since protoc writes its complaints to standard error."""
    with TemporaryDirectory() as folder:
        imports = FileDescriptorSet(file=known.values())
        Path(folder, "known").write_bytes(imports.SerializeToString())
        Path(folder, _OWN_NAME).write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=known"]
        protoc = subprocess.run([*command, "-omade", _OWN_NAME], cwd=folder, capture_output=True)
        if protoc.returncode < 0:  # as by Ctrl-C, which is no fault of the schema
            raise Transient(f"The Protobuf compiler was ended by signal {-protoc.returncode}.")
        if protoc.returncode:
            raise SyntaxError(protoc.stderr.decode(errors="replace").replace(f"{_OWN_NAME}:", ""))
        return FileDescriptorSet.FromString(Path(folder, "made").read_bytes()).file[0]
