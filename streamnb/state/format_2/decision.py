"""The refinement and the calibration of format 2, as a decision that gives the same logits."""

import numpy as np

from streamnb.compiled.arrays import NONE, State, grown
from streamnb.model.decision.blend import FOREST, LINEAR
from streamnb.model.decision.calibration import BLEND, COUNT, RECORDS, WEIGHT
from streamnb.model.decision.horizon import prior_span
from streamnb.model.decision.linear import MOST_SUPPORT

_LOSSES_SPAN = 1000  # examples, over which the losses were summed
_APPRENTICESHIP = 100  # examples, before which the refinement never decided
_FEWEST_TRIMMED = 200  # values; with fewer, the four that were held apart were seldom outliers
_LEAST_LOG_PRIOR = -30.0


def migrate_decision(model: State) -> State:
    """The memory and the forest start empty, as format 2 kept no examples."""
    classes, width = model["bayes"]["classes"], model["bayes"]["width"]
    weights = grown(np.maximum(classes["weights"].sum(axis=1), 0)[:width], width)
    shares, examples = weights / max(weights.sum(), 1e-300), int(classes["support"].sum())
    old, usual = model.get("refinement"), _usual_weight(model)
    learned = model.get("serial", examples)
    counts = shares * min(examples, prior_span(width))
    decision = {
        "horizon": {
            "clock": np.array([width, NONE, learned, learned]),  # so no new label is one-sided
            "counts": counts,
            "weights": counts * usual,
            "latest": shares,
            "contradicted": np.zeros(width),
            "faded": np.array([width, model["clock"]["readings"][0]]),
        },
        "records": _records(model["calibration"], min(examples, _LOSSES_SPAN), usual),
    }
    return decision | _learners(old, shares) if old else decision


def migrate_track_record(model: State) -> State | None:
    """Every outcome counted once, and faded by serials."""
    if "track_record" not in model:
        return None
    answers, right = model["track_record"]["bins"]
    usual = _usual_weight(model)
    return {"bins": np.array([answers, right, answers * usual]) * usual, "newest": 0}


def migrate_numbers(bayes: State) -> None:
    """A number's view left a few outliers out. It goes on from the other values' moments."""
    for definition, tables in bayes["features"].values():
        if definition["type"] == "number":
            tables["steady"] = np.zeros((len(tables["tally"]), 2))
            if "extremes" in tables:  # format 1 had none
                weight, mean, m2 = tables.pop("extremes")[:, 0].T
                trimmed = (weight > 0) & (tables["tally"][:, 0] >= _FEWEST_TRIMMED)
                variance = m2[trimmed] / weight[trimmed]
                tables["steady"][trimmed] = np.column_stack([mean[trimmed], variance])


def _usual_weight(model: State) -> float:
    old = model.get("refinement")
    return float(old["usual"][0]) if old and old["usual"][0] else 1.0


def _records(old: State, examples: int, usual: float) -> np.ndarray:
    lead, learned = old["record"]
    records = np.zeros(RECORDS)
    if old["seen"][0] >= min(old["seen"][1], _APPRENTICESHIP):  # else it trusted no temperature
        records[:BLEND] = old["losses"]
    records[BLEND] = records[:BLEND].min() - (lead if learned >= _APPRENTICESHIP else 0.0)
    records[WEIGHT] = examples
    records *= usual
    records[COUNT] = examples
    return records


def _learners(old: State, shares: np.ndarray) -> State:
    """The prior had a weight in the blend. What that added to it becomes each class's bias."""
    views = {name: [weight, square] for name, (weight, square, _) in old["blend"].items()}
    prior_weight, _ = views.pop("prior")
    biases = np.zeros((2, len(shares)))
    biases[0] = (prior_weight - 1) * np.log(np.maximum(shares, np.exp(_LEAST_LOG_PRIOR)))
    biases[0] = np.where(shares > 0, biases[0] - biases[0] @ shares, 0.0)
    biases[1] = views[LINEAR][1]  # so that they move no faster than the rest
    cues = old["cues"]
    return {
        "views": list(views),
        "blend": {"views": views | {FOREST: [0.0, 0.0]}, "biases": biases},
        "scales": {f"{name} 0": own[1:3].tolist() for name, own in old["memories"].items()},
        "linear": {
            "keys": cues["keys"],
            "sums": cues["weights"] * np.sqrt(1 + cues["energies"])[:, None],
            "squares": cues["energies"],
            "support": np.full(len(cues["keys"]), MOST_SUPPORT, np.int32),
            "written": cues["written"],
        },
    }
