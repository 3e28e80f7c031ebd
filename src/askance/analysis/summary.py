"""The table of `--summary`: a row for each track or, where tracks were joined, for each person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from askance.analysis.reading import Row, score_columns
from askance.faces.face import Face, Result


def summary_columns(labels: Sequence[str]) -> list[str]:
    """The columns of the summary table."""
    return [
        *("source", "track", "model", "frames", "first_frame", "last_frame", "start_s", "end_s"),
        *("reliable_share", "expression", "confidence"),
        *(f"{kind}_{label}" for kind in ("p", "share") for label in labels),
        "person",
    ]


@dataclass
class _Totals:
    face: Face
    first: Result
    last: Result
    scores: np.ndarray
    wins: np.ndarray
    n_reliable: int = 0


class Summary:
    """Running totals of one recording."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        self._name, self._labels = name, labels
        self._totals: dict[object, _Totals] = {}

    def add(self, result: Result) -> None:
        """Count a frame's faces."""
        for face in result.faces:
            scores = face.outputs["scores"]
            # The pages of a file that have no times are not tracked, so each stands alone.
            key = face.who, None if result.frame.sequence else result.frame.number
            if key not in self._totals:
                self._totals[key] = _Totals(face, result, result, 0 * scores, 0 * scores)
            totals = self._totals[key]
            totals.last = result
            totals.scores += scores
            totals.wins[scores.argmax()] += 1
            totals.n_reliable += not face.doubts

    def rows(self) -> Iterator[Row]:
        """Each one's span, mean probabilities, and the share of frames that each class won."""
        for totals in self._totals.values():
            n_frames, first, last = int(totals.wins.sum()), totals.first.frame, totals.last.frame
            shares = zip(self._labels, (totals.wins / n_frames).tolist(), strict=True)
            yield {
                "source": self._name,
                "track": totals.face.track,
                "model": totals.first.model,
                "frames": n_frames,
                "first_frame": first.number,
                "last_frame": last.number,
                "start_s": first.time_s,
                "end_s": last.time_s,
                "reliable_share": totals.n_reliable / n_frames,
                **score_columns(self._labels, totals.scores),
                **{f"share_{label}": share for label, share in shares},
                "person": totals.face.person,
            }
