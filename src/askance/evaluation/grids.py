"""Results laid out as the rows and columns of the report's tables."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from askance.evaluation.results import Results
from askance.evaluation.statistics import class_scores

_HEADINGS = {
    "view": "yaw to either side (°)",
    "yaw_deg": "yaw (°)",
    "pitch_deg": "pitch (°)",
    "yaw_near": "yaw (°)",
    "pitch_near": "pitch (°)",
    "yaw_block": "yaw from (°)",
    "pitch_block": "pitch from (°)",
    "eye_noise": "eye noise (eye distances)",
    "patch_size": "patch size",
    "trained_on": "trained on",
}


@dataclass(frozen=True)
class Cell:
    """`value` is the per cent that `text` shows, and `shade` its place in the grid, from 0 to 1."""

    text: str = ""
    interval: str = ""
    value: float | None = None
    shade: float | None = None


@dataclass(frozen=True)
class Grid:
    """`over` says what the columns are. Each row starts with its label."""

    head: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    over: str = ""

    def shaded(self) -> "Grid":
        """The grid with its lowest value lightest, and its highest darkest."""
        values = [cell.value for row in self.rows for cell in row if cell.value is not None]
        low, span = min(values), (max(values) - min(values)) or 1

        def shade(cell: Cell) -> Cell:
            return cell if cell.value is None else replace(cell, shade=(cell.value - low) / span)

        return replace(self, rows=[[shade(cell) for cell in row] for row in self.rows])


def heading(column: str) -> str:
    """A column's name for a reader."""
    return _HEADINGS.get(column, column)


def label(value: Any) -> str:
    """A column's value for a reader."""
    if value is None or isinstance(value, bool):
        return {None: "not given", True: "yes", False: "no"}[value]
    return value if isinstance(value, str) else f"{value:g}".replace("-", "−")


def rate_cell(rate: Results) -> Cell:
    """A share and its interval, in per cent."""
    low, high = (100 * end for end in rate["interval"])
    return replace(_per_cent(100 * rate["value"]), interval=f"{low:.1f}–{high:.1f}")


def breakdown_grid(breakdown: Results, classes: list[str]) -> Grid:
    """The figures of a breakdown of any kind."""
    if breakdown["kind"] == "confusion":
        return _confusion(breakdown["counts"], classes).shaded()
    if breakdown["kind"] == "f1":
        return _class_scores(np.array(breakdown["counts"]), classes)
    if breakdown["kind"] == "reliability":
        rows = [
            [
                _per_cent(100 * own["confidence"]),
                Cell(f"{own['n']:,}"),
                _per_cent(100 * own["accuracy"]),
            ]
            for own in breakdown["bins"]
        ]
        return Grid(["mean confidence", "predictions", "accuracy"], rows)
    by, cells = breakdown["by"], breakdown["cells"]
    if len(by) == 1:
        return _listing(by[0], cells)
    if breakdown["kind"] == "map":
        grid = _crossed(by[1:], by[0], cells)
        return replace(grid, rows=grid.rows[::-1]).shaded()  # a raised head is at the top
    return _crossed(by[:-1], by[-1], cells)


def published_grid(table: Results) -> Grid:
    """A table of `published.toml`, whose floats are per cents."""
    rows = [
        [_per_cent(value) if isinstance(value, float) else Cell(label(value)) for value in row]
        for row in table["rows"]
    ]
    grid = Grid([*map(label, table["head"])], rows)
    return grid.shaded() if table.get("shaded") else grid


def _per_cent(value: float) -> Cell:
    return Cell(f"{value:.1f}", value=value)


def _listing(column: str, cells: list[Results]) -> Grid:
    calibrated, n_all = "calibration_error" in cells[0], sum(cell["n"] for cell in cells)
    more = ["share of all", "calibration error"] if calibrated else []
    grid = Grid([heading(column), "predictions", "accuracy", *more])
    for cell in cells:
        name, n, error = label(cell["where"][column]), cell["n"], cell.get("calibration_error")
        grid.rows.append([Cell(name), Cell(f"{n:,}"), rate_cell(cell["accuracy"])])
        if calibrated:
            grid.rows[-1] += [
                _per_cent(100 * n / n_all),
                Cell("" if error is None else f"{error:.3f}"),
            ]
    return grid


def _crossed(down: list[str], across: str, cells: list[Results]) -> Grid:
    rates = {
        (tuple(cell["where"][name] for name in down), cell["where"].get(across, "all")): cell[
            "accuracy"
        ]
        for cell in cells
    }
    keys, columns = (list(dict.fromkeys(values)) for values in zip(*rates, strict=True))
    if all(isinstance(value, int | float) for value in columns):
        columns.sort()
    if all(isinstance(value, int | float) for key in keys for value in key):
        keys.sort()
    rows = [
        [Cell(", ".join(map(label, key)))]
        + [rate_cell(rates[key, value]) if (key, value) in rates else Cell() for value in columns]
        for key in keys
    ]
    return Grid([", ".join(map(heading, down)), *map(label, columns)], rows, heading(across))


def _class_scores(counts: np.ndarray, classes: list[str]) -> Grid:
    shown = counts.any(axis=1)
    scores = 100 * class_scores(counts)[shown]
    names = [*np.array(classes)[shown].tolist(), "mean"]
    rows = [
        [Cell(name), *map(_per_cent, own.tolist())]
        for name, own in zip(names, [*scores, scores.mean(axis=0)], strict=True)
    ]
    return Grid(["expression", "precision", "recall", "F1"], rows)


def _confusion(counts: list[list[int]], classes: list[str]) -> Grid:
    columns = [*classes, "no face"] if any(row[-1] for row in counts) else classes
    rows = [
        [Cell(name), *(_per_cent(100 * count / sum(row)) for count in row[: len(columns)])]
        for name, row in zip(classes, counts, strict=True)
        if any(row)
    ]
    return Grid(["shown", *columns], rows, "read as")
