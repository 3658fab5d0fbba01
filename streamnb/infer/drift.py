"""Whether the stream drifts, so that the model does better if it forgets."""

from itertools import groupby

import numpy as np

from streamnb.evaluation.order import Runs
from streamnb.infer.choice import Options
from streamnb.infer.examples import Examples
from streamnb.infer.fields import Field, floats_in
from streamnb.infer.times import seconds_of
from streamnb.infer.trial import Trial

_HALF_LIVES = (100_000, 30_000, 10_000, 3000, 1000, 300, 100, 30, 10)  # in examples
# A shorter one leans on the last few labels, which fails if they come late. So it must gain much.
_SHORT, _SHORT_GAIN = 100, 0.02
_LEAST_KEPT = 4  # sampled examples in a half-life
_LEAST_HALVINGS = 5  # half-lives in the sample
_MOST_CELLS = 1 << 22  # rows times classes


def find_half_life(
    fields: dict[str, Field],
    features: dict[str, Options],
    examples: Examples,
    time: Field | None,
    share: float,
) -> int | None:
    """The longest that no shorter one clearly beats. `share` of the stream is in the sample.

    Forgetting also pays on a sorted file, whose order is not that of the stream.
    """
    if time is not None:
        times = floats_in(seconds_of(time), examples.rows)
        examples = examples.take(times.argsort(kind="stable"))
    examples = examples.take(np.arange(len(examples.rows))[: _MOST_CELLS // len(examples.names)])
    longest = len(examples.rows) / _LEAST_HALVINGS
    if longest < _SHORT * share:
        return None
    lengths = [length for length in _HALF_LIVES if _LEAST_KEPT <= length * share <= longest]
    if not lengths or _is_sorted_by_class(examples):
        return None
    if time is None and any(_is_sorted_by(fields[n], f, examples) for n, f in features.items()):
        return None
    trial, best = Trial(fields, examples), None
    marks = trial.marks(features)
    for length in lengths:
        rival = trial.marks(features, length * share)
        gain = rival.hits.mean() - marks.hits.mean()
        if rival.beats(marks) and (length >= _SHORT or gain > _SHORT_GAIN):
            best, marks = length, rival
    return best


def _is_sorted_by_class(examples: Examples) -> bool:
    runs = Runs()
    runs.add(examples.classes)
    return runs.look_sorted(examples.sizes)


def _is_sorted_by(field: Field, options: Options, examples: Examples) -> bool:
    """Numbers only rise or only fall, or each other value has one stretch to itself."""
    if options["type"] == "number":
        numbers = floats_in(field.numbers[0], examples.rows)
        steps = np.sign(np.diff(numbers[numbers == numbers]))
        return len(set(steps.tolist()) - {0}) == 1
    texts = list(filter(None, map(field.scalars.get, examples.rows.tolist())))
    stretches = [text for text, _ in groupby(texts)]
    return 1 < len(stretches) == len(set(stretches)) <= len(texts) / 2
