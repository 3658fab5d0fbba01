"""Holding what came out against the traffic's account. Each function lists what is wrong."""

from collections import Counter

import numpy as np

from streamnb.model.bayes.tables.token_table import USED
from streamnb.model.bayes.tables.vocabulary import spell
from tests.support import family


def exactly_once(what, keys, owed):
    found, owed = Counter(keys), Counter(owed)
    faults = {"missing": owed - found, "too many": found - owed}
    return [f"{what}: {c.total()} {fault}: {list(c)[:5]}" for fault, c in faults.items() if c]


def counts_of(model):
    classes = model.classes
    counts = Counter(dict(zip(classes.labels, classes.support.tolist(), strict=False)))
    for feature in "words", "shop":
        table = family(model, feature).table
        cells = table.counts[: table.tally[USED]]
        for row, slot in zip(*np.nonzero(cells), strict=True):
            counts[feature, spell(table.keys[row]), classes.labels[slot]] = float(cells[row, slot])
    return counts


def same_counts(whose, models, owed):
    found = Counter()
    for of in models:
        counts = counts_of(models.to_read(of))
        found.update({(tuple(of), key) if of.tenant else key: n for key, n in counts.items()})
    wrong = {key: (found[key], owed[key]) for key in {*found, *owed} if found[key] != owed[key]}
    worst = sorted(wrong.items(), key=lambda item: -item[1][1])[:5]
    return [f"{whose}: {len(wrong)} counts differ, as (found, owed): {worst}"] if wrong else []
