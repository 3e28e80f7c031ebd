"""What an experiment found, as the plain data of `results.json`."""

import platform
import tomllib
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from askance import __version__
from askance.datasets.dataset import Dataset
from askance.evaluation.experiment import Experiment
from askance.evaluation.plan import Plan
from askance.evaluation.predictions import Predictions
from askance.evaluation.protocols import Breakdown
from askance.evaluation.runner import Models
from askance.evaluation.statistics import calibration_error, class_scores, rate, reliability
from askance.models.patch_forest import PatchForest

Results = dict[str, Any]
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pillow", "onnxruntime")
_MAX_GROUPS = 200  # a column with more values names files, not groups of them


def summarise(
    experiment: Experiment,
    plan: Plan,
    table: Predictions,
    models: Models,
    rivals: Mapping[str, Predictions],
) -> Results:
    """All figures of an experiment, and what is needed to repeat it.

    `rivals` are other models' predictions for the same faces.
    """
    protocol, model, scored = experiment.protocol, experiment.model, _Scored(table)
    by_fact = [Breakdown(f"By {name}", "table", (name,)) for name in table.facts]
    breakdowns = [scored.breakdown(wanted) for wanted in (*protocol.breakdowns, *by_fact)]
    others = {name: _Scored(own) for name, own in rivals.items()}
    if others:
        both = {f"trained {model.method}": scored} | others
        cells = [cell for name, own in both.items() for cell in own.by_class(name)]
        beside = {"title": "Beside the shipped model", "kind": "table", "cells": cells}
        breakdowns.insert(0, beside | {"by": ["model", "expression"]})
    trained = bool(plan.fits)
    settings = {k: v for k, v in experiment.settings.items() if k not in table.varied}
    return {
        "protocol": protocol.name,
        "description": protocol.description.format(poses=_poses(table)),
        "quick": experiment.quick,
        "dataset": _describe(experiment.test),
        "trained_on": _describe(experiment.dataset)["name"] if trained else model.trained_on_,
        "model": None if trained else f"{model.name_} {model.version_}",
        "method": model.method,
        "settings": settings,
        "notes": plan.notes,
        "classes": plan.classes,
        "overall": scored.overall(),
        "shipped": next((other.overall() for other in others.values()), None),
        "breakdowns": [breakdown for breakdown in breakdowns if breakdown],
        "published": list(_published(experiment)),
        "patch_weights": _patch_weights(models),
        "folds": list(_folds(plan)),
        "versions": {"askance": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    }


class _Scored:
    """Predictions, with each row marked right or wrong. A missed face is wrong."""

    def __init__(self, table: Predictions) -> None:
        self.table, self.columns = table, table.columns | table.view_groups
        self.truth, self.predicted = (table.columns[n].codes for n in ("expression", "predicted"))
        self.right, self.subjects = self.truth == self.predicted, table.columns["subject"].codes
        self.confidence = table.probabilities.max(axis=1)

    def overall(self) -> Results:
        rows = self.table.rows(self.table.varied)
        right, subjects, counts = self.right[rows], self.subjects[rows], self._confusion(rows)
        return {
            "where": self.table.varied,
            "n": len(rows),
            "n_subjects": len(np.unique(subjects)),
            "n_missed": int(np.isnan(self.confidence[rows]).sum()),
            "accuracy": rate(right, subjects),
            "mean_recall": rate(right, subjects, self.truth[rows]),
            "mean_f1": class_scores(counts)[counts.any(axis=1), 2].mean().item(),
            "calibration_error": calibration_error(right, self.confidence[rows]),
        }

    def breakdown(self, wanted: Breakdown) -> Results | None:
        """A breakdown's figures; None if the data does not vary as it needs."""
        where = {name: value for name, value in self.table.varied.items() if name not in wanted.by}
        rows = self.table.rows({**where, **wanted.where})
        by = [name for name in wanted.by if 1 < self._n_values(name, rows) <= _MAX_GROUPS]
        found = {"title": wanted.title, "kind": wanted.kind}
        if wanted.kind == "confusion" and by:
            views = [
                {"where": where, "counts": self._confusion(group).tolist()}
                for group, where in self._groups(rows, by)
            ]
            return found | {"kind": "confusions", "by": by, "cells": views}
        if wanted.kind in ("confusion", "f1"):
            return None if wanted.by else found | {"counts": self._confusion(rows).tolist()}
        if wanted.kind == "reliability":
            bins = reliability(self.right[rows], self.confidence[rows])
            return found | {"bins": bins} if bins else None
        if wanted.kind == "calibration":  # worth showing even if all rows are on one side
            by = [name for name in wanted.by if name in self.columns]
        axes = {"curves": wanted.by[:1], "map": wanted.by}.get(wanted.kind, ())
        if "view" in wanted.by:
            axes = wanted.by
        if not by or not {*axes} <= {*by}:
            return None
        cells = [*self._cells(rows, by, wanted.kind == "calibration")]
        if wanted.with_mean and len(by) > 1:
            cells += self._cells(rows, by[:1], False)
        return found | {"by": by, "cells": cells}

    def by_class(self, model: str) -> Iterator[Results]:
        rows = self.table.rows(self.table.varied)
        for cell in (*self._cells(rows, ["expression"], False), self._cell(rows, {}, False)):
            yield cell | {"where": {"model": model, **cell["where"]}}

    def _confusion(self, rows: np.ndarray) -> np.ndarray:
        n = len(self.table.classes)
        pairs = self.truth[rows] * (n + 1) + self.predicted[rows]
        return np.bincount(pairs, minlength=n * n + n).reshape(n, n + 1)

    def _n_values(self, name: str, rows: np.ndarray) -> int:
        column = self.columns.get(name)
        return 0 if column is None else len(np.unique(column.codes[rows]))

    def _groups(self, rows: np.ndarray, by: list[str]) -> Iterator[tuple[np.ndarray, Results]]:
        columns = {name: self.columns[name] for name in by}
        sizes = [len(column.values) for column in columns.values()]
        keys = np.ravel_multi_index([column.codes[rows] for column in columns.values()], sizes)
        for key in np.unique(keys):
            group = rows[keys == key]
            yield group, {name: column.at(group[0]) for name, column in columns.items()}

    def _cells(self, rows: np.ndarray, by: list[str], calibration: bool) -> Iterator[Results]:
        return (self._cell(*group, calibration) for group in self._groups(rows, by))

    def _cell(self, rows: np.ndarray, where: Results, calibration: bool) -> Results:
        right = self.right[rows]
        cell = {"where": where, "n": len(rows), "accuracy": rate(right, self.subjects[rows])}
        if calibration:
            cell["calibration_error"] = calibration_error(right, self.confidence[rows])
        return cell


def _poses(table: Predictions) -> str:
    """The poses that were tested, in words."""
    angles = {(view.yaw_deg, view.pitch_deg) for view in table.views.values if view}
    if not angles:
        return "the faces' own poses"
    yaw, pitch = np.abs([*angles]).max(axis=0)
    if not yaw and not pitch:
        return "the frontal pose"
    count = "1 pose" if len(angles) == 1 else f"{len(angles):,} poses"
    return f"{count} up to {yaw:.0f}° of yaw and {pitch:.0f}° of pitch"


def _describe(dataset: Dataset) -> Results:
    return {"name": dataset.name, "database": dataset.database, "n_files": len(dataset)}


def _published(experiment: Experiment) -> Iterator[Results]:
    """The papers' tables for this protocol, if these are the databases that they were made on."""
    tables = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))["table"]
    for table in tables:
        if (
            experiment.protocol.name in table.pop("protocols")
            and experiment.test.database == table["database"]
            and experiment.dataset.database == table.get("trained_on", table["database"])
        ):
            yield table


def _patch_weights(models: Models) -> Results | None:
    """The main variant's weights, averaged over the folds, unless they are all equal."""
    forests = [
        m for (_, variant), m in models.items() if variant == 0 and isinstance(m, PatchForest)
    ]
    if not forests or forests[0].weighting == "equal":
        return None
    weights = np.mean([forest.weights_ for forest in forests], axis=0)
    return {"patches": forests[0].patches_.tolist(), "weights": weights.tolist()}


def _folds(plan: Plan) -> Iterator[Results]:
    for fit in plan.fits:
        if fit.variant == 0:
            yield {
                "fold": fit.fold + 1,
                "train_subjects": sorted({face.subject for face in fit.faces}),
                "test_subjects": [name for name, fold in plan.folds.items() if fold == fit.fold],
            }
