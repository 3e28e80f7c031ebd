"""What a frontal photo lends to a rendered head: the shape of its face, and its features."""

from dataclasses import dataclass

import cv2
import numpy as np
from donors import log_grey
from head_model import HeadModel, Placement

from askance.models.crops import as_crops

ENLARGEMENT = 2
TONE_MM = 24  # coarser changes of tone are light and skin colour, which a donor gives
USUAL_CONTRAST = 0.21
INNER = np.r_[5:12, 17:68]  # landmarks of the chin and the features


@dataclass(frozen=True)
class Lift:
    """The head fitted to a photo, and that photo's log-grey `detail` around its local tone."""

    identity: np.ndarray
    weights: np.ndarray
    placement: Placement
    detail: np.ndarray

    def pixels(self, model: HeadModel) -> np.ndarray:
        """Where each vertex of the head lies in `detail`."""
        at = self.placement.project(model.shape(self.identity, self.weights))[:, :2]
        return (at + 0.5) * ENLARGEMENT - 0.5


def lift(model: HeadModel, crop: np.ndarray, landmarks: np.ndarray, mirrored: bool) -> Lift:
    if mirrored:
        crop, landmarks = np.fliplr(crop), model.mirrored(landmarks, len(crop))
    identity, weights, placement = model.fit(landmarks)
    (grey,) = log_grey(as_crops([crop], ENLARGEMENT * len(crop)))
    face = np.full_like(grey, 1e-4)
    cv2.fillConvexPoly(face, cv2.convexHull(np.int32(ENLARGEMENT * landmarks[INNER, :2])), 1)
    sigma = TONE_MM * ENLARGEMENT * placement.scale
    sums, areas = (cv2.GaussianBlur(layer, (0, 0), sigma) for layer in (grey * face, face))
    detail = grey - sums / areas
    detail *= (USUAL_CONTRAST / np.sqrt(np.average(detail**2, weights=face) + 1e-4)) ** 0.7
    return Lift(identity, weights, placement, detail.astype(np.float16))
