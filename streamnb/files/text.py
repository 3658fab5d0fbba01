"""From bytes to blocks of lines. A block holds what has arrived so far.

No code page is guessed, since a wrong guess would go unnoticed.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import cast

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW
from streamnb.files.source import Source

UNDECODABLE = "\udcff"  # stands for bytes that are no text, so that only their row is refused
NAME_THE_ENCODING = (
    "name the encoding, such as --encoding cp1252 for Western European Windows, or save the file "
    "as UTF-8"
)
# All that most English files from Windows have beyond ASCII: € … ‘ ’ “ ” • – — © ® °, a no-break
# space, and £ beside a digit, where it cannot be the Ł of another code page.
_WINDOWS_SIGN = re.compile(rb"[\x80\x85\x91-\x97\xa0\xa9\xae\xb0]|\xa3(?= ?\d)|(?<=\d)\xa3")


def _mark(error: UnicodeError) -> tuple[str, int]:
    return UNDECODABLE, cast(UnicodeDecodeError, error).end


def _sign_or_mark(error: UnicodeError) -> tuple[str, int]:
    error = cast(UnicodeDecodeError, error)
    sign = _WINDOWS_SIGN.match(error.object, error.start)
    return (sign[0].decode("cp1252"), sign.end()) if sign else _mark(error)


codecs.register_error("streamnb.mark", _mark)
codecs.register_error("streamnb.sign", _sign_or_mark)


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


def decode(block: list[bytes], encoding: str | None) -> list[str]:
    """Lines that `as_utf8` gave for this encoding."""
    errors = "streamnb.mark" if encoding else "streamnb.sign"
    return b"\n".join(block).decode("utf-8", errors).split("\n") if block else []


def require_utf8(head: list[str]) -> None:
    """A stray byte costs its row, but a file in a code page would lose row after row."""
    bad = [number for number, line in enumerate(head, 1) if UNDECODABLE in line]
    if bad and 2 * len(bad) >= sum(not line.isascii() for line in head):
        raise Fatal(f"line {bad[0]} is not UTF-8; {NAME_THE_ENCODING}.")
