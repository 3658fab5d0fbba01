"""Predictions and dead letters as one line each, for people and for programs."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from streamnb.display import percent, visible
from streamnb.errors import ERROR_HEADER
from streamnb.kafka.client import Headers, Records
from streamnb.output.schema import Answer, Place, Prediction, TargetedPrediction

_LONGEST_QUOTE = 80
_PUBLISHED = TypeAdapter[Prediction | TargetedPrediction](Prediction | TargetedPrediction)
_NO_TEXT = re.compile(rb"[\x00-\x06]")  # controls that framings start with, and no text has


def lines_of(records: Records, dead_letters: bool, as_json: bool) -> Iterator[str]:
    """No line holds a character that a terminal would obey."""
    for key, value, headers in zip(records.keys, records.values, records.headers, strict=True):
        if dead_letters:
            letter = _dead_letter(key, value, headers)
            yield _inert(json.dumps(letter, ensure_ascii=False)) if as_json else _fault(letter)
        elif value is not None:
            yield _inert(_text(value) or "") if as_json else _prediction(value)


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")


def _inert(line: str) -> str:
    """The same JSON, with escapes also for the controls that JSON lets through."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)


def _prediction(value: bytes) -> str:
    try:
        made = _PUBLISHED.validate_json(value)
    except ValidationError:  # another program writes to the topic too
        return visible(_text(value) or "")
    name = "-" if made.id is None else str(made.id)
    if made.id is None and isinstance(place := made.source, Place):
        name = f"[{place.partition}]@{place.offset}"
    head = f"{name:<10}" if made.tenant is None else f"{made.tenant!s:<12}  {name:<10}"
    if isinstance(made, Prediction):
        return visible(f"{head}  {_answer(made)}")
    answers = (f"{target}: {_answer(answer)}" for target, answer in made.targets.items())
    return visible(f"{head}  {'  |  '.join(answers)}")


def _answer(made: Answer) -> str:
    if not made.probabilities:
        return "no prediction: nothing has been learned yet"
    best, *others = made.probabilities
    answer = made.prediction or f"unsure: {best}"
    parts = [f"{answer:<12}", f"{percent(made.probability):>6}"]
    parts += [f"then {label} {percent(made.probabilities[label])}" for label in others[:1]]
    if made.label is not None:
        parts.append(f"labelled {made.label}")
    if reasons := [str(term.value) for term in made.explanation or () if term.weight > 0]:
        parts.append(f"({', '.join(reasons)})")
    return "  ".join(parts)


def _dead_letter(key: bytes | None, value: bytes | None, headers: Headers | None) -> dict[str, Any]:
    said = {name: _text(text) or "" for name, text in headers or ()}
    letter: dict[str, Any] = {k: said.get(ERROR_HEADER + k) for k in ("reason", "message", "topic")}
    for name in "partition", "offset":
        digits = said.get(ERROR_HEADER + name, "")
        letter[name] = int(digits) if digits.isdecimal() else None
    for name, data in ("key", key), ("value", value):
        letter[name] = _text(data)
        if data and _is_binary(data):
            letter[f"{name}_base64"] = base64.b64encode(data).decode()
    return letter | {"truncated": ERROR_HEADER + "truncated" in said}


def _is_binary(data: bytes) -> bool:
    """Whether it is no text, or its text would not give its bytes back."""
    return data.decode(errors="replace").encode() != data or bool(_NO_TEXT.search(data))


def _fault(letter: dict[str, Any]) -> str:
    value = letter["value"] or ""
    if "value_base64" in letter:
        data = base64.b64decode(letter["value_base64"])
        value = f"({len(data):,} bytes) {repr(data[:_LONGEST_QUOTE])[2:-1]}"
    quote = value if len(value) <= _LONGEST_QUOTE else value[:_LONGEST_QUOTE] + "..."
    return visible("{topic}[{partition}]@{offset}  {reason}: {message}  ".format(**letter) + quote)
