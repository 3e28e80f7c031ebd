"""Episodes: stretches of time in which a person shows one expression."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from askance.errors import UsageError
from askance.io.sources import ROUNDING_S
from askance.labels import canonical_label
from askance.study.people import ByPerson

COLUMNS = ("source", "person", "expression", "onset_s", "offset_s", "duration_s", "peak_s", "peak")


@dataclass(frozen=True)
class EpisodeRule:
    """An episode lasts while a probability is at least `offset`, and must reach `onset`.

    It lasts `min_duration` seconds or more, and goes on across a gap of up to `max_gap` seconds.
    """

    onset: float = 0.5
    offset: float = 0.3
    min_duration: float = 0.3
    max_gap: float = 0.25

    def __post_init__(self) -> None:
        if not 0 < self.offset <= self.onset <= 1:
            raise UsageError(
                f"the thresholds need 0 < offset <= onset <= 1; got {self.offset} and {self.onset}"
            )
        if not (0 <= self.min_duration < math.inf and 0 <= self.max_gap < math.inf):
            raise UsageError("the least duration and the longest gap must be 0 or more seconds")


def find_episodes(people: ByPerson, rule: EpisodeRule) -> pd.DataFrame:
    """`COLUMNS` and each one's `number` among the people. No two of a person overlap.

    Only reliable frames count. An episode ends one frame's time after its last frame.
    """
    numbers, times = people.numbers, people.column("time_s").astype(float)
    steps = pd.Series(np.diff(times, prepend=np.nan)).where(np.diff(numbers, prepend=-1) == 0)
    step_s = steps.groupby(numbers).median().fillna(0).to_numpy()
    is_usable, found = people.column("reliable") & np.isfinite(times), []
    for label in people.readings.labels:
        chances = people.column(f"p_{label}")
        rows = np.flatnonzero(
            is_usable & (chances >= rule.offset) & (canonical_label(label) != "neutral")
        )
        who, when = numbers[rows], times[rows]
        longest_s = np.maximum(rule.max_gap + step_s[who], 1.5 * step_s[who]) + ROUNDING_S
        is_first = (np.diff(who, prepend=-1) != 0) | (np.diff(when, prepend=-np.inf) > longest_s)
        runs = pd.DataFrame({"number": who, "time_s": when, "peak": chances[rows]}).groupby(
            is_first.cumsum()
        )
        peaks = runs["peak"].idxmax().to_numpy(int)
        found.append(
            pd.DataFrame(
                {
                    "number": who[is_first],
                    "expression": label,
                    "onset_s": when[is_first],
                    "offset_s": runs["time_s"].last().to_numpy() + step_s[who[is_first]],
                    "peak_s": when[peaks],
                    "peak": chances[rows][peaks],
                }
            )
        )
    episodes = _long_enough(pd.concat(found).query("peak >= @rule.onset"), rule)
    episodes = episodes.sort_values(["number", "onset_s"], kind="stable", ignore_index=True)
    # Where one expression gives way to another, the later begins when the earlier has ended.
    ended_s = episodes.groupby("number")["offset_s"].cummax().groupby(episodes["number"]).shift()
    episodes = _long_enough(episodes.assign(onset_s=np.fmax(episodes["onset_s"], ended_s)), rule)
    episodes["peak_s"] = np.maximum(episodes["peak_s"], episodes["onset_s"])
    return episodes.join(people.names, on="number")[[*COLUMNS, "number"]]


def _long_enough(episodes: pd.DataFrame, rule: EpisodeRule) -> pd.DataFrame:
    durations = episodes["offset_s"] - episodes["onset_s"]
    return episodes.assign(duration_s=durations)[
        durations >= max(rule.min_duration - ROUNDING_S, ROUNDING_S)
    ]
