"""What a snapshot holds, in plain JSON values."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store


def summarise(path: Path, snapshot: Snapshot) -> dict[str, Any]:
    model = snapshot.model()
    bayes, features = model.bayes, model.settings.features
    weights = bayes.classes.weights(bayes.clock.scale)
    return {
        "snapshot": str(path),
        "created": datetime.fromtimestamp(snapshot.created, UTC).isoformat(timespec="seconds"),
        "examples": bayes.examples,
        "classes": dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))),
        "features": {
            name: {"type": features[name].type, "values": family.size, "bytes": family.nbytes}
            for name, family in bayes.families.items()
        },
        "half_life": model.settings.model.half_life,
        "temperature": model.temperature,
        "quality": model.quality.report(bayes.classes.labels),
        "log": _place(snapshot.ledger),
        "snapshots": list(_kept(path.parent)),
    }


def _place(ledger: Ledger) -> dict[str, Any] | None:
    if not ledger.log:
        return None
    return {
        "cluster": ledger.cluster,
        "topic_id": ledger.log,
        "offset": ledger.offset,
        "read": {name: position.offset for name, position in sorted(ledger.positions.items())},
    }


def _kept(folder: Path) -> Iterator[dict[str, Any]]:
    """From their names alone, since each may be large."""
    for path in Store(folder).paths():
        with suppress(FileNotFoundError, ValueError):  # pruned since the listing, or renamed
            created = datetime.fromisoformat(path.stem.partition("-")[2]).isoformat()
            yield {"path": str(path), "created": created, "bytes": path.stat().st_size}
