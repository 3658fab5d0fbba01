"""The format of snapshots and lessons: JSON and raw arrays, compressed and checksummed.

    magic (4 bytes) | version (u16) | one zstd frame | CRC-32 of all that (u32)

The frame holds the length of the JSON (u32), the JSON, and the bytes of each array in the order in
which the JSON mentions them, as {"$array": [dtype, shape]}. Numbers are little-endian.
Under "$planes" in its place come the first bytes of all the numbers, then the second, and so on.
"""

import io
import json
import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, cast

import numpy as np
import zstandard

from streamnb.compiled.arrays import State
from streamnb.errors import Fatal

VERSION = 3
_HEAD, _U32 = struct.Struct("<4sH"), struct.Struct("<I")
_DTYPES = {"|b1", "|u1", "|i1", "<u2", "<i4", "<i8", "<u8", "<f4", "<f8"}
_PIECE = 1 << 20
_LONG = 4096  # bytes, from which an array gains by being compressed on its own terms


class Damaged(Exception):
    """The bytes are not what was written."""


class Pieces:
    """A container whose bytes have been checked already. Each piece is freed once it is read."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._left = deque(map(io.BytesIO, pieces))

    def read(self, size: int) -> bytes:
        while self._left:
            if data := self._left[0].read(size):
                return data
            self._left.popleft()
        return b""


def pack(magic: bytes, state: State, tight: bool = False) -> Iterator[bytes]:
    """The container, piece by piece. `tight` takes longer, and makes a small model smaller."""
    checksum = 0
    for piece in _pieces(magic, state, tight):
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield _U32.pack(checksum)


def _pieces(magic: bytes, state: State, tight: bool) -> Iterator[bytes]:
    arrays = []

    def describe(array: Any) -> State:
        kind, data = "$array", array.reshape(-1).view(np.uint8)
        if tight and _LONG <= len(data) <= _PIECE and array.dtype.kind in "iu":
            kind, data = "$planes", data.reshape(-1, array.itemsize).T.ravel()
        arrays.append(data)
        return {kind: [array.dtype.str, array.shape]}

    outline = json.dumps(state, default=describe, separators=(",", ":")).encode()
    compressor = zstandard.ZstdCompressor(level=1).compressobj()
    yield _HEAD.pack(magic, VERSION) + compressor.compress(_U32.pack(len(outline)) + outline)
    for array in arrays:
        for start in range(0, len(array), _PIECE):
            yield compressor.compress(array[start : start + _PIECE].data)
        if tight and len(array) >= _LONG:
            yield compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    yield compressor.flush()


def unpack(magic: bytes, data: bytes | BinaryIO | Pieces) -> tuple[int, State]:
    """The version, and the contents as that version has them. A file is never held whole."""
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    if not isinstance(source, Pieces):
        _require_whole(magic, source)
    version: int = _HEAD.unpack(source.read(_HEAD.size))[1]
    require_version(version)
    frame = zstandard.ZstdDecompressor().stream_reader(cast(BinaryIO, source))

    def revive(item: State) -> Any:
        layout = len(item) == 1 and (item.get("$array") or item.get("$planes"))
        if not isinstance(layout, list):
            return item
        dtype, shape = layout
        if dtype not in _DTYPES:
            raise Damaged(f"it has an array of type {dtype!r}")
        array = np.empty(shape, dtype)
        data = array.reshape(-1).view(np.uint8)
        if array.size and frame.readinto(data) != array.nbytes:
            raise Damaged("an array is cut short")
        if "$planes" in item:
            data[:] = data.reshape(array.itemsize, -1).T.ravel()
        return array

    state: State = json.loads(frame.read(_U32.unpack(frame.read(4))[0]), object_hook=revive)
    return version, state


def _require_whole(magic: bytes, source: BinaryIO) -> None:
    length = source.seek(0, io.SEEK_END) - _U32.size
    source.seek(0)
    head = source.read(_HEAD.size)
    if length < _HEAD.size or not head.startswith(magic):
        raise Damaged("it does not begin as it should")
    checksum = zlib.crc32(head)
    for start in range(_HEAD.size, length, _PIECE):
        checksum = zlib.crc32(source.read(min(_PIECE, length - start)), checksum)
    if _U32.pack(checksum) != source.read():
        raise Damaged("its checksum does not match")
    source.seek(0)


def require_version(version: int) -> None:
    if version > VERSION:
        raise Fatal(
            f"This state was written in format {version}, and this release of streamnb reads "
            f"formats up to {VERSION}. Upgrade streamnb."
        )
