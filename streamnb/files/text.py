"""From bytes to blocks of lines. A block holds what has arrived so far."""

import codecs
import json
import logging
import re
from collections.abc import Iterator
from itertools import islice
from typing import cast

import chardet

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW
from streamnb.files.source import Source

log = logging.getLogger(__name__)

UNDECODABLE = "\udcff"  # stands for bytes that are no text, so that only their row is refused
NAME_THE_ENCODING = "name the encoding, such as --encoding cp1252, or save the file as UTF-8"
# What Windows and spreadsheets save.
_ENCODINGS = ["utf-8", "gb18030", "big5", *(f"cp{n}" for n in (874, 932, 949, *range(1250, 1258)))]
# So few lines beyond ASCII settle the encoding, that a stray byte in UTF-8 costs only its row.
_TELLING_LINES = 20
# A £ that is no part of a word. In a file of a few words, chardet takes it for a Polish Ł.
_POUND = re.compile(rb"(?<![A-Za-z\x80-\xff])\xa3+[\d ,;]")

codecs.register_error("streamnb.mark", lambda e: (UNDECODABLE, cast(UnicodeDecodeError, e).end))


def as_utf8(source: Source, encoding: str | None) -> Iterator[bytes]:
    encoding = encoding or json.detect_encoding(source.start)
    try:
        "".encode(encoding)
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            yield from source.chunks
        else:
            for text in codecs.iterdecode(source.chunks, encoding, "streamnb.mark"):
                yield text.encode(errors="surrogatepass")
    except LookupError:
        raise Fatal(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError as error:
        raise Fatal(f"this is not {encoding} text ({error}).") from None


def lines(chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Split at LF, CRLF and CR. A line past the limit is cut, but stays longer than `MAX_ROW`."""
    partial, after_cr, was_cut = bytearray(), False, False
    for chunk in chunks:
        block = (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines()
        after_cr = chunk.endswith(b"\r")
        rest = block.pop() if block and not chunk.endswith((b"\n", b"\r")) else b""
        if block:
            block[0] = (bytes(partial) + block[0]).removeprefix(codecs.BOM_UTF8)
            if codecs.BOM_UTF8 in chunk:  # files joined with `cat` have one each
                block = [line.removeprefix(codecs.BOM_UTF8) for line in block]
            yield block[1:] if was_cut else block
            partial, was_cut = bytearray(), False
        if not was_cut:
            partial += rest
        if len(partial) > MAX_ROW + len(codecs.BOM_UTF8):
            yield [bytes(partial).removeprefix(codecs.BOM_UTF8)]
            partial, was_cut = bytearray(), True
    if partial:
        yield [bytes(partial).removeprefix(codecs.BOM_UTF8)]


class TableText:
    """Decodes the lines that `as_utf8` gave. The first that go beyond ASCII settle how."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = "utf-8" if encoding else None

    def decode(self, block: list[bytes]) -> list[str]:
        whole = b"\n".join(block)
        if self._encoding is None and not whole.isascii():
            self._encoding = _encoding_of(block)
        return whole.decode(self._encoding or "ascii", "streamnb.mark").split("\n") if block else []


def _encoding_of(block: list[bytes]) -> str:
    telling = (line for line in block if not line.isascii())
    sample = b"\n".join(islice(telling, _TELLING_LINES)) + b"\n"
    guess = chardet.detect(sample, include_encodings=_ENCODINGS)
    found = "cp1252" if _POUND.search(sample) else guess["encoding"] or "utf-8"
    if found != "utf-8":
        log.warning(
            "The file is not UTF-8, and is read as %s. If that is wrong, use --encoding.", found
        )
    return found
