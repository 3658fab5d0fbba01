"""The report: one HTML page that loads nothing and runs nothing."""

import html
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from streamnb.display import decimal, headlines, percent, visible
from streamnb.evaluation import plots, wording
from streamnb.evaluation.clues import Clue
from streamnb.evaluation.wording import Result, dead_letter_line

_MISTAKES = 8
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Html(str):
    """Markup. Any other string that goes into an element is escaped."""


def _tag(name: str, *children: str, **attributes: str) -> _Html:
    listed = "".join(f' {k.rstrip("_")}="{html.escape(v)}"' for k, v in attributes.items())
    inner = "".join(c if isinstance(c, _Html) else html.escape(visible(c)) for c in children)
    return _Html(f"<{name}{listed}>{inner}</{name}>")


def page(result: Result, clues: dict[str, list[Clue]]) -> str:
    title = f"Evaluation of {result['name']}"
    head = _Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    style = _Html(files(__package__).joinpath("page.css").read_text("utf-8"))
    about = f"{', '.join(Path(file).name for file in result['files'])}: {wording.summary(result)}"
    cards = [
        _tag("div", _tag("span", name), _tag("b", value), _tag("small", note))
        for name, value, note in headlines(result)
    ]
    body = _tag(
        "body",
        _tag("header", _tag("h1", title), _tag("p", about)),
        *(_tag("aside", warning) for warning in wording.warnings(result)),
        _tag("div", *cards, class_="cards"),
        _tag("main", *_sections(result, clues)),
    )
    head = _tag("head", head, _tag("title", title), _tag("style", style))
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _sections(result: Result, clues: dict[str, list[Clue]]) -> Iterable[_Html]:
    wide, curve = plots.is_wide(result), _Html(plots.learning_curve(result))
    yield _section("Learning curve", "Accuracy along the input, beside two baselines.", curve)
    note = "Below the line the model is too sure of itself; above it, too modest."
    yield _section("Reliability", note, _Html(plots.reliability(result)))
    note = "Shaded by the share of each label's examples."
    if len(result["classes"]) > plots.MOST_CLASSES:
        note += f" Only the {plots.MOST_CLASSES} largest classes are shown."
    matrix = _tag("figure", _Html(plots.confusion(result)))
    yield _section("Confusion matrix", note, matrix, wide)
    note = "The share is that of the label's examples."
    yield _section("Most frequent mistakes", note, _mistakes(result), wide)
    note = (
        "×12 marks a value 12 times as frequent in the class as in the others. "
        "A number shows its typical value in the class and in the others."
    )
    yield _section("Classes and their most telling features", note, _classes(result, clues), True)
    if first := result["dead_letters"]["first"]:
        lines = _tag("ul", *(_tag("li", dead_letter_line(letter)) for letter in first))
        yield _section("Dead letters", wording.dead_letters(result), lines, True)


def _section(title: str, note: str, content: _Html, wide: bool = False) -> _Html:
    return _tag("section", _tag("h2", title), _tag("p", note), content, class_="wide" * wide)


def _table(kind: str, headings: list[str], rows: Iterable[Iterable[str]]) -> _Html:
    head = _tag("tr", *(_tag("th", heading) for heading in headings))
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("table", _tag("thead", head), _tag("tbody", *body), class_=kind)


def _mistakes(result: Result) -> _Html:
    wrong = [cell for cell in result["confusion"] if cell["label"] != cell["prediction"]]
    rows = [
        (
            cell["label"],
            cell["prediction"] or _tag("i", "no prediction"),
            f"{cell['examples']:,}",
            percent(cell["examples"] / result["classes"][cell["label"]]["examples"]),
        )
        for cell in wrong[:_MISTAKES]
    ]
    headings = ["Label", "Prediction", "Examples", "Share"]
    return _table("mistakes", headings, rows) if rows else _tag("i", "None.")


def _classes(result: Result, clues: dict[str, list[Clue]]) -> _Html:
    several = len({clue.feature for found in clues.values() for clue in found}) > 1
    rows = [
        (
            _Html(html.escape(visible(label)).replace("_", "_<wbr>")),
            f"{row['examples']:,}",
            percent(row["precision"]),
            percent(row["recall"]),
            decimal(row["f1"]),
            _tag("ul", *(_clue(clue, several) for clue in clues.get(label, ()))),
        )
        for label, row in sorted(result["classes"].items(), key=lambda i: (-i[1]["examples"], i[0]))
    ]
    headings = ["Class", "Examples", "Precision", "Recall", "F1", "Most telling"]
    return _table("classes", headings, rows)


def _clue(clue: Clue, several: bool) -> _Html:
    """Where all clues are tokens of one feature, its name would only be noise."""
    named = several or clue.value in ("higher", "lower", "yes", "no")
    name = [_tag("span", clue.feature), " "] if named else []
    return _tag("li", *name, _tag("bdi", clue.value), " ", _tag("small", clue.detail))
