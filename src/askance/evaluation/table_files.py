"""The report's tables as CSV and as LaTeX."""

import csv
import re
from io import StringIO

from askance.evaluation.grids import Cell, Grid
from askance.io.tables import csv_cell

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # after a line break, LaTeX takes them as options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "–": "--", "°": r"$^\circ$", "\n": " "}
)


def as_csv(grid: Grid) -> str:
    """The table with plain numbers. Each end of an interval has a column of its own."""
    has_interval = [any(cell.interval for cell in own) for own in zip(*grid.rows, strict=True)]
    head: list[str] = []
    for name, spread in zip(grid.head, has_interval, strict=True):
        head += [name, f"{name} low", f"{name} high"] if spread else [name]
    rows = [head]
    for row in grid.rows:
        rows.append([])
        for cell, spread in zip(row, has_interval, strict=True):
            rows[-1] += [cell.text, *cell.interval.partition("–")[::2]] if spread else [cell.text]
    file = StringIO()
    csv.writer(file).writerows(map(_plain, row) for row in rows)
    return file.getvalue()


def as_latex(grid: Grid) -> str:
    """A `tabular` for the booktabs package, with intervals in brackets."""

    def line(cells: list[Cell]) -> str:
        texts = (f"{c.text} ({c.interval})" if c.interval else c.text for c in cells)
        return " & ".join(text.translate(_LATEX) for text in texts) + r" \\"

    n = len(grid.head) - 1
    over = [rf" & \multicolumn{{{n}}}{{c}}{{{grid.over.translate(_LATEX)}}} \\"] * bool(grid.over)
    head = [rf"\begin{{tabular}}{{l{'r' * n}}}", r"\toprule", *over, line([*map(Cell, grid.head)])]
    body = [r"\midrule", *map(line, grid.rows), r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(head + body)


def _plain(text: str) -> str:
    if re.fullmatch(r"−?\d{1,3}(,\d{3})*(\.\d+)?", text):
        return text.replace(",", "").replace("−", "-")
    return csv_cell(text.replace("−", "-"))
