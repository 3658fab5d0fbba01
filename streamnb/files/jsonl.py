"""JSON Lines: telling it from a table and from other JSON, and passing its lines on."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW, Rows, too_large

_OBJECT = re.compile(rb'\{\s*"[^"][^\t]*\}')  # within a CSV cell the quote would be doubled
_ARRAY = re.compile(rb"\[\s*(\{|\[.*,|\]?$)")
_MEMBER = re.compile(rb'"[^"]*"\s*:')


class Json(Enum):
    LINES = auto()
    ARRAY = auto()


def json_kind(head: list[bytes], complete: bool) -> Json | None:
    """The JSON that the first lines show. Unless they are `complete`, more may yet show it."""
    lines = [stripped for line in head[:1000] if (stripped := line.strip())]
    if not lines:
        return None
    first, rest = lines[0], lines[1:]
    objects = sum(bool(_OBJECT.fullmatch(line)) for line in rest)
    mostly_objects = 2 * objects > len(rest)
    opens = first.endswith((b"{", b"[", b","))
    if _ARRAY.match(first) and not mostly_objects and (rest or complete):
        return Json.ARRAY
    if not first.startswith(b"{"):
        return Json.LINES if objects else None
    if opens and rest and not mostly_objects and (_MEMBER.match(rest[0]) or first.endswith(b"[")):
        raise Fatal(
            "this is pretty-printed JSON, not JSON Lines with one object on each line. "
            "Convert it with `jq -c .`, or with `jq -c '.KEY[]'` if KEY holds the events."
        )
    return Json.LINES if rest or complete or not opens else None


def read_json_lines(blocks: Iterable[list[bytes]]) -> Iterator[Rows]:
    start = 1
    for block in blocks:
        numbers = [n for n, line in enumerate(block, start) if line and not line.isspace()]
        lines = block if len(numbers) == len(block) else [block[n - start] for n in numbers]
        yield Rows(numbers, [line if len(line) <= MAX_ROW else too_large() for line in lines])
        start += len(block)
