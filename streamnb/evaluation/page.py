"""The report: one HTML page that loads nothing and runs nothing."""

import html
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path

from streamnb.display import Headline, class_columns, headlines, percent, visible, withheld
from streamnb.evaluation import figures, plots, wording
from streamnb.evaluation.clues import Clue
from streamnb.evaluation.wording import Result, dead_letter_line

Clues = Mapping[str, list[Clue]]
Facts = Iterable[tuple[str, str]]

_MISTAKES = 8
_CLASSES = 1000  # as many as one model has by default; all tenants together may have far more
_HIGHER = "Higher is better."
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Html(str):
    """Markup. Any other string that goes into an element is escaped."""


def _tag(name: str, *children: str, **attributes: str) -> _Html:
    listed = "".join(f' {k.rstrip("_")}="{html.escape(v)}"' for k, v in attributes.items())
    inner = "".join(c if isinstance(c, _Html) else html.escape(visible(c)) for c in children)
    return _Html(f"<{name}{listed}>{inner}</{name}>")


def page(title: str, parts: Sequence[tuple[Result, Clues]], facts: Facts = ()) -> str:
    """There is a part for each label field."""
    content = [element for result, clues in parts for element in _part(result, clues)]
    if parts and parts[0][0].get("dead_letters", {}).get("first"):
        content.append(_tag("main", _dead_letters(parts[0][0])))
    return _document(title, _facts(facts), *content)


def comparison_page(comparisons: Sequence[Result]) -> str:
    first, second = comparisons[0]["configs"]
    content = (element for each in comparisons for element in _compared_part(each))
    return _document(f"{first['config']} against {second['config']}", *content)


def _document(title: str, *content: _Html) -> str:
    meta = _Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    style = _Html(files(__package__).joinpath("page.css").read_text("utf-8"))
    head = _tag("head", meta, _tag("title", title), _tag("style", style))
    body = _tag("body", _tag("h1", title), *content)
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _facts(facts: Facts) -> _Html:
    return _tag("dl", *(_tag("div", _tag("dt", name), _tag("dd", fact)) for name, fact in facts))


def _header(part: Result, result: Result) -> _Html:
    names = ", ".join(Path(file).name for file in result.get("files", ()))
    target = [_tag("h2", part["target"])] if "target" in part else []
    return _tag("header", *target, _tag("p", names and f"{names}: ", wording.summary(result)))


def _part(result: Result, clues: Clues) -> Iterable[_Html]:
    yield _header(result, result)
    yield from (_tag("aside", warning) for warning in wording.warnings(result))
    yield _tag("div", *map(_card, headlines(result)), class_="cards")
    yield _tag("main", *_sections(result, clues))


def _card(line: Headline) -> _Html:
    """A bound's words are set smaller than its figure."""
    bound, _, figure = line.value.rpartition(" ")
    value = _tag("b", *([_tag("i", bound), " "] if bound else []), figure)
    return _tag("div", _tag("span", line.name), value, _tag("small", line.note))


def _compared_part(comparison: Result) -> Iterable[_Html]:
    yield _header(comparison, comparison["configs"][0])
    yield from (_tag("aside", warning) for warning in wording.comparison_warnings(comparison))
    yield _tag("main", *_compared_sections(comparison))


def _ranked_class(result: Result) -> Result | None:
    """The rare class, if its own probability was known for every example."""
    rare: Result | None = result["rare_class"]
    return rare if rare and "curve" in rare else None


def _compared_sections(comparison: Result) -> Iterable[_Html]:
    results = {result["config"]: result for result in comparison["configs"]}
    yield _figures(figures.side_by_side(comparison)._replace(note=wording.conclusion(comparison)))
    yield _figures(figures.changed_classes(comparison))
    rare = {name: own for name, result in results.items() if (own := _ranked_class(result))}
    if len(labels := {each["label"] for each in rare.values()}) == 1:
        plot = plots.tradeoff({name: each["curve"] for name, each in rare.items()}, "recall", [])
        yield _section(f"Precision and recall for {labels.pop()}", _HIGHER, _Html(plot))
    curves = {name: result["coverage_curve"] for name, result in results.items()}
    yield _section("Precision and coverage", _HIGHER, _Html(plots.tradeoff(curves, "coverage", [])))
    curves = {name: result["learning_curve"] for name, result in results.items()}
    yield _section("Learning curve", _HIGHER, _Html(plots.learning_curves(curves)))


def _sections(result: Result, clues: Clues) -> Iterable[_Html]:
    """Where a rare class matters most, its sections come first."""
    rare, overall = _ranked_class(result), _overall_sections(result)
    if "tenants" in result:
        yield _figures(figures.worst_tenants(result["tenants"]), wide=True)
    if rare and result["main_figure"] == "average_precision":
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
    tables = [figures.at_precision(result)]
    if result.get("at_familiarity"):
        tables.append(figures.at_familiarity(result))
    yield _tag("div", *map(_figures, tables), class_="stack")


def _calibration_sections(result: Result) -> Iterable[_Html]:
    note = "Below the line the model is too sure of itself; above it, too modest."
    plot = plots.reliability(result["reliability"], "the best class", "Right")
    yield _section("Reliability", note, _Html(plot))
    if rare := _ranked_class(result):
        plot = plots.reliability(rare["reliability"], rare["label"], "Of that class")
        yield _section(f"Reliability for {rare['label']}", note, _Html(plot))


def _class_sections(result: Result, clues: Clues) -> Iterable[_Html]:
    wide, curve = plots.is_wide(result), _Html(plots.learning_curve(result))
    yield _section("Learning curve", "Accuracy along the input, beside two baselines.", curve)
    note = "The share is that of the label's examples."
    yield _section("Most frequent mistakes", note, _mistakes(result))
    note = "Shaded by the share of each label's examples."
    if len(result["classes"]) > plots.MOST_CLASSES:
        note += f" Only the {plots.MOST_CLASSES} largest classes are shown."
    matrix = _tag("figure", _Html(plots.confusion(result)))
    mistakes = result.get("confident_mistakes")  # a service keeps no events
    yield _section("Confusion matrix", note, matrix, wide or mistakes is None)
    if mistakes is not None:
        note = "Check their labels: the model may be right."
        yield _section("Most confident mistakes", note, _confident_mistakes(result), wide)
    note = (
        "×12 marks a value 12 times as frequent in the class as in the others. "
        "A number shows its typical value in the class and in the others."
    )
    about = ("Classes and their most telling features", note) if clues else ("Classes", "")
    yield _section(*about, _classes(result, clues), wide=True)


def _dead_letters(result: Result) -> _Html:
    lines = (_tag("li", dead_letter_line(letter)) for letter in result["dead_letters"]["first"])
    return _section("Dead letters", wording.dead_letters(result), _tag("ul", *lines), wide=True)


def _section(title: str, note: str, content: _Html, wide: bool = False) -> _Html:
    return _tag("section", _tag("h2", title), _tag("p", note), content, class_="wide" * wide)


def _figures(shown: figures.Figures, wide: bool = False) -> _Html:
    return _section(shown.title, shown.note, _table("figures", shown.headings, shown.rows), wide)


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


def _classes(result: Result, clues: Clues) -> _Html:
    several = len({clue.feature for found in clues.values() for clue in found}) > 1
    headings, columns = class_columns(result)
    rows = [[_breakable(label), *shown] for label, shown in islice(columns.items(), _CLASSES)]
    if not clues:
        return _table("figures", ["Class", *headings], rows)
    for label, row in zip(columns, rows, strict=False):
        row.append(_tag("ul", *(_clue(clue, several) for clue in clues.get(label, ()))))
    return _table("classes", ["Class", *headings, "Most telling"], rows)


def _breakable(label: str) -> _Html:
    return _Html(html.escape(visible(label)).replace("_", "_<wbr>"))


def _clue(clue: Clue, several: bool) -> _Html:
    """Where all clues are tokens of one feature, its name would only be noise."""
    named = several or clue.value in ("higher", "lower", "yes", "no")
    name = [_tag("span", clue.feature), " "] if named else []
    return _tag("li", *name, _tag("bdi", clue.value), " ", _tag("small", clue.detail))
