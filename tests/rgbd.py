"""Colour and depth of one moment: the demo's head in depth, and a real portrait in its place."""

from functools import cache

import numpy as np
from PIL import Image
from portraits import portrait

from askance import HeadPose
from askance.analysis.demonstration import simulated_frame
from askance.geometry.sensor import KINECT

CAMERA = {
    "width": 640,
    "height": 480,
    "intrinsic_matrix": [575.8, 0, 0, 0, 575.8, 0, 319.5, 239.5, 1],
}


@cache
def depth(expression="neutral"):
    """Millimetres, for `KINECT`."""
    return simulated_frame(expression, HeadPose()).depth


@cache
def colour(shift=0, scale=1):
    picture = Image.new("RGB", (KINECT.width, KINECT.height), "grey")
    picture.paste(Image.fromarray(portrait()).resize((240, 240)), (195 + shift, 122))
    return np.asarray(picture.resize((scale * KINECT.width, scale * KINECT.height)))
