"""The model as its formulas read: every example is kept, and every sum is an exact fraction."""

import math
from collections import Counter
from fractions import Fraction


class Reference:
    """`features` maps names to their tables in the config. Events are tidy and in lower case."""

    def __init__(self, features, half_life=None, timed=False):
        self.features, self.half_life, self.timed = features, half_life, timed
        self.learned = []
        self._on_trust = Counter()

    def learn(self, event):
        if event.get("weight", 1):
            strays = [name for name in self.features if self._is_stray(event, name)]
            kept = {name: value for name, value in event.items() if name not in strays}
            self.learned.append((event["time"] if self.timed else len(self.learned), kept))

    def _is_stray(self, event, name):
        options, whose = self.features[name], (name, event["label"])
        if options["type"] != "number" or event.get(name) is None:
            return False
        rows = [
            (scaled(e[name], **options), self._weight(e, time))
            for time, e in self.learned
            if e["label"] == event["label"] and e.get(name) is not None
        ]
        _, mean, m2 = moments_of(rows)
        far = m2 > 0 and (scaled(event[name], **options) - mean) ** 2 > 100 * m2
        stray = far and len(rows) >= 30 and self._on_trust[whose] <= 0
        self._on_trust[whose] = 100 if stray else self._on_trust[whose] - 1
        return stray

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


def counts(value, c, seen, alpha=0.1, smoothing="uniform", max_tokens=500, **_):
    def pairs(value):
        return value.items() if isinstance(value, dict) else [(token, 1) for token in value]

    def portion(value):
        return min(Fraction(max_tokens) / sum(Fraction(n) for _, n in pairs(value)), 1)

    cells = [(label, t, w * portion(v) * Fraction(n)) for label, v, w in seen for t, n in pairs(v)]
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


def scaled(x, transform="none", **_):
    return Fraction(math.copysign(math.log1p(abs(x)), x) if transform == "log" else x)


def moments_of(rows):
    n = sum(w for _, w in rows)
    mean = sum(w * x for x, w in rows) / n if n else 0
    return n, mean, sum(w * (x - mean) ** 2 for x, w in rows)


def number(value, c, seen, shrinkage=1, transform="none", **_):
    def moments(labels):
        return moments_of([(scaled(v, transform), w) for label, v, w in seen if label in labels])

    labels = {label for label, _, _ in seen}
    total, mean, spread = moments(labels)
    if spread == 0:
        return 0
    variance = spread / total
    if c in labels:
        v = sum(moments({label})[2] for label in labels) / total or variance
        n, mean, m2 = moments({c})
        variance = (m2 + shrinkage * v) / (n + shrinkage) or v
    return -0.5 * (
        math.log(2 * math.pi * variance) + (scaled(value, transform) - mean) ** 2 / variance
    )


FAMILIES = {f.__name__: f for f in (binary, bits, counts, text, category, number)}
