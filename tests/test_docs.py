"""The docs' links resolve, and their reference pages leave nothing out."""

import re
from pathlib import Path
from typing import get_args

import pytest
import typer

from streamnb.cli import app
from streamnb.config import Config, TargetSection
from streamnb.config.table import Table
from streamnb.errors import Reason
from streamnb.features import Feature

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def unnamed(names, text):
    return [name for name in names if f"`{name}`" not in text]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", without_code)
    assert [link for link in links if not resolves(page, link)] == []


def test_every_key_of_the_config_is_listed():
    page = prose(ROOT / "docs/configuration.md")
    listed = re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|[^|]*", page, re.MULTILINE)))
    sections = {name: field.default_factory for name, field in Config.model_fields.items()}
    keys = {
        f"{name}.{key}"
        for name, section in sections.items()
        if section and issubclass(section, Table)
        for key in section.model_fields
    }
    assert {key for key in listed if "." in key} == keys
    kinds = get_args(get_args(Feature)[0])
    assert {option for kind in kinds for option in kind.model_fields} <= set(listed)
    assert unnamed(TargetSection.model_fields, page.partition("## `[targets]`")[2]) == []


def test_every_command_is_listed_with_its_options():
    introduction, _, page = prose(ROOT / "docs/commands.md").partition("| Command |")
    for name, command in typer.main.get_command(app).commands.items():
        row = re.search(rf"^\| `{name}\b.*", page, re.MULTILINE)[0]
        spellings = [each.secondary_opts or each.opts for each in command.params]
        options = [option for each in spellings for option in each if option.startswith("-")]
        assert unnamed(options, introduction + row) == [], name


def test_every_reason_for_a_dead_letter_is_listed():
    assert unnamed(Reason, prose(ROOT / "docs/events.md")) == []
