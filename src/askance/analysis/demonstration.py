"""What `askance demo` shows: a generated head in front of a simulated sensor, and a real photo."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib import cbook

from askance.analysis.analyze import analyze
from askance.analysis.depth_picture import explain
from askance.analysis.depth_reader import DepthReader
from askance.analysis.overlay import draw_readings
from askance.datasets.demo_head import demo_head
from askance.geometry.pose import HeadPose
from askance.geometry.sensor import KINECT, place_head, render_depth, sense
from askance.io.depth import to_metres
from askance.io.photos import read_photo
from askance.io.sources import DepthFrame
from askance.models.cloud_model import CloudModel
from askance.models.registry import load_model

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
    model = load_model("depth")
    assert isinstance(model, CloudModel)
    yield "A generated head in simulated depth frames:"
    yield "  shown      yaw pitch   read          p  yaw pitch"
    for number, (expression, pose) in enumerate(_SWEEP.items(), 1):
        face = DepthReader(model).read(to_metres(simulated_frame(expression, pose)))[0]
        assert face.pose is not None
        explain(face, model).savefig(folder / f"{number}-{expression}.png")
        label, probability = model.classes_[face.probabilities.argmax()], face.probabilities.max()
        read = f"{label:<10}{probability:5.2f}{_angles(face.pose)}"
        yield f"  {expression:<9}{_angles(pose)}   {read}"


def photo_lines(folder: Path, detector: Path | None) -> Iterator[str]:
    """Read the portrait that Matplotlib ships, and save it with the reading drawn on."""
    photo = read_photo(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    readings = list(analyze(photo, detector=detector))
    draw_readings(photo.pixels, readings).save(folder / "photo.png")
    yield "A real photo (Grace Hopper, from Matplotlib's samples):"
    for row in readings:
        yield f"  {row.message or f'{row.expression} {row.confidence:.2f}, yaw {row.yaw_deg:z.0f}'}"


def _angles(pose: HeadPose) -> str:
    return f"{pose.yaw_deg:z5.0f}{pose.pitch_deg:z6.0f}"
