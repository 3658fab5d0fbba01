"""An explanation's terms as people read them: the event's own words and values."""

from collections.abc import Mapping
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from streamnb.compiled.arrays import NONE, Ints, bounds_of
from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.model.batch import Explanations
from streamnb.output.messages import Term

_LONGEST_VALUE = 100


def readable(
    config: Config,
    events: Events,
    rows: Ints,
    columns: Mapping[str, Any],
    explanations: Explanations,
    scored: Ints,
) -> list[list[Term]]:
    """For these rows of the events, whose explanations are in the rows `scored`."""
    given = explanations.features[scored] != NONE
    owners, ranks = given.nonzero()
    cells = scored[owners], ranks
    features, entries = explanations.features[cells], explanations.entries[cells]
    weights, terms = explanations.weights[cells], np.empty(len(owners), object)
    for number, (name, feature) in enumerate(config.features.items()):
        own = np.flatnonzero(features == number)
        if len(own) == 0:
            continue
        held = list(map(events.values[name].__getitem__, rows[owners[own]].tolist()))
        suffixes, values = feature.spell(columns[name], entries[own], held)
        names = [name + suffix for suffix in suffixes] if suffixes else repeat(name)
        if isinstance(values[0], str) and max(map(len, values)) > _LONGEST_VALUE:
            values = list(map(_shortened, values))
        made = map(Term, names, values, weights[own].tolist())
        terms[own] = np.fromiter(made, object, len(own))
    flat = terms.tolist()
    return [flat[start:stop] for start, stop in pairwise(bounds_of(given.sum(axis=1)).tolist())]


def _shortened(value: str) -> str:
    return value[:_LONGEST_VALUE] + "…" if len(value) > _LONGEST_VALUE else value
