"""One face from what colour and depth each made of it."""

from dataclasses import replace

import numpy as np

from askance.faces.face import Face

_DOUBTFUL = 0.05  # what is left of the weight of a reading that is not reliable
_LEAST_SCORE = 1e-4  # so that neither model has a veto
_AGREEMENT = 0.25  # two good views are this much more evidence than one: they err partly alike


def fuse(colour: Face, depth: Face) -> Face:
    """The weighted geometric mean of both calibrated scores, with colour's box and depth's place.

    It is reliable if either reading is. The pose is depth's, unless only colour is reliable.
    """
    faces = colour, depth
    weights = np.array([face.weight * (_DOUBTFUL if face.doubts else 1) for face in faces]) + 1e-6
    shares = weights / weights.sum()
    logs = np.log([face.outputs["scores"] + _LEAST_SCORE for face in faces])
    scores = np.exp((1 + _AGREEMENT * weights.min()) * shares @ logs)
    outputs = colour.outputs | depth.outputs | {"scores": scores / scores.sum()}
    if all("units" in face.outputs for face in faces):
        outputs["units"] = shares @ [face.outputs["units"] for face in faces]
    return replace(
        depth,
        detection=colour.detection,
        outputs=outputs,
        doubts=colour.doubts + depth.doubts if colour.doubts and depth.doubts else [],
        pose=colour.pose if depth.doubts and not colour.doubts else depth.pose,
        box=colour.box,
    )
