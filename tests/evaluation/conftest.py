import csv
import json
from itertools import count
from types import SimpleNamespace

import pytest
from toy_scans import SMALL_SETTINGS, write_scans

from askance.evaluation.report import write_report


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Six subjects: the `folder` that holds their manifest, and its `rows`."""
    folder = tmp_path_factory.mktemp("evaluation") / "scans"
    return SimpleNamespace(folder=folder, rows=write_scans(folder, range(6)))


@pytest.fixture
def evaluate(command, tmp_path, monkeypatch):
    """Run `askance evaluate` on one core with a small model, and read what it wrote.

    Plots take longer than these runs, so the `page` is written only on request.
    """
    runs = count()

    def run(protocol, dataset, *options, small="patch-forest", folder=None, page=False):
        folder = folder or tmp_path / f"run-{next(runs)}"
        settings = SMALL_SETTINGS.get(small, ())
        write = write_report if page else lambda results, path, mistakes: path.touch()
        monkeypatch.setattr("askance.evaluation.evaluate.write_report", write)
        done = command("evaluate", protocol, dataset, "-o", folder, "--jobs=1", *settings, *options)
        assert done.status == 0, done.err
        results = json.loads((folder / "results.json").read_text())
        with (folder / "predictions.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        return SimpleNamespace(
            **vars(done),
            folder=folder,
            results=results,
            accuracy=results["overall"]["accuracy"]["value"],
            breakdowns={breakdown["title"]: breakdown for breakdown in results["breakdowns"]},
            rows=rows,
            page=(folder / "report.html").read_text("utf-8"),
        )

    return run
