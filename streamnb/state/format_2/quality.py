"""The live figures of format 2. They kept neither times nor confidences, and had fewer sums."""

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Singles, State, grown
from streamnb.model.figures import Sum, VerdictCounts


def migrate_quality(old: State, confirms: bool) -> State:
    """With `labels.confirm`, any right answer may be one that nobody checked."""
    labelled, covered, predicted, hits, right = old["classes"].T
    sums = grown(old["sums"], len(Sum))
    sums[Sum.WITHHELD] = (labelled - covered).sum()
    sums[Sum.CONFIRMED] = hits.sum() * confirms
    # An example for which there was no class to name was counted as covered.
    covered = np.minimum(covered, hits + (predicted - hits).sum())
    actual, choice, answered, units, repeats = old["recent"].T
    losses = np.where(units == NONE, np.nan, units * VerdictCounts.LOSS_UNIT).astype(np.float32)
    confidences = highest_confidences(losses, choice == actual)
    confirmed = confirms & (answered > 0) & (choice == actual)
    signs = np.ones(len(actual))
    kept = actual, signs, choice, answered, confidences, losses, confirmed, repeats
    return {
        "classes": np.column_stack([labelled, covered, predicted, hits, right]),
        "sums": sums,
        "kept": np.column_stack(kept).astype(np.float32),
        "times": np.full(len(actual), np.nan),
    }


def highest_confidences(losses: Singles, right: Bools) -> Singles:
    """A wrong choice had at most the probability that the label lacked."""
    given = np.exp(-losses)
    return np.where(right, given, 1 - given).astype(np.float32)
