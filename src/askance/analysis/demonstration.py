"""What `askance demo` shows: a generated head in front of a simulated sensor, and a real photo."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import cbook

from askance.analysis.reading import as_reading, rows_of
from askance.analysis.session import Session
from askance.datasets.demo_head import demo_head
from askance.datasets.shading import vertex_normals
from askance.drawing.annotate import save_drawing
from askance.drawing.depth_picture import explain
from askance.drawing.overlay import draw_result
from askance.errors import InputError
from askance.geometry.pose import HeadPose
from askance.geometry.raster import interpolate, rasterise
from askance.geometry.sensor import KINECT, place_head, render_depth, sense
from askance.inputs.frame import IN_MEMORY, Frame
from askance.io.photos import read_photo
from askance.io.sources import DepthFrame, Scan
from askance.labels import ACTION_UNITS, EXPRESSIONS

_SWEEP = {
    "surprise": HeadPose(-90, 0),
    "happiness": HeadPose(-60, 10),
    "disgust": HeadPose(-30, -20),
    "neutral": HeadPose(0, 0),
    "sadness": HeadPose(30, 20),
    "fear": HeadPose(60, 0),
    "anger": HeadPose(90, -10),
}
_PLACE, _LIGHT = np.array([0, 0, -0.7]), np.array([0, 0.5, 0.866])
_SKIN, _IRIS, _WALL = (232, 184, 160), (60, 42, 34), (120, 132, 144)
_IRIS_MM = 5.5
NEXT_STEPS = """What to try next:
  askance predict photo.jpg               read a photo of your own
  askance predict talk.mp4 -o talk.csv    read a video into a table
  askance view talk.csv                   check that table against the video
  askance summarize talk.csv              sum it up for each person
  askance view --camera                   read your camera, live"""


def simulated_frame(expression: str, pose: HeadPose, seed: int = 0) -> DepthFrame:
    """The demo's head 70 cm from a Kinect, with 1 mm of noise and a wall behind."""
    head = demo_head(expression)[0]
    assert head.triangles is not None
    placed = place_head(head.points / 1000, pose, _PLACE)
    depth = render_depth(placed, head.triangles, KINECT)
    return DepthFrame(sense(depth, 1.5, 0.001, np.random.default_rng(seed)), KINECT)


def simulated_colour(head: Scan, eyes: np.ndarray, pose: HeadPose) -> np.ndarray:
    """A head in mm as the sensor's colour camera sees it: plain skin, and dark irises."""
    assert head.triangles is not None and KINECT.height and KINECT.width
    placed = place_head(head.points / 1000, pose, _PLACE)
    screen = KINECT.project(placed)
    owner = rasterise(screen, head.triangles, (KINECT.height, KINECT.width))[1]
    normals = vertex_normals(placed, head.triangles).T
    light = 0.3 + 0.7 * abs(normals @ _LIGHT)
    spread = interpolate(screen, head.triangles, owner, np.column_stack([head.points, light]))
    gaze = np.linalg.norm(spread[..., None, :2] - eyes[:, :2], axis=-1).min(axis=-1)
    is_iris = (gaze < _IRIS_MM) & (abs(spread[..., 2] - eyes[:, 2].mean()) < 20)
    colour = np.where(is_iris[..., None], _IRIS, _SKIN) * spread[..., 3:]
    return np.where(owner[..., None] < 0, _WALL, colour).astype(np.uint8)


def sweep_lines(folder: Path, detector: Path | None) -> Iterator[str]:
    """Read the head at each pose, with no hints, and save the picture of each reading."""
    session = Session(detector=detector)
    yield "A generated head turns in front of a simulated colour and depth camera:"
    yield "  shown      yaw pitch   read          p  yaw pitch   strongest action units"
    for path, (expression, pose) in zip(picture_paths(folder), _SWEEP.items(), strict=False):
        rgb = simulated_colour(*demo_head(expression), pose)
        seen = replace(simulated_frame(expression, pose), color=rgb)
        (result,) = session.run([Frame(IN_MEMORY).holding(seen)])
        if not result.faces:
            raise InputError(result.message)
        face, scores = result.faces[0], result.faces[0].outputs["scores"]
        save_drawing(explain(face, session.options.model_for("clouds"), EXPRESSIONS, rgb), path)
        read = f"{EXPRESSIONS[scores.argmax()]:<10}{scores.max():5.2f}{_angles(face.pose)}"
        units = face.outputs.get("units", np.zeros(1))
        active = [ACTION_UNITS[unit] for unit in np.argsort(-units)[:4] if units[unit] > 0.3]
        yield f"  {expression:<9}{_angles(pose)}   {read}   {' '.join(active)}".rstrip()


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
