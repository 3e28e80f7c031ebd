"""Scoring a trained model by the path that `askance predict` takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askance.analysis.session import Session
from askance.errors import InputError
from askance.evaluation.scoring import Scores, Trial
from askance.faces.face import Face
from askance.inputs.recordings import frame_of_sample


@dataclass(frozen=True, eq=False)
class TrainedScorer:
    """Reads the largest face of each photo, or the nearest one of each depth frame."""

    session: Session
    classes: list[str]

    def __call__(self, trials: Sequence[Trial]) -> Scores:
        """The scores of some faces."""
        options = self.session.options
        frames = (frame_of_sample(trial.face.sample, options) for trial in trials)
        scores, reliable = np.full((len(trials), len(self.classes)), np.nan, "f4"), []
        for row, result in zip(scores, self.session.run(frames, 1), strict=True):
            if result.status == "error":
                raise InputError(f"{result.frame.source}: {result.message}")
            face = max(result.faces, key=_prominence, default=None)
            reliable.append(bool(face and not face.doubts))
            if face:
                by_label = dict(zip(options.labels, face.outputs["scores"], strict=True))
                row[:] = [by_label.get(label, 0) for label in self.classes]
                row /= row.sum() or 1  # a model may know more classes than are asked for
        return Scores(scores, np.array(reliable, bool))


def _prominence(face: Face) -> tuple[float, float]:
    return face.box[2] * face.box[3] if face.box else 0, 0 if face.head is None else face.head[2]
