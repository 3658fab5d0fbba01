"""The report: one HTML page that loads nothing and runs nothing."""

import html
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from streamnb.display import class_columns, headlines, percent, visible, withheld
from streamnb.evaluation import figures, plots, wording
from streamnb.evaluation.clues import Clue
from streamnb.evaluation.wording import Result, dead_letter_line

_MISTAKES = 8
_HIGHER = "Higher is better."
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Html(str):
    """Markup. Any other string that goes into an element is escaped."""


def _tag(name: str, *children: str, **attributes: str) -> _Html:
    listed = "".join(f' {k.rstrip("_")}="{html.escape(v)}"' for k, v in attributes.items())
    inner = "".join(c if isinstance(c, _Html) else html.escape(visible(c)) for c in children)
    return _Html(f"<{name}{listed}>{inner}</{name}>")


def page(result: Result, clues: dict[str, list[Clue]]) -> str:
    cards = [
        _tag("div", _tag("span", line.name), _tag("b", line.value), _tag("small", line.note))
        for line in headlines(result)
    ]
    return _document(
        f"Evaluation of {result['name']}",
        result,
        *(_tag("aside", warning) for warning in wording.warnings(result)),
        _tag("div", *cards, class_="cards"),
        _tag("main", *_sections(result, clues)),
    )


def comparison_page(comparison: Result) -> str:
    first, second = comparison["configs"]
    return _document(
        f"{first['config']} against {second['config']}",
        first,
        *(_tag("aside", warning) for warning in wording.comparison_warnings(comparison)),
        _tag("main", *_compared_sections(comparison)),
    )


def _document(title: str, result: Result, *content: _Html) -> str:
    meta = _Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    style = _Html(files(__package__).joinpath("page.css").read_text("utf-8"))
    about = f"{', '.join(Path(file).name for file in result['files'])}: {wording.summary(result)}"
    head = _tag("head", meta, _tag("title", title), _tag("style", style))
    body = _tag("body", _tag("header", _tag("h1", title), _tag("p", about)), *content)
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _compared_sections(comparison: Result) -> Iterable[_Html]:
    results = {result["config"]: result for result in comparison["configs"]}
    yield _figures(figures.side_by_side(comparison)._replace(note=wording.verdict(comparison)))
    yield _figures(figures.changed_classes(comparison))
    rare = {name: result["rare_class"] for name, result in results.items() if result["rare_class"]}
    if len(labels := {each["label"] for each in rare.values()}) == 1:
        plot = plots.tradeoff({name: each["curve"] for name, each in rare.items()}, "recall", [])
        yield _section(f"Precision and recall for {labels.pop()}", _HIGHER, _Html(plot))
    curves = {name: result["coverage_curve"] for name, result in results.items()}
    yield _section("Precision and coverage", _HIGHER, _Html(plots.tradeoff(curves, "coverage", [])))
    curves = {name: result["learning_curve"] for name, result in results.items()}
    yield _section("Learning curve", _HIGHER, _Html(plots.learning_curves(curves)))


def _sections(result: Result, clues: dict[str, list[Clue]]) -> Iterable[_Html]:
    """Where a rare class matters most, its sections come first."""
    rare, overall = result["rare_class"], _overall_sections(result)
    if result["main_figure"] == "average_precision":
        yield from (*_rare_sections(rare), *overall)
    else:
        yield from (*overall, *(_rare_sections(rare) if rare else ()))
    yield from _calibration_sections(result)
    yield from _class_sections(result, clues)


def _rare_sections(rare: Result) -> Iterable[_Html]:
    label = rare["label"]
    curve = plots.tradeoff(
        {"Model (dots: thresholds)": rare["curve"]}, "recall", rare["thresholds"]
    )
    note = "A lower threshold finds more, with more false alarms."
    yield _section(f"Precision and recall for {label}", note, _Html(curve))
    yield _figures(figures.at_recall(rare))


def _overall_sections(result: Result) -> Iterable[_Html]:
    marks = [row for row in reversed(result["at_precision"]) if row["coverage"]]
    curve = plots.tradeoff(
        {"Model (dots: thresholds)": result["coverage_curve"]}, "coverage", marks
    )
    note = "A lower threshold answers more, with more mistakes."
    yield _section("Precision and coverage", note, _Html(curve))
    yield _figures(figures.at_precision(result))


def _calibration_sections(result: Result) -> Iterable[_Html]:
    note = "Below the line the model is too sure of itself; above it, too modest."
    plot = plots.reliability(result["reliability"], "the best class", "Right")
    yield _section("Reliability", note, _Html(plot))
    if rare := result["rare_class"]:
        plot = plots.reliability(rare["reliability"], rare["label"], "Of that class")
        yield _section(f"Reliability for {rare['label']}", note, _Html(plot))


def _class_sections(result: Result, clues: dict[str, list[Clue]]) -> Iterable[_Html]:
    wide, curve = plots.is_wide(result), _Html(plots.learning_curve(result))
    yield _section("Learning curve", "Accuracy along the input, beside two baselines.", curve)
    note = "The share is that of the label's examples."
    yield _section("Most frequent mistakes", note, _mistakes(result))
    note = "Shaded by the share of each label's examples."
    if len(result["classes"]) > plots.MOST_CLASSES:
        note += f" Only the {plots.MOST_CLASSES} largest classes are shown."
    matrix = _tag("figure", _Html(plots.confusion(result)))
    yield _section("Confusion matrix", note, matrix, wide)
    note = "Check their labels: the model may be right."
    yield _section("Most confident mistakes", note, _confident_mistakes(result), wide)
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


def _figures(shown: figures.Figures) -> _Html:
    return _section(shown.title, shown.note, _table("figures", shown.headings, shown.rows))


def _table(kind: str, headings: list[str], rows: Iterable[Iterable[str]]) -> _Html:
    head = _tag("tr", *(_tag("th", heading) for heading in headings))
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("table", _tag("thead", head), _tag("tbody", *body), class_=kind)


def _mistakes(result: Result) -> _Html:
    wrong = [cell for cell in result["confusion"] if cell["label"] != cell["prediction"]]
    if withheld(result):  # abstaining is no mistake
        wrong = [cell for cell in wrong if cell["prediction"] is not None]
    rows = [
        (
            _breakable(cell["label"]),
            _breakable(cell["prediction"]) if cell["prediction"] else _tag("i", "no prediction"),
            f"{cell['examples']:,}",
            percent(cell["examples"] / result["classes"][cell["label"]]["examples"]),
        )
        for cell in wrong[:_MISTAKES]
    ]
    headings = ["Label", "Prediction", "Examples", "Share"]
    return _table("mistakes", headings, rows) if rows else _tag("i", "None.")


def _confident_mistakes(result: Result) -> _Html:
    items = []
    for mistake in result["confident_mistakes"]:
        said = _tag("b", mistake["prediction"]), f" at {percent(mistake['probability'])}, labelled "
        place = _tag("small", wording.place(mistake, result["files"]))
        values = (
            _tag("div", _tag("span", name), " ", _tag("bdi", value))
            for name, value in mistake["features"].items()
        )
        items.append(_tag("li", _tag("p", *said, _tag("b", mistake["label"]), " ", place), *values))
    return _tag("ol", *items) if items else _tag("i", "None.")


def _classes(result: Result, clues: dict[str, list[Clue]]) -> _Html:
    several = len({clue.feature for found in clues.values() for clue in found}) > 1
    headings, columns = class_columns(result)
    rows = [
        (
            _breakable(label),
            *shown,
            _tag("ul", *(_clue(clue, several) for clue in clues.get(label, ()))),
        )
        for label, shown in columns.items()
    ]
    return _table("classes", ["Class", *headings, "Most telling"], rows)


def _breakable(label: str) -> _Html:
    return _Html(html.escape(visible(label)).replace("_", "_<wbr>"))


def _clue(clue: Clue, several: bool) -> _Html:
    """Where all clues are tokens of one feature, its name would only be noise."""
    named = several or clue.value in ("higher", "lower", "yes", "no")
    name = [_tag("span", clue.feature), " "] if named else []
    return _tag("li", *name, _tag("bdi", clue.value), " ", _tag("small", clue.detail))
