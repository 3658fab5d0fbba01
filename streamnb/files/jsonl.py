"""JSON Lines: telling it from a table and from other JSON, and passing its lines on."""

import re
from collections.abc import Iterable, Iterator

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW, Rows, too_large

_OBJECT = re.compile(rb'\{\s*"[^"][^\t]*\}')  # within a CSV cell the quote would be doubled
_ARRAY = re.compile(rb"\[\s*(\{|\]?$)")
_MEMBER = re.compile(rb'"[^"]*"\s*:')


def is_json_lines(head: list[bytes], complete: bool) -> bool:
    """Whether the first lines show JSON Lines. Unless they are `complete`, more may yet show it."""
    lines = [stripped for line in head[:1000] if (stripped := line.strip())]
    if not lines:
        return False
    first, rest = lines[0], lines[1:]
    objects = sum(bool(_OBJECT.fullmatch(line)) for line in rest)
    mostly_objects = 2 * objects > len(rest)
    opens = first.endswith((b"{", b"[", b","))
    if _ARRAY.match(first) and not mostly_objects and (rest or complete):
        raise Fatal(
            "this is a JSON array, not JSON Lines with one object on each line. "
            "Convert it with `jq -c '.[]'`."
        )
    if not first.startswith(b"{"):
        return objects > 0
    if opens and rest and not mostly_objects and (_MEMBER.match(rest[0]) or first.endswith(b"[")):
        raise Fatal(
            "this is pretty-printed JSON, not JSON Lines with one object on each line. "
            "Convert it with `jq -c .`, or with `jq -c '.KEY[]'` if KEY holds the events."
        )
    return bool(rest) or complete or not opens


def read_json_lines(blocks: Iterable[list[bytes]]) -> Iterator[Rows]:
    start = 1
    for block in blocks:
        numbers = [n for n, line in enumerate(block, start) if line and not line.isspace()]
        lines = block if len(numbers) == len(block) else [block[n - start] for n in numbers]
        yield Rows(numbers, [line if len(line) <= MAX_ROW else too_large() for line in lines])
        start += len(block)
