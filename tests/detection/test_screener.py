import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image, ImageOps

from askance.detection.detector import FaceDetector
from askance.detection.screener import lone_face
from askance.detection.square import Square
from askance.models.registry import WEIGHTS

HEAD = Image.open(cbook.get_sample_data("grace_hopper.jpg")).crop((130, 70, 400, 370))
WHOLE = Square(160, 120, 320)


def scene(*heads):
    """Heads on a wall, each by its left, top and height."""
    wall = Image.new("RGB", (320, 240), (170, 175, 180))
    for left, top, height in heads:
        wall.paste(HEAD.resize((round(0.9 * height), height)), (left, top))
    return wall


def test_a_lone_face_is_placed_where_the_scan_finds_it():
    picture = scene((60, 20, 200))
    (scanned,) = FaceDetector(WEIGHTS / "detector.onnx").detect(picture)  # a file has no screener
    assert lone_face([picture], WHOLE)[0].overlaps(scanned.square)
    (screened,) = FaceDetector().detect(picture)
    assert screened.box == pytest.approx(scanned.box, abs=0.05 * scanned.square.side)


def test_a_mirror_image_gives_the_mirrored_place():
    picture = scene((20, 30, 150))
    at, mirrored = (lone_face([each], WHOLE)[0] for each in (picture, ImageOps.mirror(picture)))
    assert (320 - mirrored.x, mirrored.y, mirrored.side) == pytest.approx((at.x, at.y, at.side))


@pytest.mark.parametrize("height", [36, 50, 90])
def test_a_second_face_of_any_size_is_not_screened_out(height):
    assert len(FaceDetector().detect(scene((10, 20, 200), (225, 100, height)))) == 2


def test_an_empty_or_dark_picture_is_left_to_the_scan():
    dark = Image.fromarray(np.asarray(scene((60, 20, 200))) // 8)
    assert lone_face([scene()], WHOLE) == lone_face([dark], WHOLE) == []
    assert len(FaceDetector().detect(dark)) == 1
