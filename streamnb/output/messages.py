"""A prediction as it is published. `schema` describes the same fields for their readers.

A field with a default is left out of the JSON while it has that default.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeVar

from msgspec import Struct

from streamnb.compiled.arrays import Ints
from streamnb.fields.field import pick

S = TypeVar("S", bound=Struct)
Fields = dict[str, Iterable[Any]]
"""For some fields of a struct, the value in each row."""


class Line(Struct, gc=False):
    line: int


class Place(Struct, gc=False):
    topic: str
    partition: int
    offset: int


Sources = Callable[[Ints], Iterable[Line | Place]]
"""Where the events in these rows of a batch came from."""


class ModelState(Struct, gc=False):
    examples: int
    refined: bool


class Term(Struct, gc=False):
    feature: str
    value: str | float | bool
    weight: float


class Message(Struct, gc=False, omit_defaults=True):
    id: Any
    prediction: str | None
    probability: float | None
    log_scores: dict[str, float]
    probabilities: dict[str, float]
    familiarity: float | None
    evidence: int
    model: ModelState
    source: Line | Place | None = None
    label: str | None = None
    event: dict[str, Any] | None = None
    explanation: list[Term] | None = None
    prior_weight: float | None = None
    tenant: Any = None


class Answer(Struct, gc=False, omit_defaults=True):
    """The fields of a `Message` that are one model's."""

    prediction: str | None
    probability: float | None
    log_scores: dict[str, float]
    probabilities: dict[str, float]
    familiarity: float | None
    evidence: int
    model: ModelState
    label: str | None = None
    explanation: list[Term] | None = None
    prior_weight: float | None = None


class Targeted(Struct, gc=False, omit_defaults=True):
    """In place of a `Message`, where `events.label` is a list."""

    id: Any
    targets: dict[str, Answer]
    source: Line | Place | None = None
    event: dict[str, Any] | None = None
    tenant: Any = None


def structs(kind: type[S], fields: Mapping[str, Iterable[Any]]) -> Iterator[S]:
    """A struct for each row. A field that is not given is None."""
    columns = [fields.get(name, repeat(None)) for name in kind.__struct_fields__]
    return map(kind, *columns)


def line_sources(lines: Sequence[int]) -> Sources:
    return lambda rows: map(Line, pick(lines, rows))
