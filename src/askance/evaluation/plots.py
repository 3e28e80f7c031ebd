"""The report's figures."""

from collections import defaultdict
from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from askance.evaluation.grids import Grid, heading, label
from askance.evaluation.mistakes import Mistake
from askance.evaluation.results import Results
from askance.features.cylinder import ANGLES, AXIS_DEPTH, HEIGHTS
from askance.io.outputs import DRAWN_MARK
from askance.models.patch_forest import cell_means

# Class names stay text, and the same results give the same page.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "askance", "font.size": 11}
_STYLE["pdf.fonttype"] = 42  # many publishers refuse the default, Type 3
_MOST_BANDS = 3  # more would hide the curves; the table below a plot has every interval
_MOST_TICKS = 9
_MISTAKES_A_ROW = 6
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {"Comment": DRAWN_MARK},
}


@rc_context(_STYLE)
def curves(breakdown: Results) -> Figure:
    """Accuracy along the first column of a breakdown, with a curve for each value of the second."""
    x, *others = breakdown["by"]
    lines = defaultdict(list)
    for cell in breakdown["cells"]:
        where, rate = cell["where"], cell["accuracy"]
        name = label(where[others[0]]) if len(where) > 1 else None
        if where[x] is not None:
            lines[name].append((where[x], rate["value"], *rate["interval"]))
    figure = Figure((5.2, 3.9), layout="constrained")
    axes, drawn = figure.subplots(), []
    for (name, points), marker in zip(lines.items(), cycle("os^vDPX"), strict=False):
        along, share, low, high = (np.array(points) * [1, 100, 100, 100]).T
        style = {"color": "black", "linewidth": 2.2} if name is None else {"marker": marker}
        drawn += axes.plot(along, share, markersize=4, **style)
        if name is None or len(lines) <= _MOST_BANDS:
            axes.fill_between(along, low, high, color=drawn[-1].get_color(), alpha=0.12, lw=0)
    if len(ticks := {point[0] for points in lines.values() for point in points}) <= _MOST_TICKS:
        axes.set_xticks(sorted(ticks))
    axes.set(xlabel=heading(x), ylabel="accuracy (%)")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if others:
        names = [name or "all" for name in lines]
        where = {"loc": "outside upper center", "columnspacing": 1, "frameon": False}
        n_columns = len(names) if len(names) <= 5 else 4
        figure.legend(drawn, names, title=heading(others[0]), fontsize=10, ncols=n_columns, **where)
    return figure


@rc_context(_STYLE)
def patch_weights(weights: Results) -> Figure:
    """Each cell of the cylinder map, coloured by the mean weight of the patches that cover it."""
    means = cell_means(weights["patches"], weights["weights"]) * len(weights["weights"])
    figure = Figure((4.2, 3.9), layout="constrained")
    axes = figure.subplots()
    extent = (*np.degrees(ANGLES[[0, -1]]), *HEIGHTS[[-1, 0]])
    image = axes.imshow(means, extent=extent, aspect="auto")
    eye_deg = np.degrees(np.arctan2(0.5, AXIS_DEPTH))
    axes.plot([-eye_deg, eye_deg], [0, 0], "o", color="white", markeredgecolor="black")
    axes.set(xlabel="angle from the nose (°)", ylabel="height (eye distances)")
    figure.colorbar(image, label="weight (equal weights are 1)")
    return figure


@rc_context(_STYLE)
def heat_map(grid: Grid) -> Figure:
    """A grid of per cents, such as a confusion matrix."""
    values = np.array([[cell.value for cell in row[1:]] for row in grid.rows], float)
    n_rows, n_columns = values.shape
    figure = Figure((1.6 + 0.52 * n_columns, 1.3 + 0.4 * n_rows), layout="constrained")
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = "white" if value > 60 else "black"
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", size=10, c=colour)
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    is_long = max(map(len, grid.head[1:])) > 4
    axes.set_xticks(range(n_columns), grid.head[1:], **slant if is_long else {})
    axes.set_yticks(range(n_rows), [row[0].text for row in grid.rows])
    axes.set(xlabel=grid.over, ylabel=grid.head[0])
    return figure


@rc_context(_STYLE)
def reliability_diagram(bins: list[Results]) -> Figure:
    """Accuracy against confidence, over bars for the share of predictions in each bin."""
    n, confidence, accuracy = (
        np.array([own[name] for own in bins]) for name in ("n", "confidence", "accuracy")
    )
    figure = Figure((4.2, 3.9), layout="constrained")
    axes = figure.subplots()
    axes.bar(100 * confidence, 100 * n / n.sum(), 4, color="0.85", label="share of predictions")
    axes.plot([0, 100], [0, 100], "--", color="0.5", label="perfect calibration")
    axes.plot(100 * confidence, 100 * accuracy, "o-", markersize=4, label="accuracy", clip_on=False)
    axes.set(xlabel="confidence (%)", ylabel="%", xlim=(0, 102), ylim=(0, 102))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=10)
    return figure


@rc_context(_STYLE)
def gallery(mistakes: list[Mistake]) -> Figure:
    """Numbered faces, each with its label and what it was read as."""
    n_rows = -(-len(mistakes) // _MISTAKES_A_ROW)
    figure = Figure((1.5 * _MISTAKES_A_ROW, 1.85 * n_rows), layout="constrained")
    for number, mistake in enumerate(mistakes, 1):
        axes = figure.add_subplot(n_rows, _MISTAKES_A_ROW, number)
        axes.imshow(mistake.picture, cmap="gray", vmin=0, vmax=255)
        told = f"{number}. {mistake.shown},\nread as {mistake.predicted}"
        axes.set_title(told, size=9)
        axes.axis("off")
    return figure


@rc_context(_STYLE)
def file_content(figure: Figure, kind: str) -> bytes:
    """A figure as an svg, pdf or png file. The same figure always gives the same bytes."""
    file = BytesIO()
    figure.savefig(file, format=kind, dpi=300 if kind == "png" else 100, metadata=_METADATA[kind])
    figure.set_layout_engine("none")  # its next file keeps this layout, which is slow to find
    return file.getvalue()
