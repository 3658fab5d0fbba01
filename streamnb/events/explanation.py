"""An explanation's terms as people read them: the event's own words and values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.events.template import NOTHING, Template
from streamnb.model.arrays import NONE, Ints
from streamnb.model.batch import Explanations
from streamnb.model.columns import Column

_LONGEST_VALUE = 100


def parts(
    out: Template,
    config: Config,
    events: Events,
    rows: Ints,
    columns: Mapping[str, Column],
    explanations: Explanations,
    scored: Ints,
) -> list[str | Ints]:
    """For these rows of the events, whose explanations are in the rows `scored`."""
    features = explanations.features[scored]
    entries, weights = explanations.entries[scored], explanations.weights[scored]
    terms = np.full((*features.shape, 7), NOTHING)
    for number, (name, feature) in enumerate(config.features.items()):
        own = features == number
        if not own.any():
            continue
        column: Any = columns[name]
        held = list(map(events.values[name].__getitem__, rows[own.nonzero()[0]].tolist()))
        suffixes, values = feature.spell(column, entries[own], held)
        terms[own, 1] = out.json([name + suffix for suffix in suffixes or [""]])
        terms[own, 3] = out.json(list(map(_shortened, values)))
        terms[own, 5] = out.json(weights[own].tolist())
    terms[:, :1, 0] = out.text('{"feature":')
    terms[:, 1:, 0] = out.text(',{"feature":')
    terms[:, :, 2] = out.text(',"value":')
    terms[:, :, 4] = out.text(',"weight":')
    terms[:, :, 6] = out.text("}")
    terms[features == NONE] = NOTHING
    priors = explanations.priors[scored]
    prior = np.full((len(rows), 2), out.text(',"prior_weight":'))
    prior[:, 1] = out.json(priors.tolist())
    prior[np.isnan(priors)] = NOTHING
    return [',"explanation":[', terms, "]", prior]


def _shortened(value: Any) -> Any:
    too_long = isinstance(value, str) and len(value) > _LONGEST_VALUE
    return value[:_LONGEST_VALUE] + "…" if too_long else value
