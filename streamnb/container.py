"""The format of snapshots and lessons: JSON and raw arrays, compressed and checksummed.

    magic (4 bytes) | version (u16) | one zstd frame | CRC-32 of all that (u32)

The frame holds the length of the JSON (u32), the JSON, and the bytes of each array in the order in
which the JSON mentions them, as {"$array": [dtype, shape]}. Numbers are little-endian.
"""

import io
import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import zstandard

from streamnb.compiled.arrays import State
from streamnb.errors import Fatal

VERSION = 3
_HEAD, _U32 = struct.Struct("<4sH"), struct.Struct("<I")
_DTYPES = {"|b1", "|u1", "|i1", "<u2", "<i4", "<i8", "<u8", "<f4", "<f8"}
_PIECE = 1 << 20


class Damaged(Exception):
    """The bytes are not what was written."""


def pack(magic: bytes, state: State) -> Iterator[bytes]:
    """The container, piece by piece."""
    checksum = 0
    for piece in _pieces(magic, state):
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield _U32.pack(checksum)


def _pieces(magic: bytes, state: State) -> Iterator[bytes]:
    arrays = []

    def describe(array: Any) -> State:
        arrays.append(array.reshape(-1).view(np.uint8))
        return {"$array": [array.dtype.str, array.shape]}

    outline = json.dumps(state, default=describe, separators=(",", ":")).encode()
    compressor = zstandard.ZstdCompressor(level=1).compressobj()
    yield _HEAD.pack(magic, VERSION) + compressor.compress(_U32.pack(len(outline)) + outline)
    for array in arrays:
        for start in range(0, len(array), _PIECE):
            yield compressor.compress(array[start : start + _PIECE].data)
    yield compressor.flush()


def unpack(magic: bytes, data: bytes) -> tuple[int, State]:
    """The version, and the contents as that version has them."""
    if len(data) < _HEAD.size + _U32.size or not data.startswith(magic):
        raise Damaged("it does not begin as it should")
    if zlib.crc32(memoryview(data)[:-4]) != _U32.unpack(data[-4:])[0]:
        raise Damaged("its checksum does not match")
    _, version = _HEAD.unpack_from(data)
    require_version(version)
    source = io.BytesIO(data)
    source.seek(_HEAD.size)
    frame = zstandard.ZstdDecompressor().stream_reader(source)

    def revive(item: State) -> Any:
        if list(item) != ["$array"] or not isinstance(item["$array"], list):
            return item
        dtype, shape = item["$array"]
        if dtype not in _DTYPES:
            raise Damaged(f"it has an array of type {dtype!r}")
        array = np.empty(shape, dtype)
        if array.size and frame.readinto(array.reshape(-1).view(np.uint8)) != array.nbytes:
            raise Damaged("an array is cut short")
        return array

    state: State = json.loads(frame.read(_U32.unpack(frame.read(4))[0]), object_hook=revive)
    return version, state


def require_version(version: int) -> None:
    if version > VERSION:
        raise Fatal(
            f"This state was written in format {version}, and this release of streamnb reads "
            f"formats up to {VERSION}. Upgrade streamnb."
        )
