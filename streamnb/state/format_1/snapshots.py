"""Snapshots and checkpoints of format 1."""

import numpy as np

from streamnb.compiled.arrays import NONE, State, grown
from streamnb.config.settings import Settings, half_life_of
from streamnb.model.forgetting import EPOCH
from streamnb.state.format_1.tokens import respell_table
from streamnb.state.format_2.clock import doubts_after


def migrate_snapshot(old: State) -> State:
    settings = old["model"]["settings"]
    model = _model(old["model"], Settings.model_validate(settings))
    return old | {"settings": settings, "ledger": _ledger(old["ledger"]), "model": model}


def _ledger(old: State) -> State:
    def part(*kept: str, **renamed: str) -> State:
        return {key: old[key] for key in kept} | {new: old[key] for new, key in renamed.items()}

    return {
        "log": part("cluster", "offset", "ahead", "last", topic_id="log"),
        "lineage": part("era", "origin", "replaces"),
        "agreement": part(
            "superseded", "join_partitions", number="settings_number", spelled="named"
        ),
        "checkpoints": part("growth", newest="checkpoint"),
        "progress": part("positions", "joined"),
    }


def _model(old: State, settings: Settings) -> State:
    bayes = old["bayes"]
    definitions = {name: feature.definition() for name, feature in settings.features.items()}
    features = {n: [d, _tables(bayes["features"][n], d)] for n, d in definitions.items()}
    seen = np.array([bayes["classes"]["support"].sum(), 0])
    position, now, base, anchor, _, witnesses = bayes["clock"]
    # A clock that wrong dates had stopped holds only their weight, and so can be outvoted.
    held = float(bayes["classes"]["weights"].sum() * 2.0 ** -(position % EPOCH))
    return {
        "bayes": {
            "classes": bayes["classes"],
            "slots": min(len(bayes["classes"]["labels"]), bayes["width"]),
            "width": bayes["width"],
            "features": features,
        },
        "clock": {
            "half_life": list(half_life_of(bayes["half_life"])),
            "readings": np.array([position, now, base, anchor, held]),
            "doubts": doubts_after(now, min(witnesses, max(held, 2))),
        },
        "history": {key: bayes[key] for key in ("generation", "retuned", "begun")},
        "calibration": {"losses": old["calibration"], "record": np.zeros(2), "seen": seen},
        "quality": _quality(old["quality"]),
    }


def _tables(old: State, definition: State) -> State:
    if definition["type"] == "number":
        tally = grown(old["support"], len(old["support"]), 3)
        return {"sums": old["sums"], "tally": tally}
    if definition["type"] == "bits":
        return old | {"lengths": np.zeros(2)}
    if definition["type"] == "text":
        old = respell_table(old, definition["case_sensitive"])
    if "keys" not in old:
        return old
    return old | {"births": np.zeros_like(old["support"]), "masses": old["counts"].sum(axis=1)}


def _quality(old: State) -> State:
    """An abstention was counted as a wrong answer, and its best class was not kept."""
    labelled, predicted, hits = old["classes"].T
    actual, choice, loss, repeats = old["recent"].T
    return {
        "classes": np.column_stack([labelled, labelled, predicted, hits, hits]),
        "sums": old["sums"],
        "recent": np.column_stack([actual, choice, choice != NONE, loss, repeats]),
    }
