"""Tables in Markdown, as docs/performance.md shows them."""

import os
from statistics import mean

ROUNDS = int(os.environ.get("ROUNDS", 3))
"""A time is the median of so many."""


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percent_row(title: str, shares: list[float]) -> None:
    """Their mean comes last."""
    row(title, *(f"{100 * share:.1f}" for share in [*shares, mean(shares)]))


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}: **missed**"
