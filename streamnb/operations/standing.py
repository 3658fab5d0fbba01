"""How a group's models are doing, in plain JSON values."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.evaluation.clues import Clue, clues_to_classes
from streamnb.evaluation.comparison import compared, paired_targets
from streamnb.evaluation.live import Kept, live_result, on_the_same_labels
from streamnb.evaluation.tenants import subject, worst_tenants
from streamnb.evaluation.wording import Result
from streamnb.events.census import absent_classes
from streamnb.events.checked import NO_TENANT
from streamnb.fields.values import scalar, shown
from streamnb.model.figures import report_of
from streamnb.model.model import Model
from streamnb.model.quality import KEPT
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Key

_ONLY_CHECKED = (
    "Only labels that came from people are compared. If they mostly correct the answers of one "
    "service, that one looks worse than it is."
)


class Standing:
    def __init__(self, config: Config, snapshot: Snapshot, tenant: str | None) -> None:
        """With `tenant`, only that one's models count."""
        self._matches = snapshot.settings.learning() == Settings.of(config).learning()
        self.config = config if self._matches else snapshot.settings.applied_to(config)
        self._models = snapshot.models()
        names = Settings.of(self.config).successors(snapshot.settings)
        self._stored = {now: was for was, now in names.items()}
        self.tenant = tenant
        self._sole = tenant if snapshot.settings.tenant_field else NO_TENANT
        self._summaries = {
            key: part.summary
            for key, part in snapshot.parts.items()
            if tenant is None or key.tenant == tenant
        }
        if tenant is not None and not self._summaries:
            raise Fatal(f"{config.name!r} has no model for the tenant {shown(tenant)}.")

    @property
    def targets(self) -> list[str]:
        return self.config.events.targets

    def about(self, target: str) -> dict[str, str]:
        return subject(self.config, target, self.tenant)

    def report(self) -> dict[str, Any]:
        targets = {target: self._of_target(target) for target in self.targets}
        whole = {
            "examples": sum(own["examples"] for own in targets.values()),
            "features": list(self.config.features),
            "matches_config": self._matches,
        }
        if self.config.events.lists_targets:
            return whole | {"targets": targets}
        return whole | targets[self.config.events.target]

    def kept(self, target: str) -> list[Kept]:
        return [Kept.of(model, tenant) for tenant, model in self._each_model(target)]

    def live_results(self) -> list[tuple[Result, dict[str, list[Clue]]]]:
        """For each label field that has verdicts, as an evaluation would give them."""
        parts = []
        for target in self.targets:
            if result := live_result(self.config.name, self.kept(target)):
                found, model = self._of_target(target), self._sole_model(target)
                result |= {key: found[key] for key in found.keys() & {"warnings", "tenants"}}
                clues = clues_to_classes(model, self.config.features) if model else {}
                parts.append((result | self.about(target), clues))
        return parts

    def class_of(self, target: str, label: str) -> str:
        """The key of the class that a label stands for."""
        return self._models.to_read(Key(NO_TENANT, self._stored[target])).classes.key_for(label)

    def _keys(self, target: str) -> list[Key]:
        return [key for key in self._summaries if key.target == self._stored[target]]

    def _each_model(self, target: str) -> Iterator[tuple[str, Model]]:
        for key in self._keys(target):
            yield key.tenant, self._models.to_read(key)
            self._models.settle()

    def _sole_model(self, target: str) -> Model | None:
        """None where there is one for each tenant."""
        if self._sole is None:
            return None
        return self._models.to_read(Key(self._sole, self._stored[target]))

    def _of_target(self, target: str) -> dict[str, Any]:
        config, model = self.config.for_target(target), self._sole_model(target)
        summaries = {key.tenant: self._summaries[key] for key in self._keys(target)}
        counts = {tenant: summary.counts() for tenant, summary in summaries.items()}
        quality, precision = report_of(counts.values()), config.output.target_precision
        held = {x: row["examples"] for x, row in quality["overall"]["classes"].items()}
        threshold = None
        if model:
            held = model.classes.examples()
            threshold = precision and min(model.track_record.threshold(precision), 1.0)
        found = {
            "examples": sum(summary.examples for summary in summaries.values()),
            "classes": sum(summary.classes for summary in summaries.values()),
            "refined": model and model.refined,
            "target_precision": precision,
            "threshold": threshold,
            "default_label": scalar(config.labels.default),
            "quality": quality,
            "warnings": list(map(str, absent_classes(config, held, read={}))),
        }
        return found if model else found | {"tenants": worst_tenants(counts, "recent")}


def live_comparisons(paths: Sequence[Path], first: Standing, second: Standing) -> list[Result]:
    """One for each label field that both have."""
    comparisons = [
        comparison
        for targets in paired_targets(first.config, second.config)
        if (comparison := _compared(paths, first, second, *targets))
    ]
    if not comparisons:
        raise Fatal(
            f"The two services have no labels in common among their last {KEPT:,}. Labels are "
            "matched by their events' times, so both must read the same input with the same "
            "events.time and events.tenant, and neither may lag far behind."
        )
    return comparisons


def _compared(
    paths: Sequence[Path], first: Standing, second: Standing, ours: str, theirs: str
) -> Result | None:
    def class_of(label: str) -> str:
        return first.class_of(ours, second.class_of(theirs, first.class_of(ours, label)))

    kept = first.kept(ours), second.kept(theirs)
    shared = on_the_same_labels(*kept, class_of)
    one, other = (
        live_result(first.config.name, shared[0]),
        live_result(second.config.name, shared[1]),
    )
    if one is None or other is None:
        return None
    about: Result = first.about(ours) | second.about(theirs)
    if any(each.verdicts.confirmed.any() for side in kept for each in side):
        about["warnings"] = [_ONLY_CHECKED]
    return compared(paths, one | about, other | about)
