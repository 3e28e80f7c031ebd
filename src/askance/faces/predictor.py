"""Running the models on the faces that were found, a batch of frames at a time."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from askance.errors import NoFace
from askance.faces.face import NOT_A_FACE, Face, Result
from askance.faces.fusion import fuse
from askance.inputs.frame import Frame
from askance.io.depth import NEEDS_DEPTH, has_few_colours
from askance.io.files import has_intrinsics
from askance.options import Options

if TYPE_CHECKING:
    from askance.faces.in_color import Sight

_PORTRAIT_PIXELS = 96


def predict_faces(results: Sequence[Result], options: Options) -> Sequence[Result]:
    """Fill in each result's faces, and let go of its pixels. No frame has a say in another's."""
    sights = {face: s for result in results for face, s in _sights(result, options)}
    in_colour: dict[Face, Face] = {}
    if sights:
        from askance.faces.in_color import ColorPredictor

        predictor = ColorPredictor(options.model_for("crops"), options.detector)
        faces = predictor.predict(list(sights.values()))
        in_colour = {
            found: _in_order(f, options, "crops") for found, f in zip(sights, faces, strict=True)
        }
    for result in results:
        frame = result.frame
        streams = [("crops", frame.color or any(face in sights for face in result.faces))]
        streams += [("clouds", frame.depth or frame.scan)]
        models = [options.model_for(reads) for reads, is_there in streams if is_there]
        result.model = " + ".join(f"{model.name_} {model.version_}" for model in models) or None
        try:
            result.faces = [
                _read(face, in_colour.get(face), frame, options)
                for face in result.faces
                if not _is_false_alarm(face, in_colour.get(face))
            ]
            if result.status == "ok":
                _explain_absence(result, options)
        except NoFace as error:
            result.fail("no_face", str(error))
        result.frame = frame.bare()
    return results


def _sights(result: Result, options: Options) -> Iterator[tuple[Face, "Sight"]]:
    """The faces that can be read in colour. A scan that has colours is rendered from the front."""
    frame = result.frame
    if not (frame.color or (frame.scan and frame.scan.has_colours and options.uses("crops"))):
        return
    from askance.detection.square import as_image
    from askance.faces.in_color import Sight

    for face in result.faces:
        if frame.scan and face.located:
            from askance.datasets.shading import ShadedFace

            if (
                picture := ShadedFace.of(frame.scan, face.located).portrait(_PORTRAIT_PIXELS)
            ) is not None:
                yield face, Sight(as_image(picture))
        elif face.detection or not face.located:
            yield face, Sight(frame.color.image, face.detection, frame.color.shrink)


def _is_false_alarm(found: Face, in_colour: Face | None) -> bool:
    """Whether the detector was unsure of it, and neither the network nor depth sees a face."""
    is_unsure = found.detection and not (found.detection.is_sure or found.located)
    return bool(is_unsure and in_colour and NOT_A_FACE in in_colour.doubts)


def _read(found: Face, in_colour: Face | None, frame: Frame, options: Options) -> Face:
    face = in_colour
    if found.located:
        from askance.faces.in_depth import predict_in_3d

        in_depth = predict_in_3d(
            options.model_for("clouds"), frame.depth or frame.scan, found.located
        )
        in_depth = _in_order(in_depth, options, "clouds")
        face = fuse(in_colour, in_depth) if in_colour else in_depth
    assert face is not None
    face.box = None if frame.scan else face.box
    face.outline, face.notes = (
        face.box or found.outline,
        [*found.notes, *filter(None, [frame.error])],
    )
    if frame.sequence and in_colour and in_colour.detection:
        from askance.faces.appearance import Appearance

        image, roll_deg = frame.color.image, in_colour.pose.roll_deg
        face.appearance = Appearance.of(image, in_colour.detection, in_colour.crop, roll_deg)
    face.detection = face.located = face.crop = None
    return face


def _in_order(face: Face, options: Options, reads: str) -> Face:
    """The face with its scores in the order of the columns, which need not be its model's."""
    classes = list(map(str, options.model_for(reads).classes_))
    scores = np.asarray(face.outputs["scores"], float)[[classes.index(n) for n in options.labels]]
    face.outputs["scores"] = scores / scores.sum()
    return face


def _explain_absence(result: Result, options: Options) -> None:
    """Say why a frame has no face, or only what a detector made of a picture of depth."""
    frame, has_faces = result.frame, bool(result.faces)
    if any(not face.doubts for face in result.faces):
        return
    if frame.color and frame.depth is None and frame.color.like_depth:
        result.fail("error", f"it holds depth values, but there are no intrinsics: {NEEDS_DEPTH}")
    elif frame.color_file and frame.depth is None and not frame.error:
        looks_it = has_few_colours(frame.color.image)
        among_depth = (looks_it or not has_faces) and has_intrinsics(
            frame.color_file, options.intrinsics
        )
        if among_depth or (looks_it and not has_faces):
            result.fail("no_face", f"no face was found in it as a photo; {NEEDS_DEPTH}")
    if result.status == "ok" and not has_faces:
        message = "no face was found" if frame.color else "nothing in the frame fits a face"
        result.fail("error" if frame.error else "no_face", frame.error or message)
