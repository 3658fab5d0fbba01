"""Every metric, read from the `Status` at the moment of a scrape.

Label values come from the config or from a fixed list, but for class names, which are bounded.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from streamnb.config import Config
from streamnb.display import visible
from streamnb.errors import Reason
from streamnb.kafka.connect import library_of
from streamnb.service.status import (
    LATENCY_BOUNDS,
    LEAST_EXAMPLES,
    LONGEST_NAME,
    MOST_NAMES,
    OTHER,
    OUTCOMES,
    Status,
)

METRICS = {
    "info": ("gauge", "Always 1. The labels describe this worker."),
    "ready": ("gauge", "1 if the model is restored and the worker is in its group."),
    "heartbeat_age_seconds": ("gauge", "Time since the loop last showed life."),
    "recoveries_total": ("counter", "Times that the worker failed and restored its model."),
    "snapshot_age_seconds": ("gauge", "Time since the disk was known to hold the whole model."),
    "transactions_total": ("counter", "Kafka transactions committed."),
    "events_total": ("counter", "Input records committed, by outcome."),
    "predictions_total": ("counter", "Predictions published."),
    "abstentions_total": ("counter", "Predictions that named no class."),
    "answers_total": ("counter", "Predictions that named a class, by class."),
    "rated_predictions_total": ("counter", "Predictions that had a familiarity."),
    "unfamiliar_predictions_total": ("counter", "Those whose familiarity was below 0.05."),
    "dead_letters_total": ("counter", "Dead letters published, by reason."),
    "scored_events_total": ("counter", "Events scored, labelled or not."),
    "feature_missing_total": ("counter", "Scored events that lacked the feature."),
    "tokens_total": ("counter", "The feature's tokens in scored events."),
    "unknown_tokens_total": ("counter", "Those of its tokens that the model had not learned."),
    "stray_numbers_total": ("counter", "Numbers that were left out of their class's sums."),
    "reused_ids_total": ("counter", "Events with the id of a held one that has other features."),
    "pending_events": ("gauge", "Ids that this worker holds for labels and corrections."),
    "lag_records": ("gauge", "Offsets yet to be read in each partition of this worker."),
    "latency_seconds": ("histogram", "From a record's timestamp to its prediction's commit."),
    "tenants": ("gauge", "Tenants that have a model."),
    "model_bytes": ("gauge", "Memory of all the models, as model.max_memory counts it."),
    "model_examples": ("gauge", "Examples that the model has learned."),
    "model_classes": ("gauge", "Classes that the model knows."),
    "model_temperature": ("gauge", "What calibration divides the log scores by."),
    "model_refined": ("gauge", "1 while the refinement decides, and 0 while naive Bayes does."),
    "target_precision_ratio": ("gauge", "The configured output.target_precision."),
    "threshold_ratio": ("gauge", "The least probability that meets the target; 1 if none does."),
    "refinement_bytes": ("gauge", "Memory in use by the refinement."),
    "table_entries": ("gauge", "Entries in the feature's table, such as distinct tokens."),
    "table_bytes": ("gauge", "Memory in use by the feature's table."),
    "evaluated_examples": ("gauge", "Labelled examples behind the figures of quality."),
    "checked_examples": ("gauge", "Those of them whose label is no mere confirmed prediction."),
    "accuracy_ratio": ("gauge", "Share of examples with the right class, given or withheld."),
    "precision_ratio": ("gauge", "Share of the answers that were right."),
    "coverage_ratio": ("gauge", "Share of examples that got an answer."),
    "rule_answers": ("gauge", "Answers among the examples, by the rule that gave them."),
    "rule_precision_ratio": ("gauge", "Share of that rule's answers that were right."),
    "class_examples": ("gauge", "Examples that had this class as their label."),
    "class_precision_ratio": ("gauge", "Share of the answers with this class that were right."),
    "class_recall_ratio": ("gauge", "Share of this class's examples that were answered with it."),
    "baseline_accuracy_ratio": ("gauge", "The accuracy of a rule that ignores the features."),
    "macro_f1_ratio": ("gauge", "Mean of the classes' F1 scores."),
    "log_loss": ("gauge", "Mean of -ln(probability given to the true label)."),
}

Sample = tuple[str, dict[str, str], float | None]
"""A name, labels and a value. One that is not known yet is None, and is left out."""


def registry_of(config: Config, status: Status) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_StatusCollector(config, status))
    ProcessCollector(registry=registry)
    return registry


class _StatusCollector(Collector):
    def __init__(self, config: Config, status: Status) -> None:
        self._status, self._features = status, list(config.features)
        self._goals = list(_goals(config))
        self._info = {
            "name": config.name,
            "version": version("streamnb"),
            "client": library_of(config),
        }

    def collect(self) -> Iterable[Metric]:
        status = self._status
        families = {name: _family(name, *about) for name, about in METRICS.items()}
        families["info"].add_sample("streamnb_info", self._info, 1)
        samples = *self._goals, *_health(status), *self._traffic(), *_models(status)
        for name, labels, value in samples:
            if value is not None:
                families[name].add_sample(f"streamnb_{name}", labels, value)
        _fill_histogram(families["latency_seconds"], status)
        return families.values()

    def _traffic(self) -> Iterator[Sample]:
        status, total = self._status, self._status.total
        yield "transactions_total", {}, status.transactions
        yield "predictions_total", {}, total.predictions
        yield "scored_events_total", {}, total.scored
        yield from _by("events_total", "outcome", {o: total.events[o] for o in OUTCOMES})
        yield from _by("dead_letters_total", "reason", {r: total.dead_letters[r] for r in Reason})
        yield "abstentions_total", {}, total.abstentions
        yield "rated_predictions_total", {}, total.rated
        yield "unfamiliar_predictions_total", {}, total.unfamiliar
        yield from _by("answers_total", "class", {OTHER: 0} | total.answers)
        for feature in self._features:
            labels = {"feature": feature}
            yield "feature_missing_total", labels, total.missing[feature]
            yield "tokens_total", labels, total.tokens[feature]
            yield "unknown_tokens_total", labels, total.unknown_tokens[feature]
            yield "stray_numbers_total", labels, total.strays[feature]
        yield "reused_ids_total", {}, total.reused_ids
        if status.ready:  # otherwise its partitions may be another worker's by now
            yield "pending_events", {}, status.pending
            for (topic, number), lag in status.lag.items():
                yield "lag_records", {"topic": topic, "partition": str(number)}, lag


def _goals(config: Config) -> Iterator[Sample]:
    for target, own in config.by_target().items():
        labels = {"target": target} if config.events.lists_targets else {}
        yield "target_precision_ratio", labels, own.output.target_precision


def _health(status: Status) -> Iterator[Sample]:
    yield "ready", {}, status.ready
    yield "heartbeat_age_seconds", {}, time.monotonic() - status.beat
    yield "recoveries_total", {}, status.recoveries
    yield "snapshot_age_seconds", {}, max(time.time() - (status.snapshot_time or status.started), 0)


def _models(status: Status) -> Iterator[Sample]:
    yield "tenants", {}, status.tenants
    yield "model_bytes", {}, status.memory
    for target, model in status.models.items():
        own = {"target": target} if target else {}
        yield from ((name, own | labels, value) for name, labels, value in _model(model))


def _model(model: Mapping[str, Any]) -> Iterator[Sample]:
    yield "model_examples", {}, model["examples"]
    named = _named_classes(model["quality"]["overall"])
    for name, quality in model["quality"].items():
        yield from _quality({"window": name}, quality, named)
    if "classes" not in model:  # it stands for all the tenants'
        return
    yield "model_classes", {}, model["classes"]
    yield "model_temperature", {}, model["temperature"]
    yield "model_refined", {}, model["refined"]
    if model["threshold"] is not None:
        yield "threshold_ratio", {}, min(model["threshold"], 1)
    yield "refinement_bytes", {}, model["refinement_bytes"]
    yield from _by("table_entries", "feature", model["values"])
    yield from _by("table_bytes", "feature", model["bytes"])


def _quality(
    window: dict[str, str], quality: Mapping[str, Any], named: Mapping[str, str]
) -> Iterator[Sample]:
    yield "evaluated_examples", window, quality["examples"]
    yield "checked_examples", window, quality["checked"]
    for figure in "accuracy", "precision", "coverage", "macro_f1":
        yield f"{figure}_ratio", window, quality[figure]
    yield "log_loss", window, quality["log_loss"]
    for rule in "majority", "previous_label":
        yield "baseline_accuracy_ratio", window | {"baseline": rule}, quality[f"{rule}_baseline"]
    for rule, figures in quality["rules"].items():
        yield "rule_answers", window | {"rule": rule}, figures["answers"]
        yield "rule_precision_ratio", window | {"rule": rule}, figures["precision"]
    for name, label in named.items():
        figures, labels = quality["classes"].get(label, {}), window | {"class": name}
        yield "class_examples", labels, figures.get("examples", 0)
        yield "class_precision_ratio", labels, figures.get("precision")
        yield "class_recall_ratio", labels, figures.get("recall")


def _named_classes(overall: Mapping[str, Any]) -> dict[str, str]:
    """Each label by its name in a metric: the rare class, and then the largest."""
    rare = overall["rare_class"] and overall["rare_class"]["label"]
    sizes = {label: figures["examples"] for label, figures in overall["classes"].items()}
    ranked = sorted(sizes, key=lambda label: (label != rare, -sizes[label]))
    shown = [label for label in ranked if sizes[label] >= LEAST_EXAMPLES][:MOST_NAMES]
    return {visible(label[:LONGEST_NAME]): label for label in reversed(shown)}


def _by(name: str, label: str, values: Mapping[str, float]) -> Iterator[Sample]:
    return ((name, {label: str(key)}, value) for key, value in values.items())


def _family(name: str, kind: str, meaning: str) -> Metric:
    return Metric(f"streamnb_{name.removesuffix('_total')}", meaning, kind)


def _fill_histogram(family: Metric, status: Status) -> None:
    counts, seconds = status.latencies
    bounds = [*(str(float(bound)) for bound in LATENCY_BOUNDS), "+Inf"]
    for bound, count in zip(bounds, accumulate(counts.tolist()), strict=True):
        family.add_sample(f"{family.name}_bucket", {"le": bound}, count)
    family.add_sample(f"{family.name}_count", {}, int(counts.sum()))
    family.add_sample(f"{family.name}_sum", {}, seconds)
