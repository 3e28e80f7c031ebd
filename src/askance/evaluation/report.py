"""The report: one HTML page that needs no other file."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from askance.evaluation import grids, plots
from askance.evaluation.results import Results
from askance.io.outputs import replacing


def write_report(results: Results, path: Path) -> None:
    """Write the page for the content of a `results.json`."""
    templates = Environment(
        loader=PackageLoader("askance.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(results, grids=grids, plots=plots)
    with replacing(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace")  # a file name may not be Unicode
