"""Protobuf schemas as descriptors. A registry gives `.proto` text, or a descriptor in Base64."""

import base64
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import confluent_kafka.schema_registry.protobuf  # noqa: F401  (it loads the built-in files)
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from streamnb.errors import Transient
from streamnb.formats.registry.schemas import Source

Files = dict[str, FileDescriptorProto]

_BASE64 = re.compile(r"[A-Za-z0-9+/]*=*")
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([^"']+)["']""")
_OWN_NAME = "streamnb-schema.proto"


def files_of(sources: list[Source]) -> list[FileDescriptorProto]:
    """Each after those that it imports, so the schema itself is the last."""
    files: Files = {}
    for name, text in sources:
        if _BASE64.fullmatch(text):
            file = FileDescriptorProto.FromString(base64.b64decode(text))
            _add_built_in(list(file.dependency), files)
        else:
            _add_built_in(_IMPORT.findall(text), files)
            file = _compiled(text, files)
        file.name = name or _OWN_NAME
        files.setdefault(file.name, file)
    return list(files.values())


def _add_built_in(names: list[str], files: Files) -> None:
    """A schema imports Google's and Confluent's own files without a reference."""
    for name in names:
        with suppress(KeyError):  # the compiler or the pool will refuse it, if it is needed
            if name not in files:
                built_in = descriptor_pool.Default().FindFileByName(name)
                file = FileDescriptorProto.FromString(built_in.serialized_pb)
                _add_built_in(list(file.dependency), files)
                files[name] = file


def _compiled(text: str, files: Files) -> FileDescriptorProto:
    """In a process of its own, since protoc writes its complaints to standard error."""
    with TemporaryDirectory() as folder:
        known = FileDescriptorSet(file=files.values())
        Path(folder, "known").write_bytes(known.SerializeToString())
        Path(folder, _OWN_NAME).write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=known"]
        protoc = subprocess.run([*command, "-omade", _OWN_NAME], cwd=folder, capture_output=True)
        if protoc.returncode < 0:  # as by Ctrl-C, which is no fault of the schema
            raise Transient(f"The Protobuf compiler was ended by signal {-protoc.returncode}.")
        protoc.check_returncode()
        return FileDescriptorSet.FromString(Path(folder, "made").read_bytes()).file[0]
