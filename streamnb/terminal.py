"""Terminal output that several commands share. Users' text in it stays text."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from streamnb.display import class_columns, headlines, visible

_MOST_CLASSES = 100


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
    return Group(main_figures(section), "", class_figures(section))


def main_figures(section: Mapping[str, Any]) -> Table:
    figures = Table.grid(padding=(0, 2))
    figures.add_column(no_wrap=True)
    figures.add_column(justify="right", style="bold", no_wrap=True)
    figures.add_column(style="dim", overflow="fold")
    for headline in headlines(section):
        figures.add_row(plain(headline.name), plain(headline.value), plain(headline.note))
    return figures


def class_figures(section: Mapping[str, Any]) -> Table:
    headings, rows = class_columns(section)
    classes = table("Class", *headings)
    for label, figures in islice(rows.items(), _MOST_CLASSES):
        classes.add_row(plain(label), *figures)
    if len(rows) > _MOST_CLASSES:
        classes.caption = f"The {_MOST_CLASSES} largest of {len(rows):,}; --json has them all."
    return classes
