"""The report's figures as inline SVG. Text stays text, so the browser's fonts draw any script."""

import io
import unicodedata
import warnings
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from streamnb.display import visible
from streamnb.evaluation.figures import threshold
from streamnb.evaluation.wording import Result

MOST_CLASSES = 80
_FEW_CLASSES = 12  # with more, a cell has no room for its count
_LABEL_SIZE = 0.15, 0.07  # of a threshold beside its dot, as shares of the axes
_BLUE, _PALE, _AMBER, _GREY, _INK = "#2456b3", "#a9c1ec", "#c2710c", "#667085", "#1d2433"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "streamnb",
    "text.parse_math": False,
    "font.size": 9,
    "axes.edgecolor": "#d0d5dd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "grid.color": "#eef0f4",
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], _GREY),
}


P = ParamSpec("P")


def _svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            draw(*arguments, **options).savefig(text, format="svg", metadata=metadata)
        return "<svg" + text.getvalue().partition("<svg")[2]

    return drawn


def _chart(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 3.3), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid()
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 1):g}%")
    return figure, axes


@_svg
def learning_curve(result: Result) -> Figure:
    figure, axes = _chart("Labels read", "Accuracy")
    x, recent, overall = np.array([list(p.values()) for p in result["learning_curve"]]).T
    axes.plot(x, recent, color=_PALE, linewidth=1.2, label="Recent")
    axes.plot(x, overall, "o-", color=_BLUE, linewidth=2, markevery=[-1], ms=4, label="So far")
    for name, key, colour in (
        ("Majority class", "majority_baseline", _GREY),
        ("Previous label", "previous_label_baseline", _AMBER),
    ):
        axes.axhline(result[key], color=colour, linewidth=1, linestyle="--", label=name)
    low, high = axes.get_ylim()
    axes.set(xlim=(0, 1.02 * x[-1]), ylim=(max(low - 0.02, -0.01), min(high + 0.02, 1.01)))
    _count_labels(axes)
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2)
    return figure


@_svg
def reliability(rows: list[Result], subject: str, outcome: str) -> Figure:
    figure, axes = _chart(f"Probability given to {_shortened(subject, 30)}", outcome)
    bins = [list(row.values()) for row in rows]
    n, confidence, accuracy = np.array(bins).reshape(-1, 3).T
    low = np.floor(10 * min([0.5, *confidence, *accuracy])) / 10
    axes.plot([low, 1], [low, 1], "--", color=_GREY, linewidth=1, label="Perfectly calibrated")
    axes.plot(confidence, accuracy, color=_PALE, linewidth=1.2)
    areas = 18 + 260 * n / n.max(initial=1)
    axes.scatter(confidence, accuracy, areas, _BLUE, edgecolors="white", zorder=3, clip_on=False)
    axes.plot([], [], "o", color=_BLUE, label="Model (area: examples)")
    axes.set(xlim=(low - 0.01, 1.02), ylim=(low - 0.02, 1.03))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@_svg
def tradeoff(curves: dict[str, list[Result]], x: str, marks: list[Result]) -> Figure:
    """Precision against coverage or recall, as the threshold falls. `marks` show their own."""
    figure, axes = _chart(x.capitalize(), "Precision")
    _draw_lines(figure, axes, curves, x, "precision")
    axes.margins(y=0.08)
    axes.set(xlim=(0, 1.02), ylim=(axes.get_ylim()[0], min(axes.get_ylim()[1], 1.05)))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    labelled = np.array([0.0, -1.0])
    for mark in marks:
        point = mark[x], mark["precision"]
        axes.plot(*point, "o", color=_BLUE, markeredgecolor="white", clip_on=False)
        place = axes.transLimits.transform(point)
        if place[0] > _LABEL_SIZE[0] and (abs(place - labelled) > _LABEL_SIZE).any():
            labelled, text = place, threshold(mark["threshold"])
            axes.annotate(text, point, (-4, -4), textcoords="offset points", ha="right", va="top")
    return figure


@_svg
def learning_curves(curves: dict[str, list[Result]]) -> Figure:
    figure, axes = _chart("Labels read", "Accuracy so far")
    _draw_lines(figure, axes, curves, "labels", "overall")
    _count_labels(axes)
    return figure


def _draw_lines(
    figure: Figure, axes: Axes, curves: dict[str, list[Result]], x: str, y: str
) -> None:
    for points, colour in zip(curves.values(), (_BLUE, _AMBER), strict=False):
        axes.plot([point[x] for point in points], [point[y] for point in points], color=colour)
    names = [_shortened(name, 36) for name in curves]
    figure.legend(axes.lines, names, loc="outside upper center", ncols=2)


def _count_labels(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")


@_svg
def confusion(result: Result) -> Figure:
    """Each row is shaded by its own shares, so that a rare class shows as well as a common one."""
    classes = result["classes"]
    largest = sorted(classes, key=lambda label: -classes[label]["examples"])[:MOST_CLASSES]
    labels = sorted(largest, key=str.casefold)
    places = {label: place for place, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels)), np.int64)
    for cell in result["confusion"]:
        if cell["label"] in places and cell["prediction"] in places:
            counts[places[cell["label"]], places[cell["prediction"]]] = cell["examples"]
    shares = counts / np.array([[max(classes[label]["examples"], 1)] for label in labels])
    figure, axes = _grid([_shortened(x, 34 if is_wide(result) else 22) for x in labels])
    colours = LinearSegmentedColormap.from_list("", ["#f7f9fc", _PALE, _BLUE])
    axes.imshow(shares, colours, PowerNorm(0.5, 0, 1), interpolation="none")
    size = min(11, 300 / len(labels) / len(f"{counts.max():,}"))
    for row, column in np.argwhere(counts).tolist() if len(labels) <= _FEW_CLASSES else ():
        colour, text = "white" if shares[row, column] > 0.5 else _INK, f"{counts[row, column]:,}"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    return figure


def is_wide(result: Result) -> bool:
    """Whether the confusion matrix needs the page's whole width."""
    return len(result["classes"]) > _FEW_CLASSES


def _grid(labels: list[str]) -> tuple[Figure, Axes]:
    """Margins come from the labels' lengths, since matplotlib may lack the fonts to measure."""
    n = len(labels)
    side = min(2.0 + 0.2 * n, 3.4) if n <= _FEW_CLASSES else min(0.3 * n, 8.6)
    size = min(9.0, side / n * 72 * 0.85)
    reach = max(map(_width, labels)) * size / 72 * 0.58
    upright = reach > 0.9 * side / n
    left, bottom = reach + 0.45, reach + 0.45 if upright else 0.55
    width, height = left + side + 0.1, bottom + side + 0.05
    figure = Figure((width, height))
    axes = figure.add_axes((left / width, bottom / height, side / width, side / height))
    # Anchored text is placed by the browser, which knows its true width.
    turn = {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axes.set_xticks(range(n), labels, minor=False, **(turn if upright else {}))
    axes.set_yticks(range(n), labels)
    axes.tick_params(length=0, labelsize=size, labelcolor=_INK, pad=5)
    axes.spines[:].set_visible(False)
    middle = {"color": _GREY, "ha": "center", "va": "center"}
    figure.text((left + side / 2) / width, 0.1 / height, "Prediction", middle)
    figure.text(0.1 / width, (bottom + side / 2) / height, "Label", middle, rotation=90)
    return figure, axes


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _shortened(label: str, longest: int) -> str:
    text = shown = visible(label)
    while _width(shown) > longest:
        text = text[: min(len(text) - 1, longest)]
        shown = text + "…"
    return shown
