"""A row for each person, or for each person and event. Frames that are not reliable are missing."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from askance.io.sources import ROUNDING_S
from askance.labels import canonical_label
from askance.study.events import Event
from askance.study.people import ByPerson

_POSE = ("yaw_deg", "pitch_deg", "roll_deg", "nod_deg")


def by_person(people: ByPerson, episodes: pd.DataFrame) -> pd.DataFrame:
    """What each person showed while they were in view."""
    first, last = people.starts[:-1], people.starts[1:]
    times, tracks = people.column("time_s"), people.column("track")
    is_new = np.r_[True, (np.diff(tracks) != 0) | (np.diff(people.numbers) != 0)][: len(tracks)]
    own: list[dict[str, None]] = [{} for _ in first]
    for number, track in zip(people.numbers[is_new], tracks[is_new], strict=True):
        own[number][str(track)] = None
    spans = people.names.assign(
        tracks=list(map(" ".join, own)), start_s=times[first], end_s=times[last - 1]
    )
    return _with_means(spans, people, np.arange(len(first)), first, last, episodes)


def by_event(
    people: ByPerson, episodes: pd.DataFrame, events: Mapping[str, Sequence[Event]]
) -> pd.DataFrame:
    """What each person showed from each event's onset to just before its offset."""
    times, rows = people.column("time_s").astype(float), []
    for number, (source, person) in enumerate(people.names.itertuples(index=False)):
        start, stop = people.starts[number : number + 2]
        for event in events[source]:
            ends = np.searchsorted(
                times[start:stop], np.subtract((event.onset_s, event.offset_s), ROUNDING_S)
            )
            rows.append(
                (source, person, event.name, event.onset_s, event.offset_s, number, *start + ends)
            )
    names = ["source", "person", "event", "onset_s", "offset_s", "number", "first", "last"]
    spans = pd.DataFrame(rows, columns=names)
    numbers, first, last = (spans.pop(name).to_numpy(int) for name in names[-3:])
    return _with_means(spans, people, numbers, first, last, episodes)


def _with_means(
    spans: pd.DataFrame,
    people: ByPerson,
    numbers: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    episodes: pd.DataFrame,
) -> pd.DataFrame:
    """The spans with the statistics of the rows from `first` to before `last`."""
    readings, reliable = people.readings, people.column("reliable")

    def total(values: np.ndarray) -> np.ndarray:
        sums = np.r_[0, values.cumsum(dtype=float)]
        return sums[last] - sums[first]

    n_reliable, n_frames = total(reliable), last - first

    def mean(values: np.ndarray) -> np.ndarray:
        is_known = reliable & (values == values)
        counts = n_reliable if is_known.sum() == reliable.sum() else total(is_known)
        return total(np.where(is_known, values, 0)) / np.where(counts, counts, np.nan)

    scores = np.array([people.column(f"p_{label}") for label in readings.labels])
    means, winners = np.array(list(map(mean, scores))), scores.argmax(axis=0)
    share = n_reliable / np.where(n_frames, n_frames, np.nan)
    columns = {"frames": n_frames, "reliable_share": share, "missing_share": 1 - share}
    names = np.array([*readings.labels, None])
    columns["expression"] = names[np.where(n_reliable, means.argmax(axis=0), -1)]
    columns |= {f"p_{label}": own for label, own in zip(readings.labels, means, strict=True)}
    columns |= {f"share_{label}": mean(winners == k) for k, label in enumerate(readings.labels)}
    columns |= _episode_counts(people, first, last, episodes)
    measured = [*readings.units, *(name for name in _POSE if name in readings.faces)]
    columns |= {name: mean(people.column(name)) for name in measured}
    for name in (name for name in readings.extra if name not in columns and name not in spans):
        cells = readings.faces[name].cat
        codes = cells.codes.to_numpy()[people.order]
        lowest, highest = (f.reduceat(codes, people.starts[:-1]) for f in (np.minimum, np.maximum))
        columns[name] = np.where(lowest == highest, cells.categories[lowest], "")[numbers]
    return pd.concat([spans, pd.DataFrame(columns)], axis=1)


def _episode_counts(
    people: ByPerson, first: np.ndarray, last: np.ndarray, episodes: pd.DataFrame
) -> dict[str, np.ndarray]:
    """How many episodes of each expression begin within each span."""
    times, rows = people.column("time_s").astype(float), np.zeros(len(episodes), int)
    for number, places in episodes.reset_index().groupby("number").indices.items():
        start, stop = people.starts[number : number + 2]
        onsets = episodes["onset_s"].to_numpy()[places] - ROUNDING_S
        rows[places] = start + np.searchsorted(times[start:stop], onsets).clip(max=stop - start - 1)
    return {
        f"episodes_{label}": np.diff(
            np.searchsorted(rows[episodes["expression"] == label], [first, last]), axis=0
        )[0]
        for label in people.readings.labels
        if canonical_label(label) != "neutral"
    }
