"""Record3D's `.r3d` files: a ZIP archive of JPEG pictures and compressed depth in metres."""

import json
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import lzfse
import numpy as np
from PIL import Image

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.intrinsics import from_entries
from askance.io.photos import to_rgb
from askance.io.sources import Camera, DepthFrame, Selection
from askance.limits import MAX_DEPTH_PIXELS, check_limit

_USUAL_FPS = 30


def read_record3d(
    path: Path, selection: Selection, intrinsics: Camera | None
) -> Iterator[tuple[int, DepthFrame]]:
    """The number, depth and colour of each wanted frame."""
    with parsing(path, "a Record3D recording", streamed=True), ZipFile(path) as archive:
        check_limit(max(m.file_size for m in archive.infolist()), 4 * MAX_DEPTH_PIXELS, "bytes")
        names = [name for name in map(PurePosixPath, archive.namelist()) if name.name[:1] != "."]
        described = next((name for name in names if name.name == "metadata"), None)
        if described is None:
            raise InputError("it is not a Record3D recording: it holds no file named metadata")
        calibration = from_entries(json.loads(archive.read(str(described))))
        aspect = (calibration.intrinsics.width or 1) / (calibration.intrinsics.height or 1)
        for number, name in sorted((int(n.stem), n) for n in names if n.suffix == ".depth"):
            times = calibration.times_s
            time_s = (
                times[number] if number < len(times) else number / (calibration.fps or _USUAL_FPS)
            )
            if selection.takes(number, time_s):
                values = np.frombuffer(lzfse.decompress(archive.read(str(name))), "<f4")
                depth = values.reshape(-1, round((len(values) * aspect) ** 0.5))
                picture = Image.open(
                    BytesIO(archive.read(str(name.with_suffix(".jpg")))), formats=["JPEG"]
                )
                yield number, DepthFrame(depth, intrinsics or calibration, time_s, to_rgb(picture))
