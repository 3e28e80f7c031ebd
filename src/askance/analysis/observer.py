"""From a recording's frames to its rows: the right model and reader for each, and the tracks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from askance.analysis.observation import Observation
from askance.analysis.options import Options
from askance.analysis.reading import Reading, column_order, reading_type, score_columns
from askance.analysis.recordings import Frame
from askance.analysis.tracks import Tracker
from askance.errors import InputError, NoFace, UsageError
from askance.io.depth import NEEDS_DEPTH, has_few_colours, to_metres
from askance.io.files import INPUTS_OF, has_intrinsics, read_file
from askance.io.sources import DepthFrame, Photo, ReducedPhoto, Scan
from askance.labels import EXPRESSIONS
from askance.models.registry import SHIPPED, load_classifier

if TYPE_CHECKING:
    from askance.analysis.depth_reader import DepthReader
    from askance.analysis.photo_reader import PhotoReader
    from askance.faces.photo_faces import FaceReader
    from askance.models.classifier import Classifier
    from askance.models.cloud_model import CloudModel

_SHIPPED_FOR = {"clouds": "depth", "crops": "photo"}
# A large JPEG is first read at a size where the least face that can be found is 32 pixels high,
# and again in full only if one has less detail there than a model can use.
_ENOUGH_PIXELS, _DETAILED_FACE_PIXELS = 1920, 128
_shipped = cache(load_classifier)


@dataclass
class _Past:
    """What a recording's frames of one kind leave for the next."""

    tracker: Tracker
    faces: Sequence[Observation] = ()
    photo_reader: "PhotoReader | None" = None


class Observer:
    """Reads frames with the chosen model, or else the shipped one for their kind.

    Models, readers and their libraries are loaded when a frame first needs them.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self._chosen = _chosen_model(options.model)
        classes = EXPRESSIONS if self._chosen is None else map(str, self._chosen.classes_)
        self.labels = column_order(classes)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_reader")}

    def observe(self, frames: Iterable[Frame]) -> Iterator[Reading]:
        """A row for each face, and at least one for each frame, as each frame arrives."""
        numbers, row_type = count(), reading_type(self.labels)
        pasts: dict[type, _Past] = defaultdict(lambda: _Past(Tracker(numbers)))
        for frame in frames:
            where = {"source": frame.source, "frame": frame.number, "time_s": frame.time_s}
            try:
                content = self._content(frame)
                model = self._model("crops" if isinstance(content, Photo) else "clouds")
                where["model"] = f"{model.name_} {model.version_}"
                tracked = self._track(frame, content, pasts[type(content)])
            except (NoFace, InputError) as error:
                status = "no_face" if isinstance(error, NoFace) else "error"
                yield row_type(**where, status=status, message=str(error))
                continue
            for track, face in tracked:
                if self._options.annotate and face.box is None:
                    from askance.analysis.pictures import save_explanation

                    save_explanation(face, model, frame.source, track, self._options.annotate)
                yield row_type(**where, track=track, status="ok", **_columns(face, model))

    def _content(self, frame: Frame) -> Photo | DepthFrame | Scan:
        if isinstance(frame.content, InputError):
            raise frame.content
        if isinstance(frame.content, Path):
            options, enough = self._options, _ENOUGH_PIXELS if frame.time_s is None else None
            return read_file(frame.content, options.intrinsics, options.depth_scale, enough)
        if isinstance(frame.content, DepthFrame):
            return to_metres(frame.content, self._options.depth_scale)
        return frame.content

    def _model(self, reads: str) -> "Classifier":
        if self._chosen is None:
            return _shipped(_SHIPPED_FOR[reads])
        if self._chosen.reads != reads:
            raise InputError(
                f"the model {self._chosen.name_} reads {INPUTS_OF[self._chosen.reads]}, "
                f"not {INPUTS_OF[reads]}"
            )
        return self._chosen

    def _track(
        self, frame: Frame, content: Photo | DepthFrame | Scan, past: _Past
    ) -> list[tuple[int, Observation]]:
        time_s, metric = frame.time_s or 0.0, isinstance(content, DepthFrame)
        try:
            if isinstance(content, Photo):
                past.faces = self._read_photo(frame, content, past)
            else:
                past.faces = self._read_3d(frame, content, past)
        except NoFace:
            past.faces = ()
            past.tracker.assign(past.faces, time_s, metric)
            raise
        return sorted(zip(past.tracker.assign(past.faces, time_s, metric), past.faces, strict=True))

    def _read_3d(self, frame: Frame, content: DepthFrame | Scan, past: _Past) -> list[Observation]:
        from askance.analysis.depth_scale import check_depth_scale

        try:
            return self._depth_reader.read(content, frame.eyes, frame.pose, past.faces)
        except NoFace:
            if isinstance(content, DepthFrame) and (frame.time_s is None or frame.number == 0):
                check_depth_scale(self._depth_reader, content, self._options.depth_scale)
            raise

    def _read_photo(self, frame: Frame, photo: Photo, past: _Past) -> list[Observation]:
        from askance.analysis.photo_reader import PhotoReader
        from askance.io.photos import read_photo, to_rgb

        past.photo_reader = past.photo_reader or PhotoReader(self._face_reader)
        rgb, cropped = to_rgb(photo.pixels), frame.cropped or self._options.cropped
        faces = past.photo_reader.read(rgb, frame.time_s, cropped)
        if isinstance(photo, ReducedPhoto) and isinstance(frame.content, Path):
            if any(face.box and max(face.box[2:]) < _DETAILED_FACE_PIXELS for face in faces):
                return self._read_photo(frame, read_photo(frame.content), past)
            faces = [face.enlarged(photo.shrink) for face in faces]
        if isinstance(frame.content, Path) and not any(face.reliable for face in faces):
            # A detector now and then takes a preview of depth for a dim photo.
            looks_it = has_few_colours(rgb)
            among_depth = has_intrinsics(frame.content, self._options.intrinsics)
            if (looks_it and among_depth) or (not faces and (looks_it or among_depth)):
                raise NoFace(f"no face was found in it as a photo; {NEEDS_DEPTH}")
        if not faces:
            raise NoFace("no face was found")
        return faces

    @cached_property
    def _face_reader(self) -> "FaceReader":
        from askance.faces.photo_faces import FaceReader

        return FaceReader(self._model("crops"), self._options.detector)

    @cached_property
    def _depth_reader(self) -> "DepthReader":
        from askance.analysis.depth_reader import DepthReader

        return DepthReader(cast("CloudModel", self._model("clouds")))


def _chosen_model(model: Any) -> "Classifier | None":
    if model is None:
        return None
    if isinstance(model, str | PathLike):
        return _shipped(model) if model in SHIPPED else load_classifier(model)
    if not hasattr(model, "reads") or not hasattr(model, "classes_"):
        raise UsageError(f"a model is a name, a file or a fitted askance estimator; got {model!r}")
    return model


def _columns(face: Observation, model: "Classifier") -> dict[str, Any]:
    numbers = {} if face.visible is None else {"visible": face.visible}
    if face.pose is not None:
        numbers |= vars(face.pose) | {"nod_deg": face.pose.nod_deg}
    if face.head is not None:
        numbers |= zip(("head_x", "head_y", "head_z"), face.head, strict=True)
    if face.box is not None:
        numbers |= zip(("box_x", "box_y", "box_w", "box_h"), face.box, strict=True)
    return {
        **score_columns(list(map(str, model.classes_.tolist())), face.probabilities),
        **{name: float(number) for name, number in numbers.items()},
        "reliable": bool(face.reliable),
    }
