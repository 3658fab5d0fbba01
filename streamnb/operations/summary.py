"""What a snapshot holds, in plain JSON values."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store


def summarise(path: Path | None, snapshot: Snapshot) -> dict[str, Any]:
    """A snapshot that was taken from Kafka may have no path."""
    model = snapshot.model()
    features, weights = snapshot.settings.features, model.class_weights()
    cues = model.refinement_size()
    return {
        "snapshot": path and str(path),
        "created": datetime.fromtimestamp(snapshot.created, UTC).isoformat(timespec="seconds"),
        "examples": model.examples,
        "classes": dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))),
        "features": {
            name: features[name].model_dump(include={"type", "model", "digest"}, exclude_none=True)
            | size._asdict()
            for name, size in model.sizes().items()
        },
        "refinement": {"decides": model.refined, "cues": cues.values, "bytes": cues.bytes},
        "half_life": snapshot.settings.model.half_life,
        "temperature": model.temperature,
        "quality": model.quality_report(),
        "log": _log_position(snapshot.ledger),
        "snapshots": list(_kept(path.parent)) if path else [],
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
