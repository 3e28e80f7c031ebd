"""What `askance demo` shows: a generated head in front of a simulated sensor, and a real photo."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib import cbook

from askance.analysis.reading import as_reading, rows_of
from askance.analysis.session import Session
from askance.datasets.demo_head import demo_head
from askance.drawing.annotate import save_drawing
from askance.drawing.depth_picture import explain
from askance.drawing.overlay import draw_result
from askance.geometry.pose import HeadPose
from askance.geometry.sensor import KINECT, place_head, render_depth, sense
from askance.inputs.frame import IN_MEMORY, Frame
from askance.io.photos import read_photo
from askance.io.sources import DepthFrame
from askance.labels import EXPRESSIONS

_SWEEP = {
    "surprise": HeadPose(-90, 0),
    "happiness": HeadPose(-60, 10),
    "disgust": HeadPose(-30, -20),
    "neutral": HeadPose(0, 0),
    "sadness": HeadPose(30, 20),
    "fear": HeadPose(60, 0),
    "anger": HeadPose(90, -10),
}


def simulated_frame(expression: str, pose: HeadPose, seed: int = 0) -> DepthFrame:
    """The demo's head 70 cm from a Kinect, with 1 mm of noise and a wall behind."""
    head = demo_head(expression)[0]
    assert head.triangles is not None
    placed = place_head(head.points / 1000, pose, np.array([0, 0, -0.7]))
    depth = render_depth(placed, head.triangles, KINECT)
    return DepthFrame(sense(depth, 1.5, 0.001, np.random.default_rng(seed)), KINECT)


def sweep_lines(folder: Path) -> Iterator[str]:
    """Read the head at each pose, with no hints, and save the picture of each reading."""
    session = Session(model="depth")
    options = session.options
    yield "A generated head in simulated depth frames:"
    yield "  shown      yaw pitch   read          p  yaw pitch"
    for path, (expression, pose) in zip(picture_paths(folder), _SWEEP.items(), strict=False):
        (result,) = session.run([Frame(IN_MEMORY).holding(simulated_frame(expression, pose))])
        face, scores = result.faces[0], result.faces[0].outputs["scores"]
        save_drawing(explain(face, options.model, options.labels), path)
        read = f"{options.labels[scores.argmax()]:<10}{scores.max():5.2f}{_angles(face.pose)}"
        yield f"  {expression:<9}{_angles(pose)}   {read}"


def photo_lines(folder: Path, detector: Path | None) -> Iterator[str]:
    """Read the portrait that Matplotlib ships, and save it with the reading drawn on."""
    photo = read_photo(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    (result,) = Session(detector=detector).run([Frame(IN_MEMORY).holding(photo)])
    save_drawing(draw_result(photo.pixels, result, EXPRESSIONS), picture_paths(folder)[-1])
    yield "A real photo (Grace Hopper, from Matplotlib's samples):"
    for row in map(as_reading, rows_of(result, EXPRESSIONS)):
        yield f"  {row.message or f'{row.expression} {row.confidence:.2f}, yaw {row.yaw_deg:z.0f}'}"


def picture_paths(folder: Path) -> list[Path]:
    """The files that the demo writes."""
    names = [f"{number}-{expression}" for number, expression in enumerate(_SWEEP, 1)]
    return [folder / f"{name}.png" for name in (*names, "photo")]


def _angles(pose: HeadPose) -> str:
    return f"{pose.yaw_deg:z5.0f}{pose.pitch_deg:z6.0f}"
