"""What the models have said of one batch, gathered into one message for each event."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, repeat

import numpy as np

from streamnb.compiled.arrays import Ints
from streamnb.config import Config
from streamnb.events.checked import Events
from streamnb.output.encode import event_fields
from streamnb.output.messages import Answer, Fields, Message, Sources, Targeted, structs

_Piece = tuple[Ints, Fields]
_NO_ROWS = np.zeros(0, np.int64)


class Answers:
    def __init__(self) -> None:
        self._pieces = defaultdict[str, list[_Piece]](list)

    def add(self, target: str, rows: Ints, fields: Fields) -> None:
        """One model's, for these rows of the events, which ascend."""
        self._pieces[target].append((rows, fields))

    @property
    def rows(self) -> Ints:
        """Those that have a prediction, ascending."""
        each = [rows for pieces in self._pieces.values() for rows, _ in pieces]
        return each[0] if len(each) == 1 else np.unique(np.concatenate([_NO_ROWS, *each]))

    def messages(
        self, config: Config, events: Events, sources: Sources | None
    ) -> Iterable[Message | Targeted]:
        """Only once, as it uses the fields up."""
        if not self._pieces:
            return ()
        rows = self.rows
        fields = event_fields(events, rows, sources)
        if not config.events.lists_targets:
            _, answers = _merged(self._pieces[config.events.target])
            return structs(Message, fields | answers)
        targets: list[dict[str, Answer]] = [{} for _ in range(len(rows))]
        for target in filter(self._pieces.__contains__, config.events.targets):
            own, answers = _merged(self._pieces[target])
            places = rows.searchsorted(own).tolist()
            for place, answer in zip(places, structs(Answer, answers), strict=True):
                targets[place][target] = answer
        return structs(Targeted, fields | {"targets": targets})


def _merged(pieces: list[_Piece]) -> _Piece:
    """In the order of their rows. A piece that lacks a field has None in it."""
    if len(pieces) == 1:
        return pieces[0]
    rows = np.concatenate([own for own, _ in pieces])
    order = rows.argsort()
    places, merged = order.tolist(), Fields()
    for name in set(chain.from_iterable(fields for _, fields in pieces)):
        parts = (fields.get(name) or repeat(None, len(own)) for own, fields in pieces)
        merged[name] = map(list(chain.from_iterable(parts)).__getitem__, places)
    return rows[order], merged
