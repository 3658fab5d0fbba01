"""Synthetic streams on which release 0.2.0 was trained, and how a model fares on their sequel."""

import numpy as np

LEARNED, SEQUEL, TESTED = 3000, 2000, 2000
_NUMBERS = dict.fromkeys("abcdef", "number")
CASES = {
    "text": {"features": {"text": "text"}},
    "table": {"features": _NUMBERS},
    "half-life": {"features": _NUMBERS, "model": {"half_life": 2000}},
    "weights": {"features": _NUMBERS | {"kind": "category"}, "events": {"weight": "weight"}},
}


def events():
    """Each of eight classes has four clusters of small integers, and six pairs of words."""
    draw = np.random.RandomState(0)  # whose numbers no release of numpy changes
    centres, phrases = draw.normal(8, 2, (32, 6)), draw.permutation(64)[:48]
    for _ in range(LEARNED + SEQUEL + TESTED):
        label = draw.randint(8)
        numbers = draw.normal(centres[4 * label + draw.randint(4)], 0.8).round().tolist()
        words = [*divmod(phrases[6 * label + draw.randint(6)], 8), *draw.randint(30, size=2)]
        yield dict(zip(_NUMBERS, numbers, strict=True)) | {
            "text": " ".join(f"w{word}" for word in words),
            "kind": draw.randint(2 + label),
            "weight": draw.randint(10, 100),
            "label": f"class {label}",
        }


def accuracies(model):
    """On the last events, as the model is, and as it learns more and more of the sequel."""
    rest, found, start = list(events())[LEARNED:], [], 0
    for stop in 0, 20, 100, 300, 1000, SEQUEL:
        model.learn(rest[start:stop])
        pairs = zip(model.predict(rest[SEQUEL:]), rest[SEQUEL:], strict=True)
        found.append(sum(made.prediction == event["label"] for made, event in pairs) / TESTED)
        start = stop
    return found
