"""Seeded synthetic tickets of several tenants, with two label fields."""

import random

FEATURES = {"body": "text", "amount": "number"}
TENANTS = ["acme", "Acme", "globex", 7]
TARGETS = ["team", "priority"]
START = 1_700_000_000


def tickets(seed, count, late=False):
    """Tenants use the same words and ids, for classes that differ."""
    chance = random.Random(seed)
    for number in range(count):
        [tenant] = chance.choices(TENANTS, [8, 4, 2, 1])
        topic, urgent = chance.randrange(3), chance.random() < 0.3
        words = [f"w{topic}", f"w{chance.randrange(30)}", "now" if urgent else "later"]
        team = f"{tenant}-{topic if chance.random() < 0.8 else chance.randrange(4)}"
        labels = {"team": team, "priority": "high" if urgent else "low"}
        labels = {field: label for field, label in labels.items() if chance.random() < 0.6}
        event = {"body": " ".join(words), "amount": chance.gauss(topic, 1)}
        record = {"account": tenant, "at": START + number, "id": number // 8 - chance.randrange(3)}
        if not late or chance.random() < 0.5:
            yield record | event | (labels if not late or chance.random() < 0.3 else {})
        else:
            yield record | (labels or {"retract": True})


def sections(late=False, tenant="account", label=TARGETS, **more):
    events = {"label": label, "time": "at", "retract": "retract", "tenant": tenant}
    own = {
        "events": {key: value for key, value in events.items() if value},
        "model": {"half_life": "200s"},
        "output": {"target_precision": 0.7, "explain": 2},
    }
    return own | ({"labels": {"window": "20s"}} if late else {}) | more
