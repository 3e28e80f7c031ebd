"""A plot of each person's scores over time."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askance.faces.face import Result
from askance.palette import expression_colours, person_colour

_MOST_BINS = 1024  # about a pixel each, and the same memory for a minute as for a day
_FINEST_BIN_S = 1 / 256
_TRACKS_A_PAGE = 6


class _Curve:
    """Sums of time, reliability, scores and 1 in bins of time, which widen as the track grows."""

    def __init__(self) -> None:
        self.bin_s = _FINEST_BIN_S
        self.sums: dict[int, np.ndarray] = {}

    def add(self, values: np.ndarray) -> None:
        index = math.floor(values[0] / values[-1] / self.bin_s)
        self.sums[index] = self.sums.get(index, 0) + values
        if len(self.sums) > _MOST_BINS:
            finer, self.sums, self.bin_s = self.sums, {}, 2 * self.bin_s
            for sums in finer.values():
                self.add(sums)

    def means(self) -> np.ndarray:
        """A row for each bin, and a row of NaN in each gap."""
        sums = np.array([self.sums[index] for index in sorted(self.sums)])
        means = sums[:, :-1] / sums[:, -1:]
        steps = np.diff(means[:, 0])
        gaps = np.flatnonzero(steps > 2.5 * (np.median(steps) if len(steps) else 0))
        return np.insert(means, gaps + 1, np.nan, axis=0)


class Timeline:
    """Collects the results of one recording."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._curves: dict[tuple[bool, int], _Curve] = {}

    def add(self, result: Result) -> None:
        """Take a frame's faces, if it is part of a sequence."""
        for face in result.faces if result.frame.clock_s is not None else ():
            values = [result.frame.clock_s, not face.doubts, *face.outputs["scores"], 1]
            self._curves.setdefault(face.who, _Curve()).add(np.array(values, float))

    def pages(self, title: str) -> Iterator[Figure]:
        """Figures with a panel for each person, and for each track that is nobody's."""
        tracks = sorted(self._curves, key=lambda who: (not who[0], who[1]))
        for first in range(0, len(tracks), _TRACKS_A_PAGE):
            shown = tracks[first : first + _TRACKS_A_PAGE]
            figure = Figure((11, 1.3 + 1.7 * len(shown)), layout="constrained")
            panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
            for panel, (is_person, number) in zip(panels, shown, strict=True):
                panel.set_prop_cycle(color=expression_colours(self._labels))
                _draw(panel, self._curves[is_person, number].means())
                colour = {"facecolor": person_colour(number if is_person else None), "linewidth": 0}
                panel.set_ylabel(
                    f"{'person' if is_person else 'track'} {number}", bbox=colour, labelpad=8
                )
                panel.set_ylim(-0.02, 1.02)
            panels[-1].set_xlabel("seconds (shaded where readings are not reliable)")
            legend = figure.legend(panels[0].lines, self._labels, loc="outside right center")
            for text in *legend.get_texts(), figure.suptitle(title):
                text.set_parse_math(False)
            yield figure


def _draw(panel: Axes, means: np.ndarray) -> None:
    times, reliable, scores = means[:, 0], means[:, 1], means[:, 2:]
    panel.plot(times, scores, marker=".", markersize=2, linewidth=1.2)
    panel.fill_between(times, 0, reliable < 0.5, step="mid", color="0.9", linewidth=0)
