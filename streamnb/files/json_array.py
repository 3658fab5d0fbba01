"""A JSON array of events, cut into its items. An item's number stands for its line.

Items are passed on as they were written, so each means what it would in JSON Lines.
"""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW, Rows

_BYTES = "latin-1"  # a character for each byte, which leaves checking the text to the decoder
_SPACE = re.compile(r"\s*", re.ASCII)
_AFTER_ITEM = re.compile(r"\s*(,|(?=\]))", re.ASCII)
_LINE_BREAK = re.compile(r"[\r\n]\s*", re.ASCII)  # none can be within a string
_scan = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode  # values are not needed


def read_json_array(chunks: Iterator[bytes]) -> Iterator[Rows]:
    cutter, done = _Cutter(), 0
    first = next(chunks).removeprefix(codecs.BOM_UTF8)
    for chunk in chain([first], chunks):
        items = cutter.feed(chunk.decode(_BYTES))
        yield Rows(list(range(done + 1, done + len(items) + 1)), [*items])
        done += len(items)
        if len(cutter.rest) > MAX_ROW:
            raise Fatal(
                f"item {done + 1} of the JSON array is broken ({cutter.complaint}), or larger "
                f"than {MAX_ROW >> 20} MiB."
            )
    if cutter.rest or cutter.is_inside:
        raise Fatal(f"the JSON array is broken at item {done + 1} ({cutter.complaint}).")


class _Cutter:
    """What cannot be cut off yet waits in `rest`. Only the end shows that it is broken."""

    def __init__(self) -> None:
        self.rest = ""
        self.is_inside = False
        self.complaint = ""

    def feed(self, more: str) -> list[bytes]:
        text, at, items = self.rest + more, 0, []
        self.complaint = "it is not closed"
        try:
            while (at := _after_space(text, at)) < len(text):
                if text[at] == ("]" if self.is_inside else "["):
                    self.is_inside, at = not self.is_inside, at + 1
                else:
                    item, at = self._item(text, at)
                    items.append(item)
        except json.JSONDecodeError as error:
            self.complaint = error.msg.removesuffix(" starting at").removesuffix(" at")
        except RecursionError:
            self.complaint = "it is nested too deeply"
        self.rest = text[at:]
        return items

    def _item(self, text: str, start: int) -> tuple[bytes, int]:
        """The item, and where the next may start."""
        if not self.is_inside:
            raise json.JSONDecodeError("something follows its end", text, start)
        _, end = _scan(text, start)
        if not (separator := _AFTER_ITEM.match(text, end)):
            raise json.JSONDecodeError("no ',' or ']' follows it", text, end)
        return _LINE_BREAK.sub("", text[start:end]).encode(_BYTES), separator.end()


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
