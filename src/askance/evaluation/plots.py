"""The report's pictures, as SVG addresses that hold their own data."""

from base64 import b64encode
from collections import defaultdict
from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from askance.evaluation.grids import heading, label
from askance.evaluation.results import Results
from askance.features.cylinder import ANGLES, AXIS_DEPTH, HEIGHTS
from askance.models.patch_forest import cell_means

# Class names stay text, and the same results give the same page.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "askance", "font.size": 11}
_MOST_BANDS = 3  # more would hide the curves; the table below a plot has every interval
_MOST_TICKS = 9


@rc_context(_STYLE)
def curves(breakdown: Results) -> str:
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
    return _address(figure)


@rc_context(_STYLE)
def patch_weights(weights: Results) -> str:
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
    return _address(figure)


def _address(figure: Figure) -> str:
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
