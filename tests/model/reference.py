"""The model as its formulas read: every example is kept, and every sum is an exact fraction."""

import math
from fractions import Fraction


class Reference:
    """`features` maps names to their tables in the config. Events are tidy and in lower case."""

    def __init__(self, features, half_life=None, timed=False):
        self.features, self.half_life, self.timed = features, half_life, timed
        self.learned = []

    def learn(self, event):
        if event.get("weight", 1):
            self.learned.append((event["time"] if self.timed else len(self.learned), event))

    def log_scores(self, event):
        examples = [(e, self._weight(e, time)) for time, e in self.learned]
        total = sum(w for _, w in examples)
        scores = {}
        for c in {e["label"] for e, _ in examples}:
            scores[c] = math.log(sum(w for e, w in examples if e["label"] == c) / total)
            for name, options in self.features.items():
                seen = [(e["label"], e[name], w) for e, w in examples if e.get(name) is not None]
                if event.get(name) is not None:
                    scores[c] += FAMILIES[options["type"]](event[name], c, seen, **options)
        return scores

    def _weight(self, event, time):
        age = max(time for time, _ in self.learned) - time
        decay = 2 ** (-age / self.half_life) if self.half_life else 1
        return Fraction(event.get("weight", 1)) * Fraction(decay)


def succession(value, weighted, alpha):
    k, n = sum(w for v, w in weighted if v == value), sum(w for _, w in weighted)
    return math.log((k + alpha) / (n + 2 * alpha))


def binary(value, c, seen, alpha=1, **_):
    def flags(value):
        items = value if isinstance(value, list) else [value]
        return {position: bit for position, bit in enumerate(items) if bit is not None}

    own = [(flags(v), w) for label, v, w in seen if label == c]
    return sum(
        succession(bit, [(v[position], w) for v, w in own if position in v], alpha)
        for position, bit in flags(value).items()
    )


def bits(value, c, seen, alpha=1, **_):
    pooled = [(bit, w) for label, v, w in seen if label == c for bit in v]
    return sum(succession(bit, pooled, alpha) for bit in value)


def counts(value, c, seen, alpha=0.1, smoothing="uniform", **_):
    def pairs(value):
        return value.items() if isinstance(value, dict) else [(token, 1) for token in value]

    cells = [(label, t, w * Fraction(n)) for label, v, w in seen for t, n in pairs(v)]
    vocabulary = {t for _, t, _ in cells}
    total = sum(w for label, _, w in cells if label == c)
    score = 0
    for token, n in pairs(value):
        if token in vocabulary:
            k = sum(w for label, t, w in cells if (label, t) == (c, token))
            share = sum(w for _, t, w in cells if t == token) / sum(w for _, _, w in cells)
            prior = alpha * len(vocabulary) * share if smoothing == "pooled" else alpha
            score += n * math.log((k + prior) / (total + alpha * len(vocabulary)))
    return score


def text(value, c, seen, **options):
    return counts(value.split(), c, [(label, v.split(), w) for label, v, w in seen], **options)


def category(value, c, seen, alpha=1, **options):
    return counts([value], c, [(label, [v], w) for label, v, w in seen], alpha, **options)


def number(value, c, seen, shrinkage=1, transform="none", **_):
    def scaled(x):
        return Fraction(math.copysign(math.log1p(abs(x)), x) if transform == "log" else x)

    def moments(labels):
        rows = [(scaled(v), w) for label, v, w in seen if label in labels]
        n = sum(w for _, w in rows)
        mean = sum(w * x for x, w in rows) / n if n else 0
        return n, mean, sum(w * (x - mean) ** 2 for x, w in rows)

    labels = {label for label, _, _ in seen}
    total, mean, spread = moments(labels)
    if spread == 0:
        return 0
    variance = spread / total
    if c in labels:
        v = sum(moments({label})[2] for label in labels) / total or variance
        n, mean, m2 = moments({c})
        variance = (m2 + shrinkage * v) / (n + shrinkage) or v
    return -0.5 * (math.log(2 * math.pi * variance) + (scaled(value) - mean) ** 2 / variance)


FAMILIES = {f.__name__: f for f in (binary, bits, counts, text, category, number)}
