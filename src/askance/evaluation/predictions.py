"""The table of every prediction, held by column: a full `set2` has millions of rows."""

import csv
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askance.evaluation.plan import Plan
from askance.evaluation.protocols import SET1, Protocol
from askance.evaluation.scoring import Scores
from askance.evaluation.selection import Face
from askance.geometry.pose import HeadPose
from askance.io.outputs import replacing
from askance.io.tables import csv_cell

_BLOCK_DEG = 15
_ROWS_A_WRITE = 50_000
_STEPS = 10_000  # probabilities are written to four decimals


class Column(NamedTuple):
    """Row `i` holds `values[codes[i]]`."""

    values: list[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, items: Sequence[Any], rows: np.ndarray, order: Any = None) -> "Column":
        """The column whose row `i` holds `items[rows[i]]`. Values are sorted, with None last."""
        values = sorted({*items} - {None}, key=order)
        code_of = {value: code for code, value in enumerate([*values, None])}
        codes = np.array([code_of[item] for item in items], np.min_scalar_type(len(values)))
        return cls([*code_of], codes[rows])

    def at(self, row: int) -> Any:
        """The value in a row."""
        return self.values[self.codes[row]]

    def holds(self, value: Any) -> np.ndarray:
        """Which rows hold a value."""
        return np.array([own == value for own in self.values])[self.codes]


@dataclass(frozen=True, eq=False)
class Predictions:
    """`columns` are written; `view_groups` only serve breakdowns.

    `varied` gives the main value of each column that the protocol varies, and `facts` names the
    columns that came with the dataset.
    """

    columns: dict[str, Column]
    view_groups: dict[str, Column]
    varied: dict[str, Any]
    facts: list[str]
    classes: list[str]
    probabilities: np.ndarray
    faces: Column
    views: Column

    def rows(self, where: Mapping[str, Any]) -> np.ndarray:
        """The numbers of the rows whose columns hold these values."""
        kept = np.ones(len(self.probabilities), bool)
        for name, value in where.items():
            kept &= (self.columns | self.view_groups)[name].holds(value)
        return np.flatnonzero(kept)

    def write_csv(self, path: Path) -> None:
        """Write a row for each prediction."""
        cells = [
            (np.array([csv_cell(value) for value in values], object), codes)
            for values, codes in self.columns.values()
        ]
        decimals = np.array([*(f"{step / _STEPS:g}" for step in range(_STEPS + 1)), ""], object)
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(csv_cell, [*self.columns, *(f"p_{name}" for name in self.classes)]))
            for start in range(0, len(self.probabilities), _ROWS_A_WRITE):
                rows = slice(start, start + _ROWS_A_WRITE)
                steps = np.nan_to_num(np.rint(self.probabilities[rows] * _STEPS), nan=-1)
                block = [values[codes[rows]] for values, codes in cells]
                writer.writerows(zip(*block, *decimals[steps.astype(int).T], strict=True))


def tabulate(protocol: Protocol, plan: Plan, scores: Scores) -> Predictions:
    """Say what each row of the scores is."""
    views, (face_rows, view_rows, noise_rows, variant_rows, weighting_rows) = _rows(protocol, plan)
    faces, classes = plan.tested, plan.classes

    def by_face(value: Callable[[Face], Any]) -> Column:
        return Column.of([value(face) for face in faces], face_rows)

    def by_view(value: Callable[[HeadPose], Any]) -> Column:
        return Column.of([view and value(view) for view in views], view_rows)

    levels = [variant.level for variant in plan.variants]
    varied = {
        "trained_on": (["pooled" if n is None else f"level {n}" for n in levels], variant_rows),
        "weighting": (protocol.weightings, weighting_rows),
        "eye_noise": (protocol.eye_noises, noise_rows),
        **{n: ([v.settings[n] for v in plan.variants], variant_rows) for n in protocol.sweep},
    }
    varied = {name: axis for name, axis in varied.items() if len(axis[0]) > 1}
    root = os.path.commonpath([face.sample.path.parent for face in faces])
    missed = np.isnan(scores.probabilities[:, 0])
    truth = np.array([classes.index(face.sample.expression) for face in faces])[face_rows]
    columns = {
        "path": by_face(lambda face: face.sample.path.relative_to(root).as_posix()),
        "mirrored": by_face(lambda face: face.mirrored),
        "subject": by_face(lambda face: face.subject),
        "fold": by_face(lambda face: plan.folds[face.subject] + 1 if plan.fits else None),
        "intensity": by_face(lambda face: face.sample.intensity),
        "yaw_deg": by_view(lambda view: _plain(view.yaw_deg)),
        "pitch_deg": by_view(lambda view: _plain(view.pitch_deg)),
        **{name: _varied_column(*axis) for name, axis in varied.items()},
        "status": Column(["ok", "no_face"], missed.astype(np.uint8)),
        **(
            {"reliable": Column([True, False], 1 - scores.reliable)} if len(scores.reliable) else {}
        ),
        "expression": Column(classes, truth),
        "predicted": Column(
            [*classes, None], np.where(missed, len(classes), scores.probabilities.argmax(axis=1))
        ),
    }
    groups = {name: by_view(value) for name, value in _view_groups(protocol.views).items()}
    facts = {}
    for name in dict.fromkeys(name for face in faces for name in face.sample.columns):
        taken = name in columns or name in groups or name.startswith("p_")
        cells = [face.sample.columns.get(name) or None for face in faces]
        facts[f"dataset_{name}" if taken else name] = Column.of(cells, face_rows, _numbers_in_order)
    main = {name: values[0] for name, (values, _) in varied.items()}
    tested = Column(faces, face_rows), Column(views, view_rows)
    return Predictions(
        columns | facts, groups, main, [*facts], classes, scores.probabilities, *tested
    )


def _rows(protocol: Protocol, plan: Plan) -> tuple[list[HeadPose | None], np.ndarray]:
    """The views that occur, and each row's face, view, eye noise, variant and weighting."""
    views: dict[HeadPose | None, int] = {}
    noises, weightings = range(len(protocol.eye_noises)), range(len(protocol.weightings) or 1)
    blocks = []
    for number, face in enumerate(plan.tested):
        own = [views.setdefault(view, len(views)) for view in face.views]
        axes = np.meshgrid([number], own, noises, plan.variants_of(face), weightings, indexing="ij")
        blocks.append(np.array(axes, np.int32).reshape(len(axes), -1))
    return [*views], np.hstack(blocks)


def _view_groups(views: Sequence[HeadPose]) -> dict[str, Callable[[HeadPose], Any]]:
    def block(angle: float, limit: float) -> int:
        """Blocks are named by their lower edge, and the outermost take the outer edges too."""
        return int(max(min(angle, limit - 1), -limit) // _BLOCK_DEG * _BLOCK_DEG)

    def near(angle: float) -> int:
        return round(angle / _BLOCK_DEG) * _BLOCK_DEG

    corner, corner1 = views[-1], SET1[-1]
    return {
        "poses": lambda view: "turned" if view.yaw_deg or view.pitch_deg else "frontal",
        "in_set1": lambda v: (
            abs(v.yaw_deg) <= corner1.yaw_deg and abs(v.pitch_deg) <= corner1.pitch_deg
        ),
        "yaw_block": lambda view: block(view.yaw_deg, corner.yaw_deg),
        "pitch_block": lambda view: block(view.pitch_deg, corner.pitch_deg),
        "view": lambda view: near(abs(view.yaw_deg)),
        "yaw_near": lambda view: near(view.yaw_deg),
        "pitch_near": lambda view: near(view.pitch_deg),
    }


def _varied_column(items: Sequence[Any], rows: np.ndarray) -> Column:
    return Column.of(items, rows, items.index if isinstance(items[0], str) else None)


def _numbers_in_order(text: str) -> str:
    return text.zfill(20) if text.isdecimal() else text


def _plain(angle: float) -> float:
    return int(angle) if angle == int(angle) else angle
