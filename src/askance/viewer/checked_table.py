"""A table as the page shows it: its recordings, their corrected tracks, and its gallery."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askance.analysis.record import read_record, source_path
from askance.errors import InputError, UsageError
from askance.inputs.frame import Frame, Stream
from askance.io.files import is_recording
from askance.labels import ACTION_UNITS, UNIT_NAMES
from askance.options import Options
from askance.palette import PERSON_COLOURS, expression_colours
from askance.study.corrections import Edit, corrected, read_corrections, write_corrections
from askance.study.episodes import EpisodeRule, find_episodes
from askance.study.events import read_events
from askance.study.people import ByPerson
from askance.study.readings import read_readings
from askance.viewer import media

_BOX, _HEAD = ["box_x", "box_y", "box_w", "box_h"], ["head_x", "head_y", "head_z"]
_POSE = ["yaw_deg", "pitch_deg", "roll_deg"]
_DEPTH_OPTIONS = ("intrinsics", "depth_scale", "sequence")


class CheckedTable:
    """Recordings are numbered, and so are the gallery's faces: no request ever names a file."""

    def __init__(self, path: Path, events: Path | None) -> None:
        self._path, self._record, self._lock = path, read_record(path), threading.Lock()
        self._readings = read_readings(path)
        faces = self._readings.faces
        for name in {*_BOX, *_HEAD, *_POSE} - {*faces}:
            faces[name] = np.nan
        self._edits = read_corrections(path, self._readings)
        self._corrected = corrected(self._readings, self._edits)
        is_timed = faces["time_s"].notna()
        self.recordings: list[str] = faces["recording"][is_timed].unique().tolist()
        self._stills = faces[~is_timed]
        self._events = read_events(events, self.recordings) if events else {}
        self._options = self._options_of_run()

    def overview(self) -> dict[str, Any]:
        """What the page needs first."""
        labels, names = self._readings.labels, dict(zip(ACTION_UNITS, UNIT_NAMES, strict=True))
        return {
            "name": self._path.name,
            "labels": labels,
            "units": {unit: names[unit] for unit in self._readings.units},
            "colours": {"people": PERSON_COLOURS, "labels": expression_colours(labels)},
            "recordings": self.recordings,
            "n_stills": len(self._stills),
            "n_edits": len(self._edits),
        }

    def tracks(self, number: int) -> dict[str, Any]:
        """A recording's tracks, episodes and events, with the corrections made."""
        name, faces = self.recordings[number], self._corrected.faces
        own = faces[faces["recording"] == name]
        spans = own.groupby("track").agg(
            first_track=("first_track", "first"),
            person=("person", "first"),
            first_frame=("frame", "min"),
            last_frame=("frame", "max"),
        )
        spans["colour_number"] = self._colour_numbers(name, spans)
        episodes = (
            find_episodes(ByPerson.of(replace(self._corrected, faces=own)), EpisodeRule())
            if len(own)
            else pd.DataFrame()
        )
        return {
            "tracks": spans.reset_index().astype({"person": str}).to_dict("records"),
            "episodes": episodes.to_dict("records"),
            "events": list(map(asdict, self._events.get(name, ()))),
        }

    def rows(self, number: int) -> bytes:
        """A recording's columns as the table has them, one after another, the widest first.

        Time, frame, track, box and pose; then `reliable`, scores and units in a byte each.
        """
        own = self._rows_of(number)
        boxes = own[_BOX].to_numpy(float)
        if np.isnan(boxes).any():
            with suppress(InputError), closing(self._frames(number, 0, None)) as frames:
                if (frame := next(frames, None)) and frame.depth:
                    boxes = np.where(
                        np.isnan(boxes),
                        media.outlines_in_depth(own[_HEAD].to_numpy(float), frame),
                        boxes,
                    )
        shares = own[[*(f"p_{label}" for label in self._readings.labels), *self._readings.units]]
        columns = [
            own["time_s"].to_numpy("<f8"),
            own[["frame", "track"]].to_numpy("<i4").T,
            np.nan_to_num(np.hstack([boxes, own[_POSE].to_numpy(float)]))
            .T.round()
            .clip(-32767, 32767)
            .astype("<i2"),
            own["reliable"].to_numpy("u1"),
            (255 * np.nan_to_num(shares.to_numpy("f4")).clip(0, 1).T + 0.5).astype("u1"),
        ]
        return np.int64(len(own)).tobytes() + b"".join(column.tobytes() for column in columns)

    def playback(self, number: int) -> dict[str, Any]:
        """How a recording is played, and the size of the pictures that its boxes are in."""
        path = self.file_of(number)
        with closing(self._frames(number, 0, None)) as frames:
            height, width = media.picture_of(next(frames)).shape[:2]
        facts = {"is_native": bool(media.played_as(path)), "duration_s": media.duration_s(path)}
        return facts | {"width": width, "height": height, "clip_s": media.CLIP_S}

    def file_of(self, number: int) -> Path:
        """A recording's file or folder."""
        return self._existing(self.recordings[number])

    def clip(self, number: int, index: int) -> bytes:
        """One of the short clips that stand in for a recording that the browser cannot play."""
        start_s, path = index * media.CLIP_S, self.file_of(number)
        frames = self._frames(number, start_s, start_s + media.CLIP_S)
        return media.clip(frames, start_s, path if path.is_file() else None)

    def gallery(self) -> list[dict[str, Any]]:
        """The faces that have no times, but for those that were dropped."""
        scores = self._stills[[f"p_{label}" for label in self._readings.labels]].to_numpy()
        shown = self._stills[["source", "track", "reliable", "yaw_deg"]].assign(
            number=range(len(scores)),
            label=scores.argmax(axis=1),
            confidence=scores.max(axis=1),
            message=self._stills.get("message", ""),
        )
        kept = shown[shown.index.isin(self._corrected.faces.index)].astype(object)
        return kept.where(kept.notna(), None).to_dict("records")

    def picture(self, number: int) -> bytes:
        """The picture of one of the gallery's faces."""
        row = self._stills.iloc[number]
        frames = media.frames_of(self._existing(row["source"]), self._options)
        first = next(frames)
        frame = (
            first
            if not row["frame"]
            else next((f for f in frames if f.number == row["frame"]), first)
        )
        return media.thumbnail(frame, row[_BOX].to_numpy(float), row[_HEAD].to_numpy(float))

    def correct(self, request: dict[str, Any] | None) -> int:
        """Make an edit or, with none, take the last one back. Returns how many there are now."""
        with self._lock:
            edits = read_corrections(self._path, self._readings)  # another page may have added some
            edits = [*edits, self._edit(request)] if request else edits[:-1]
            changed = corrected(self._readings, edits)
            write_corrections(self._path, self._readings, edits)
            self._edits, self._corrected = edits, changed
        return len(edits)

    def _colour_numbers(self, name: str, spans: pd.DataFrame) -> list[int]:
        """A numbered person's number. One with a name keeps the number that they first had."""
        faces = self._readings.faces
        before = faces[faces["recording"] == name].groupby("track")["person"].first()
        numbers = {person: int(person) for person in spans["person"] if person.isdecimal()}
        for person, track in zip(spans["person"], spans["first_track"], strict=True):
            former = [int(before[track])] if before[track].isdecimal() else []
            numbers.setdefault(
                person, next(n for n in chain(former, count()) if n not in numbers.values())
            )
        return [numbers[person] for person in spans["person"]]

    def _edit(self, request: dict[str, Any]) -> Edit:
        try:
            if "still" in request:
                row = self._stills.iloc[request["still"]]
                return Edit("drop", row["recording"], int(row["track"]))
            return Edit(**request | {"recording": self.recordings[request["recording"]]})
        except (TypeError, LookupError) as error:
            raise InputError("that is no correction") from error

    def _rows_of(self, number: int) -> pd.DataFrame:
        faces = self._readings.faces
        return faces[(faces["recording"] == self.recordings[number]) & faces["time_s"].notna()]

    def _frames(
        self, number: int, start_s: float, end_s: float | None
    ) -> Generator[Frame, None, None]:
        """A recording's frames: from its file, or from those files of its folder that have rows."""
        if not (path := self.file_of(number)).is_dir() or is_recording(path):
            yield from media.frames_of(path, replace(self._options, start=start_s, end=end_s))
            return
        files = self._rows_of(number).drop_duplicates("source")
        files = files[files["time_s"].between(start_s, end_s or np.inf, "left")]
        for source, time_s in zip(files["source"], files["time_s"], strict=True):
            frame = next(media.frames_of(self._existing(source), self._options))
            yield replace(frame, time_s=time_s, sequence=Stream(source))

    def _existing(self, source: str) -> Path:
        if not (path := source_path(self._path, self._record, source)).exists():
            raise InputError(
                f"{source} is not where it was when the table was made. Put it back, or beside "
                "the table, to see it."
            )
        return path

    def _options_of_run(self) -> Options:
        """Those of the table's options that say how its sources are decoded."""
        given: dict[str, Any] = dict(self._record.get("options", {}))
        if (camera := given.get("intrinsics")) and (
            file := source_path(self._path, self._record, str(camera))
        ).exists():
            given["intrinsics"] = file
        with suppress(UsageError):  # then the intrinsics beside the frames serve
            return Options(**{name: given[name] for name in given.keys() & _DEPTH_OPTIONS})
        return Options()
