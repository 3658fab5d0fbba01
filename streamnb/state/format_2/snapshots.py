"""Snapshots of format 2."""

from streamnb.compiled.arrays import State
from streamnb.state.format_2.clock import migrate_clock
from streamnb.state.format_2.decision import migrate_decision, migrate_numbers, migrate_track_record
from streamnb.state.format_2.quality import migrate_quality


def migrate_snapshot(contents: State) -> State:
    model, confirms = contents["model"], contents["settings"].get("confirm", False)
    migrate_numbers(model["bayes"])
    parts = {
        "clock": migrate_clock(model["clock"]),
        "quality": migrate_quality(model["quality"], confirms),
        "decision": migrate_decision(model),
        "track_record": migrate_track_record(model),
    }
    return contents | {"model": model | parts}
