"""Print a year of synthetic card payments, in JSON Lines and in order of time.

A stolen card is used several times within an hour or two. Each of those payments looks much like
any other, and honest people sometimes pay a few times in a row too.
"""

import json
import random
from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 1, tzinfo=UTC)
SPREES, CARDS = 15_000, 1_000
MERCHANTS = ["grocery", "fuel", "restaurant", "travel", "electronics", "gift cards"]


def spree(draw: random.Random) -> list[dict[str, object]]:
    """One or more payments with one card."""
    stolen = draw.random() < 0.004
    length = draw.randint(4, 12) if stolen else draw.choices([1, 2, 3, 4], [80, 14, 5, 1])[0]
    card, at = draw.randrange(CARDS), START + timedelta(days=draw.uniform(0, 365))
    payments: list[dict[str, object]] = []
    for _ in range(length):
        at += timedelta(minutes=draw.expovariate(1 / (8 if stolen else 45)))
        tastes = [3, 2, 2, 2, 2, 2] if stolen else [6, 3, 4, 1, 1, 1]
        payments.append(
            {
                "paid_at": at.isoformat(timespec="seconds"),
                "card": f"c-{card}",
                "amount": round(draw.lognormvariate(3.8 if stolen else 3.4, 1), 2),
                "merchant": draw.choices(MERCHANTS, tastes)[0],
                "outcome": "fraud" if stolen else "ok",
            }
        )
    return payments


if __name__ == "__main__":
    draw = random.Random(0)
    year = [payment for _ in range(SPREES) for payment in spree(draw)]
    for number, payment in enumerate(sorted(year, key=lambda each: str(each["paid_at"])), 1):
        print(json.dumps({"payment_id": f"p-{number}"} | payment))
