"""Terminal output that several commands share. Users' text in it stays text."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from streamnb.display import decimal, headlines, percent, visible


def plain(text: str, style: str = "") -> Text:
    """Text in which neither rich's markup nor a terminal's escape codes mean anything."""
    return Text(visible(text), style=style)


def table(*headings: str) -> Table:
    """A table whose first column is text, and whose others are figures."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    made.add_column(plain(headings[0]), overflow="fold")
    for heading in headings[1:]:
        made.add_column(plain(heading), justify="right", no_wrap=True)
    return made


def quality(section: Mapping[str, Any]) -> Group:
    """One section of `Quality.report()`: the figures beside the baselines, then each class."""
    figures = Table.grid(padding=(0, 2))
    figures.add_column(no_wrap=True)
    figures.add_column(justify="right", style="bold", no_wrap=True)
    figures.add_column(style="dim", overflow="fold")
    for headline in headlines(section):
        figures.add_row(*map(plain, headline))
    classes = table("Class", "Examples", "Precision", "Recall", "F1")
    for label, row in sorted(section["classes"].items(), key=lambda i: (-i[1]["examples"], i[0])):
        shares = percent(row["precision"]), percent(row["recall"]), decimal(row["f1"])
        classes.add_row(plain(label), f"{row['examples']:,}", *shares)
    return Group(figures, "", classes)
