"""A JSON array of events, read an item at a time. An item's number stands for its line."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import Any

import ijson

from streamnb.errors import Fatal
from streamnb.files.rows import Rows, as_json


def read_json_array(chunks: Iterator[bytes]) -> Iterator[Rows]:
    items: list[Any] = ijson.sendable_list()
    parser = ijson.items_coro(items, "item", multiple_values=True)
    first, done = next(chunks).removeprefix(codecs.BOM_UTF8), 0
    try:
        for chunk in filter(None, chain([first], chunks)):
            parser.send(chunk)
            yield as_json(items, done + 1)
            done += len(items)
            items.clear()
        parser.close()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        complaint = error.args[0] if error.args else ""
        if isinstance(complaint, bytes):
            complaint = complaint.decode(errors="replace")
        complaint = str(complaint).partition("\n")[0].rstrip(".")
        fix = " Name the encoding with --encoding." if "UTF8" in complaint else ""
        raise Fatal(
            f"the JSON array is broken at item {done + len(items) + 1} ({complaint}).{fix}"
        ) from None
