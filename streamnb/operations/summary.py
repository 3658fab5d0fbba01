"""What a snapshot holds, in plain JSON values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamnb.errors import Fatal
from streamnb.events.checked import NO_TENANT
from streamnb.features import Feature
from streamnb.fields.values import shown
from streamnb.model.model import Model
from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from streamnb.tenants.models import Key
from streamnb.tenants.summary import Summary


def summarise(path: Path | None, snapshot: Snapshot, tenant: str | None = None) -> dict[str, Any]:
    """A snapshot that was taken from Kafka may have no path."""
    settings = snapshot.settings
    if tenant is None and settings.tenant_field:
        learned = _tenants(snapshot)
    else:
        learned = _models(snapshot, tenant)
    return {
        "snapshot": path and str(path),
        "created": datetime.fromtimestamp(snapshot.created, UTC).isoformat(timespec="seconds"),
        **learned,
        "half_life": settings.model.half_life,
        "log": _log_position(snapshot.ledger),
        "snapshots": list(_kept(path.parent)) if path else [],
    }


def _tenants(snapshot: Snapshot) -> dict[str, Any]:
    """The largest first. No model is unpacked."""
    summaries = defaultdict[str, list[Summary]](list)
    for key, part in snapshot.parts.items():
        summaries[key.tenant].append(part.summary)
    tenants = {
        tenant: {
            "examples": sum(each.examples for each in own),
            "classes": sum(each.classes for each in own),
            "bytes": sum(each.nbytes for each in own),
        }
        for tenant, own in summaries.items()
    }
    ranked = sorted(tenants.items(), key=lambda item: (-item[1]["examples"], item[0]))
    return {"examples": sum(row["examples"] for row in tenants.values()), "tenants": dict(ranked)}


def _models(snapshot: Snapshot, tenant: str | None) -> dict[str, Any]:
    settings, models = snapshot.settings, snapshot.models()
    if tenant is not None:
        settings.require_tenants()
        if tenant not in models.tenants:
            raise Fatal(f"There is no model for the tenant {shown(tenant)}.")
    named = {} if tenant is None else {"tenant": tenant}
    keys = [Key(tenant or NO_TENANT, target) for target in settings.label_fields]
    targets = {key.target: _model(models.to_read(key), settings.features) for key in keys}
    if settings.events and settings.events.lists_targets:
        examples = sum(each["examples"] for each in targets.values())
        return named | {"examples": examples, "targets": targets}
    return named | targets[keys[0].target]


def _model(model: Model, features: Mapping[str, Feature]) -> dict[str, Any]:
    weights, cues = model.class_weights(), model.refinement_size()
    return {
        "examples": model.examples,
        "classes": dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))),
        "features": {
            name: features[name].model_dump(include={"type", "model", "digest"}, exclude_none=True)
            | size._asdict()
            for name, size in model.sizes().items()
        },
        "refinement": {"decides": model.refined, "cues": cues.values, "bytes": cues.bytes},
        "temperature": model.temperature,
        "quality": model.quality_report(),
    }


def _log_position(ledger: Ledger) -> dict[str, Any] | None:
    if not ledger.log.topic_id:
        return None
    return {
        "cluster": ledger.log.cluster,
        "topic_id": ledger.log.topic_id,
        "offset": ledger.log.offset,
        "read": {
            name: position.offset for name, position in sorted(ledger.progress.positions.items())
        },
    }


def _kept(folder: Path) -> Iterator[dict[str, Any]]:
    """From their names alone, since each may be large."""
    for path in Store(folder).paths():
        with suppress(FileNotFoundError, ValueError):  # pruned since the listing, or renamed
            created = datetime.fromisoformat(path.stem.partition("-")[2]).isoformat()
            yield {"path": str(path), "created": created, "bytes": path.stat().st_size}
