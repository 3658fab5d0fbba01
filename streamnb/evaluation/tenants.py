"""Results among many: whose each one is, and which tenants do worst."""

from collections.abc import Mapping
from typing import Any

from streamnb.config import Config
from streamnb.model.figures import VerdictCounts, report_of

SHOWN = 10
_ENOUGH = 20  # examples. With fewer, every model is still poor, and its figures are mostly luck.
_FIGURES = "examples", "withheld", "accuracy", "majority_baseline", "precision", "coverage"


def subject(config: Config, target: str, tenant: str | None) -> dict[str, Any]:
    """What a result is about, where there could be several."""
    about = {"target": target} if config.events.lists_targets else {}
    return about | ({"tenant": tenant} if tenant else {})


def worst_tenants(
    tenants: Mapping[str, Mapping[str, VerdictCounts]], window: str
) -> dict[str, Any]:
    """By accuracy in that window. Those with few examples come after all the others."""

    def rank(tenant: str) -> tuple[bool, float, str]:
        counts = tenants[tenant][window]
        return counts.examples < _ENOUGH, counts.right / counts.examples, tenant

    judged = [tenant for tenant, counts in tenants.items() if counts[window].examples]
    worst = []
    for tenant in sorted(judged, key=rank)[:SHOWN]:
        figures = report_of([tenants[tenant]])[window]
        worst.append({"tenant": tenant} | {name: figures[name] for name in _FIGURES})
    return {"count": len(judged), "worst": worst}
