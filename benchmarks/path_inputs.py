"""Events that take the paths beside the plain one, and the files that hold them."""

import csv
import html
import string
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from benchmarks.streams import half_labelled_events, zipf
from tests import datasets

Events = list[dict[str, Any]]
LONG_TEXT_MESSAGES = 25
_LONGEST_DELAY = 10_000
_GREEK = "αβψδεφγηιξκλμνοπάρστθωςχυζ"
_TO_GREEK = str.maketrans(string.ascii_letters, _GREEK + _GREEK.upper())
_STYLES = f"<style>{'p.s1 {margin: 0; font-family: Calibri, sans-serif} ' * 20}</style>"
_NESTED = {
    "items": [
        {"sku": f"item-{n:05}", "price": n + 0.99, "tags": ["new", "sale"], "box": {"width": n}}
        for n in range(60)
    ]
}
"""About 4.5 kB."""


def write(path: Path, events: Iterable[dict[str, Any]]) -> Path:
    """As CSV or JSON Lines, by the file's name."""
    events = list(events)
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(events[0]))
            writer.writeheader()
            writer.writerows(events)
    else:
        path.write_bytes(msgspec.json.Encoder().encode_lines(events))
    return path


def sms(count: int) -> Events:
    return list(half_labelled_events(count))


def labelled(count: int, every: int, first: int = 0) -> Events:
    """One event in so many has its label."""
    events = datasets.sms()
    whole = ({"id": id, **events[id % len(events)]} for id in range(first, first + count))
    return [each if each["id"] % every == 0 else _without_label(each) for each in whole]


def with_late_labels(events: Iterable[dict[str, Any]]) -> Events:
    """Each label in a record of its own, a random number of events later."""
    random, records = np.random.default_rng(0), []
    for place, event in enumerate(events):
        records.append((place, _without_label(event)))
        if "label" in event:
            label = {"id": event["id"], "label": event["label"]}
            records.append((place + random.integers(_LONGEST_DELAY), label))
    return [record for _, record in sorted(records, key=itemgetter(0))]


def _without_label(event: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in event.items() if name != "label"}


def nested(count: int) -> Events:
    return [event | {"order": _NESTED} for event in sms(count)]


def _rewritten(events: Events, rewrite: Callable[[str], str]) -> Events:
    return [event | {"text": rewrite(event["text"])} for event in events]


def in_ascii(count: int) -> Events:
    return _rewritten(sms(count), lambda text: text.encode("ascii", "ignore").decode())


def in_greek(count: int) -> Events:
    """Synthetic: a Greek letter for each Latin one."""
    return _rewritten(in_ascii(count), lambda text: text.translate(_TO_GREEK))


def in_chinese(count: int) -> Events:
    """Synthetic: a Han character for each three letters, so as many bytes, and no spaces."""

    def han(text: str) -> str:
        threes = (text[at : at + 3].encode() for at in range(0, len(text), 3))
        return "".join(chr(0x4E00 + int.from_bytes(three) % 2999) for three in threes)

    return _rewritten(in_ascii(count), han)


def long_ascii(count: int) -> Events:
    """About 2 kB each."""
    events = in_ascii(count + LONG_TEXT_MESSAGES)
    texts = [event["text"] for event in events]
    return [events[n] | {"text": " ".join(texts[n : n + LONG_TEXT_MESSAGES])} for n in range(count)]


def long_accented(count: int) -> Events:
    return _rewritten(long_ascii(count), lambda text: text.replace("e", "é", 3))


def long_html(count: int) -> Events:
    """The words of `long_ascii` as a mail program writes them, with a style sheet and a link."""

    def page(text: str) -> str:
        sentences = html.escape(text).split(". ")
        body = "".join(f'<p class="s1"><span lang="en">{each}</span></p>' for each in sentences)
        return f'<html><head>{_STYLES}</head><body>{body}<a href="//example.org">x</a></body>'

    return _rewritten(long_ascii(count), page)


def long_mail(count: int) -> Events:
    """The words of `long_ascii`, a sentence to a line."""
    return _rewritten(long_ascii(count), lambda text: text.replace(". ", ".\n"))


def numbers(count: int, columns: int, every: int = 2) -> Events:
    """Synthetic: normal numbers, a little higher in one class. One row in `every` has its label."""
    random = np.random.default_rng(0)
    classes = random.integers(2, size=count)
    rows = (random.normal(size=(count, columns)) + 0.2 * classes[:, None]).round(4).tolist()
    events = [{f"x{n}": value for n, value in enumerate(row)} for row in rows]
    return _labelled(events, classes, every)


def flags(count: int) -> Events:
    """Synthetic: lists of 100 flags, which are set a little more often in one class."""
    random = np.random.default_rng(0)
    classes = random.integers(2, size=count)
    rows = (random.random((count, 100)) < 0.3 + 0.1 * classes[:, None]).astype(int).tolist()
    return _labelled([{"flags": row} for row in rows], classes, 2)


def _labelled(events: Events, classes: np.ndarray, every: int) -> Events:
    for event, label in zip(events[::every], classes[::every], strict=True):
        event["label"] = f"class {label}"
    return events


def many_classes(count: int, classes: int) -> Events:
    """Synthetic: 12 words that follow Zipf's law, and 3 of the class's own 10. All are labelled."""
    random, labels = np.random.default_rng(0), np.arange(count) % classes
    common = (5000 ** random.random((count, 12))).astype(int)
    own = 5000 + 10 * labels[:, None] + random.integers(10, size=(count, 3))
    return [
        {"text": " ".join(f"w{word}" for word in words), "label": f"class {label}"}
        for words, label in zip(np.hstack([common, own]).tolist(), labels, strict=True)
    ]


def with_tenants(count: int, tenants: int) -> Events:
    accounts = zipf(count, tenants)
    return [event | {"account": n} for event, n in zip(sms(count), accounts, strict=True)]


def with_vectors(count: int, dimensions: int) -> Events:
    """Synthetic: normal numbers, a little higher in one class. Half of the rows have a label."""
    random = np.random.default_rng(0)
    classes = random.integers(2, size=count)
    rows = (random.normal(size=(count, dimensions)) + 0.05 * classes[:, None]).round(6).tolist()
    return _labelled([{"vector": row} for row in rows], classes, 2)


def ten_times(events: Events) -> Events:
    """Each with its text ten times over."""
    return _rewritten(events, lambda text: " ".join([text] * 10))
