"""Counts of each card's recent payments. The live job and the backfill share them.

As a program, it adds them to a history in JSON Lines, which must be in order of time:

    python counts.py < raw.jsonl > history.jsonl
"""

import json
import sys
from collections import defaultdict
from datetime import datetime
from typing import Any

Payment = dict[str, Any]
Recent = list[tuple[float, str]]
"""The time and the merchant of each of a card's payments in the last day."""

HOUR, DAY = 3600, 86_400


def with_counts(payment: Payment, recent: Recent) -> tuple[Payment, Recent]:
    """The payment with its counts, which include itself, and what to keep for the card."""
    now = datetime.fromisoformat(payment["paid_at"]).timestamp()
    kept = [(at, merchant) for at, merchant in recent if at > now - DAY]
    kept.append((now, payment["merchant"]))
    day = [(at, merchant) for at, merchant in kept if at <= now]  # this one may have come late
    counts = {
        "card_payments_1h": sum(at > now - HOUR for at, _ in day),
        "card_payments_24h": len(day),
        "card_merchants_24h": len({merchant for _, merchant in day}),
    }
    return payment | counts, kept


def backfill() -> None:
    cards: dict[str, Recent] = defaultdict(list)
    for payment in map(json.loads, sys.stdin):
        counted, cards[payment["card"]] = with_counts(payment, cards[payment["card"]])
        print(json.dumps(counted))


if __name__ == "__main__":
    backfill()
