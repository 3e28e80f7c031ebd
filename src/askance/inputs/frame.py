"""One moment of a recording, or one photo or scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askance.errors import InputError
from askance.geometry.pose import HeadPose
from askance.io.depth import read_depth, to_metres
from askance.io.files import INPUTS_OF
from askance.io.photos import decoded, read_photo
from askance.io.scans import read_scan
from askance.io.sources import DepthFrame, Photo, Scan
from askance.options import Options

IN_MEMORY = "<memory>"
USUAL_FPS = 30  # what tracking and smoothing assume of a recording that has no times
# A large JPEG is first decoded at a size where the least face that can be found is 32 pixels high.
_ENOUGH_PIXELS = 1920


class Stream(NamedTuple):
    """Names a sequence. Colour and depth files with no partners are two, of two kinds."""

    name: str
    kind: str = ""


@dataclass(frozen=True, eq=False)
class Frame:
    """Colour, depth or both; or a scan; or the `error` that took their place.

    Each is a file until the frame is `loaded`. Frames of one `sequence` are tracked together.
    `eyes`, `pose`, `cropped` and `columns` are what a manifest says of it.
    """

    source: str
    number: int | None = 0
    time_s: float | None = None
    sequence: Stream | None = None
    color: Any = None
    depth: Any = None
    scan: Any = None
    error: str | None = None
    eyes: np.ndarray | None = None
    pose: HeadPose | None = None
    cropped: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    color_file: Path | None = None

    @property
    def clock_s(self) -> float | None:
        """The time by which a sequence is tracked and smoothed; None for a frame on its own."""
        if self.sequence is None or self.number is None:
            return None
        return self.number / USUAL_FPS if self.time_s is None else self.time_s

    def holding(self, content: Any) -> "Frame":
        """The frame with a `Photo`, `DepthFrame`, `Scan` or bare picture, and at its time."""
        if isinstance(content, Scan):
            return replace(self, scan=content)
        content = content if isinstance(content, Photo | DepthFrame) else Photo(content)
        time_s = self.time_s if content.time_s is None else float(content.time_s)
        if isinstance(content, Photo):
            return replace(self, color=content, time_s=time_s)
        color = None if content.color is None else Photo(content.color)
        return replace(self, depth=content, color=color, time_s=time_s)

    def loaded(self, options: Options, in_full: bool = False) -> "Frame":
        """The frame with what the models read: RGB, depth in metres, a scan.

        If only one of colour and depth can be read, it carries on alone and `error` says why.
        """
        held = [name for name in ("color", "depth", "scan") if getattr(self, name) is not None]
        wanted = [name for name in held if options.uses("crops" if name == "color" else "clouds")]
        parts: dict[str, Any] = {"color": None, "depth": None, "scan": None}
        if held and not wanted:
            model, other = options.model, "crops" if held == ["color"] else "clouds"
            error = (
                f"the model {model.name_} reads {INPUTS_OF[model.reads]}, not {INPUTS_OF[other]}"
            )
            return replace(self, **parts, error=error)
        for name in wanted:
            try:
                parts[name] = self._load(name, options, in_full)
            except InputError as error:
                part = "colour" if name == "color" else name
                parts["error"] = f"its {part} was not read: {error}" if wanted[1:] else str(error)
        file = self.color if isinstance(self.color, Path) else None
        return replace(self, **parts, color_file=file)

    def bare(self) -> "Frame":
        """The frame without its pixels and points, which can wait or travel at little cost."""
        return replace(self, color=None, depth=None, scan=None)

    def _load(self, name: str, options: Options, in_full: bool) -> Photo | DepthFrame | Scan:
        given = getattr(self, name)
        is_file = isinstance(given, Path)
        if name == "scan":
            return read_scan(given, appearance=options.uses("crops")) if is_file else given
        if name == "depth":
            if is_file:
                return read_depth(given, options.intrinsics, options.depth_scale)
            return to_metres(given, options.depth_scale)
        if is_file:
            is_alone = self.sequence is None and self.depth is None and not in_full
            return read_photo(given, _ENOUGH_PIXELS if is_alone else None)
        return decoded(given)
