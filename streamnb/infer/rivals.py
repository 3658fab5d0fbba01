"""Where a field has several sensible readings, trials decide between them."""

from dataclasses import replace

import numpy as np

from streamnb.infer.choice import Choice, Options
from streamnb.infer.examples import Examples
from streamnb.infer.fields import Field
from streamnb.infer.trial import Trial

_LEAST_ROWS = 50
_MOST_CELLS = 1 << 20  # rows times classes


def try_rivals(fields: dict[str, Field], choices: dict[str, Choice], examples: Examples) -> None:
    """Give one field after another the reading that clearly does best beside the others."""
    if len(examples.rows) < _LEAST_ROWS or not any(c.rivals for c in choices.values()):
        return
    order = np.random.default_rng(0).permutation(len(examples.rows))  # the file may be sorted
    trial = Trial(fields, examples.take(order[: _MOST_CELLS // len(examples.names)]))
    marks = trial.marks(features_of(choices))
    for name, choice in choices.items():
        for description, options in choice.rivals.items():
            candidate = replace(choice, options=options, used=True)
            if (rival := trial.marks(features_of(choices | {name: candidate}))).beats(marks):
                choice.options, choice.used, choice.winner = options, True, description
                marks = rival


def features_of(choices: dict[str, Choice]) -> dict[str, Options]:
    return {name: choice.feature for name, choice in choices.items() if choice.feature}
