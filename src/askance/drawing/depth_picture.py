"""The picture that explains a 3D reading."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askance.compiled import one_blas_thread
from askance.detection.square import Square
from askance.faces.face import Face
from askance.features.channels import CHANNEL_NAMES, face_channels
from askance.geometry.face_cloud import FaceCloud, head_frame
from askance.labels import ACTION_UNITS, UNIT_NAMES

_UNSEEN = "#dfe6ee"
_VIEW_PIXEL, _VIEW_SIDE = 0.03, 120  # eye distances, pixels
_MAP_ASPECT = 0.75
_LISTED_UNITS = 7


@one_blas_thread
def explain(face: Face, model: Any, labels: Sequence[str], rgb: np.ndarray | None = None) -> Figure:
    """The view, its cylinder map and channels, the parts that voted, and the scores.

    The face's box in a colour picture and its action units are shown too, if it has them.
    """
    assert face.surface is not None
    (cloud, heights), best = face.surface, int(face.outputs["scores"].argmax())
    label = labels[best].replace("$", r"\$")
    units = face.outputs.get("units")
    n_panels = 4 + (rgb is not None and face.box is not None) + (units is not None)
    figure = Figure(figsize=(2.75 * n_panels, 4.5), dpi=100)
    place = {"left": 0.01, "right": 0.98, "top": 0.92, "bottom": 0.36, "wspace": 0.1}
    above = [*figure.subplots(1, n_panels, gridspec_kw=place)]
    if rgb is not None and face.box is not None:
        x, y, width, height = face.box
        crop = Square(x + width / 2, y + height / 2, 1.6 * height).cut(rgb, 2 * _VIEW_SIDE)
        _show(above.pop(0), crop, "colour", "gray", aspect=1)
    if units is not None:
        strongest = np.argsort(-units)[:_LISTED_UNITS]
        names = [f"{ACTION_UNITS[unit]} {UNIT_NAMES[unit]}" for unit in strongest]
        _show_bars(above.pop(), units[strongest], names, None, "action units")
    below = figure.subplots(
        1, 9, gridspec_kw={"left": 0.01, "right": 0.99, "top": 0.25, "bottom": 0.01, "wspace": 0.05}
    )

    pose = face.pose
    title = f"yaw {pose.yaw_deg:z.0f}°, pitch {pose.pitch_deg:z.0f}°, roll {pose.roll_deg:z.0f}°"
    _show(above[0], _shaded(_view(cloud), _VIEW_PIXEL), title, "gray", aspect=1)
    _show(above[1], _shaded(heights, 0.02), f"cylinder map, {face.visible:.0%} seen", "gray")
    support = model.support(heights, list(map(str, model.classes_)).index(labels[best]))
    reach = np.max(abs(np.nan_to_num(support))) + 1e-9
    _show(above[2], support, f"votes for {label} (red)", "RdBu_r", (-reach, reach))
    _show_bars(above[3], face.outputs["scores"], labels, best, "scores")
    for axes, channel, name in zip(below, face_channels(heights), CHANNEL_NAMES, strict=True):
        _show(axes, np.where(np.isnan(heights), np.nan, channel), name, "magma")
    return figure


def _view(cloud: FaceCloud) -> np.ndarray:
    """The cloud's depth along z, in eye distances."""
    origin, axes = head_frame(cloud.eyes, cloud.pose)
    points = ((cloud.points - origin) @ axes - [0, -0.4, -0.3]) @ cloud.pose.matrix.T
    pixels = np.floor(points[:, 1::-1] / [-_VIEW_PIXEL, _VIEW_PIXEL] + _VIEW_SIDE / 2).astype(int)
    inside = ((pixels >= 0) & (pixels < _VIEW_SIDE)).all(axis=1)
    depth = np.full((_VIEW_SIDE, _VIEW_SIDE), np.nan)
    np.fmax.at(depth, tuple(pixels[inside].T), points[inside, 2])
    return depth


def _shaded(heights: np.ndarray, step: float) -> np.ndarray:
    """A height field lit from above and in front."""
    down, across = np.gradient(heights, step)
    return (0.8 + 0.6 * down) / np.sqrt(1 + down**2 + across**2)


def _show(
    axes: Axes,
    image: np.ndarray,
    title: str,
    colours: str,
    limits: tuple[float, float] | None = None,
    aspect: float = _MAP_ASPECT,
) -> None:
    axes.imshow(image, colormaps[colours].with_extremes(bad=_UNSEEN), clim=limits, aspect=aspect)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def _show_bars(
    axes: Axes, probabilities: np.ndarray, classes: Sequence[str], best: int | None, title: str
) -> None:
    places = np.arange(len(classes))
    axes.barh(places, probabilities, color=np.where(places == best, "#f2a65a", "#b9c7d6"))
    for place, (name, probability) in enumerate(zip(classes, probabilities, strict=True)):
        axes.text(0.02, place, f"{name} {probability:.2f}", va="center", parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(classes) - 0.5, -0.5), xticks=[], yticks=[])
    axes.set_title(title, fontsize=10)
