"""The report: one HTML page that needs no other file, and its figures and tables for a paper."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from askance.evaluation import grids, plots
from askance.evaluation.grids import Cell, Grid
from askance.evaluation.mistakes import Mistake
from askance.evaluation.results import Results
from askance.evaluation.table_files import as_csv, as_latex
from askance.io.outputs import replacing, write_set


class Exhibit(NamedTuple):
    """A section of the report. `name` is that of its files."""

    title: str
    grid: Grid | None
    figure: Figure | None = None
    caption: str = ""
    name: str = ""


def write_report(results: Results, path: Path, mistakes: Sequence[Mistake] = ()) -> None:
    """Write the page for the content of a `results.json`, with `figures` and `tables` beside it."""
    exhibits: dict[str, Exhibit] = {}
    for exhibit in _exhibits(results, mistakes):
        name = "-".join(re.findall(r"[a-z0-9]+", exhibit.title.lower()))[:60]
        name = f"{name}-{len(exhibits)}" if name in exhibits else name
        exhibits[name] = exhibit._replace(name=name)
    write_set(path.parent, dict(file for own in exhibits.values() for file in _files(own)))
    templates = Environment(
        loader=PackageLoader("askance.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        results, grids=grids, exhibits=[*exhibits.values()], address=_address
    )
    with replacing(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace")  # a file name may not be Unicode


def _exhibits(results: Results, mistakes: Sequence[Mistake]) -> Iterator[Exhibit]:
    for breakdown in results["breakdowns"]:
        if breakdown["kind"] != "confusions":
            yield _exhibit(breakdown, results["classes"])
            continue
        for cell in breakdown["cells"]:
            yaw = cell["where"]["view"]
            title = "Confusion matrix at " + ("an unknown yaw" if yaw is None else f"{yaw}° of yaw")
            yield _exhibit(cell | {"title": title, "kind": "confusion"}, results["classes"])
    if weights := results["patch_weights"]:
        caption = (
            "The mean weight of the patches over each cell, over all folds. The dots are the eyes."
        )
        yield Exhibit("Patch-weight map", None, plots.patch_weights(weights), caption)
    if mistakes:
        rows = [
            [
                *map(
                    Cell,
                    (str(n), own.path, own.shown, own.predicted, f"{100 * own.confidence:.1f}"),
                )
            ]
            for n, own in enumerate(mistakes, 1)
        ]
        grid = Grid(["number", "file", "shown", "read as", "confidence"], rows)
        yield Exhibit("Worst errors", grid, plots.gallery([*mistakes]), "The most confident first.")


def _exhibit(breakdown: Results, classes: list[str]) -> Exhibit:
    title, kind, grid = (
        breakdown["title"],
        breakdown["kind"],
        grids.breakdown_grid(breakdown, classes),
    )
    if kind == "curves":
        return Exhibit(title, grid, plots.curves(breakdown))
    if kind == "reliability":
        return Exhibit(title, grid, plots.reliability_diagram(breakdown["bins"]))
    return Exhibit(title, grid, plots.heat_map(grid) if kind in ("confusion", "map") else None)


def _files(exhibit: Exhibit) -> Iterator[tuple[str, bytes]]:
    if exhibit.figure:
        for kind in ("pdf", "png"):
            yield f"figures/{exhibit.name}.{kind}", plots.file_content(exhibit.figure, kind)
    if exhibit.grid:
        for kind, text in (("csv", as_csv(exhibit.grid)), ("tex", as_latex(exhibit.grid))):
            yield f"tables/{exhibit.name}.{kind}", text.encode(errors="backslashreplace")


def _address(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{b64encode(plots.file_content(figure, 'svg')).decode()}"
