"""Test-then-train on the sample, by the engine that will serve the config."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import Floats
from streamnb.config import Config
from streamnb.events.decode import of_examples
from streamnb.fields import field as engine_fields
from streamnb.infer.choice import TEXT, Options
from streamnb.infer.examples import Examples
from streamnb.infer.fields import Field
from streamnb.infer.times import seconds_of
from streamnb.pipeline.engine import Engine

_LABEL = "\0"  # a name that no field has
_STANDARD_ERRORS = 2.5
_LEAST_GAIN = 0.01  # as a share of the log loss


class Marks(NamedTuple):
    """Of the decision on each row, as `evaluate` would judge it."""

    losses: Floats
    hits: Floats

    def beats(self, other: "Marks") -> bool:
        """By a clear gain in log loss or in accuracy, with some gain in the first."""
        gains, hits = other.losses - self.losses, self.hits - other.hits
        if gains.mean() <= _LEAST_GAIN * other.losses.mean():
            return False
        is_clear = _is_clear(gains) or _is_clear(hits)
        return is_clear and bool(hits.mean() >= -_standard_error(hits))


class Trial:
    """On these examples, in their order. Each reading of a field is decoded once."""

    def __init__(self, fields: dict[str, Field], examples: Examples) -> None:
        self._fields, self._rows = fields, examples.rows.tolist()
        self._classes = len(examples.names)
        self._columns: dict[tuple[str, str], Column] = {}
        n, config = len(self._rows), self._config({"none": TEXT}, None)
        self._labelled = of_examples(config, [b"{}"] * n, [*examples.labels], [None] * n)

    def marks(self, features: dict[str, Options], half_life: float | None = None) -> Marks:
        """The first tenth is left out: it says more about starting cold than about a type."""
        config = self._config(features, half_life)
        columns = {name: self._column(config, name, options) for name, options in features.items()}
        events = replace(self._labelled, columns=columns)
        verdicts = Engine(config, test=True).process(events).judged.verdicts
        losses = np.nan_to_num(verdicts.losses).astype(np.float64)
        hits = (verdicts.choices == verdicts.actual).astype(np.float64)
        warm = len(losses) // 10
        return Marks(losses[warm:], hits[warm:])

    def _config(self, features: dict[str, Options], half_life: float | None) -> Config:
        model = {"half_life": half_life, "max_classes": self._classes}
        table = {"name": "trial", "features": features, "events": {"label": _LABEL}, "model": model}
        return Config.model_validate(table)

    def _column(self, config: Config, name: str, options: Options) -> Column:
        key = name, json.dumps(options)
        if key not in self._columns:
            values = list(map(_values(self._fields[name], options).get, self._rows))
            self._columns[key] = config.features[name].column(engine_fields.Field(name, values))[0]
        return self._columns[key]


def _values(field: Field, options: Options) -> dict[int, Any]:
    if options["type"] == "number":
        return field.numbers[0]
    return seconds_of(field) if options["type"] == "time" else field.cells


def _is_clear(gains: Floats) -> bool:
    return bool(gains.mean() > _STANDARD_ERRORS * _standard_error(gains))


def _standard_error(differences: Floats) -> float:
    return float(differences.std() / np.sqrt(len(differences)))
