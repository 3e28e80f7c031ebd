"""Photos of resting faces, laid onto the head model to lend it real skin, ears, hair and necks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
from head_model import N_IDENTITY, HeadModel, Placement

from askance.geometry.pose import HeadPose
from askance.geometry.raster import interpolate, rasterise

SIDE = 192  # of every portrait and rendered scene
ROOM = 1.3  # that side in face heights
PIVOT = np.array([0.0, 6.0, 62.0])  # the point of the head that stays mid-scene, in mm
PIXELS_PER_MM = 0.78
YAW_TRIES = {0: [0], 45: [32, 40, 48, 56], 90: [72, 81, 90]}  # by nominal yaw
MOST_SHIFT = 26  # pixels between a face in its portrait and on the stage
REFINING_BLURS = (3, 3, 2, 2, 1, 1, 0.5, 0.5)  # pixels
FEATURE_SIZE, MOST_NUDGE = 25, 9  # pixels
PRIOR = 0.25  # what a change of one standard deviation in an identity mode costs in misfit
GRID = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
_X, _Y = np.moveaxis(GRID / SIDE - 0.5, 2, 0)
# How each pixel moves (SIDE, SIDE, 2, 4) with a shift right or down, a scaling and a turn.
SIMILARITIES = np.array([[_X**0, 0 * _X], [0 * _X, _X**0], [_X, _Y], [-_Y, _X]]).transpose(
    2, 3, 1, 0
)


@dataclass(frozen=True)
class Donor:
    """One photo, turned to the right and warped onto the `stage` view of its person's head.

    Pictures are log-grey. `skin` goes on past the outline; `around` is the share of each pixel
    that shows hair or body clear of the face. One with a `pose` can be shown at that alone.
    """

    identity: np.ndarray
    weights: np.ndarray
    uv: np.ndarray
    skin: np.ndarray
    around: np.ndarray
    pose: tuple[float, float] | None = None


def stage(yaw_deg: float, pitch_deg: float = 0.0) -> Placement:
    """The view of a head in a scene."""
    rotation = HeadPose(yaw_deg, pitch_deg).matrix
    centred = Placement(rotation, PIXELS_PER_MM, np.zeros(3)).project(PIVOT)
    return Placement(rotation, PIXELS_PER_MM, SIDE / 2 - centred)


def log_grey(grey: np.ndarray) -> np.ndarray:
    return np.log(grey.astype(np.float32) + 12)


def warped(picture: np.ndarray, at: np.ndarray) -> np.ndarray:
    return sample(picture, np.moveaxis(at, 2, 0))


def sample(picture: np.ndarray, at: Sequence[np.ndarray]) -> np.ndarray:
    """The picture at columns `at[0]` and rows `at[1]`."""
    return cv2.remap(picture, at[0], at[1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def local_mean(picture: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """A weighted blur, worked out at a quarter of the size."""
    both = np.dstack([picture * (weight + 1e-4), weight + 1e-4]).astype(np.float32)
    small = cv2.resize(both, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), sigma / 4)
    return cv2.resize(small[..., 0] / small[..., 1], picture.shape)


def sharpen_matte(portrait: np.ndarray, matte: np.ndarray) -> np.ndarray:
    """MediaPipe's outline is loose, but London's backdrop is pale and colourless."""
    red, _, blue = np.moveaxis(portrait.astype(np.float32), 2, 0)
    unlike_backdrop = np.maximum((red - blue - 10) / 14, (150 - red) / 60).clip(0, 1)
    person, near = (matte > 0.5).astype(np.float32), np.ones((11, 11))
    return np.maximum(cv2.erode(person, near), cv2.dilate(person, near) * unlike_backdrop)


def make_donor(
    model: HeadModel,
    front: np.ndarray,
    front_landmarks: np.ndarray,
    portrait: np.ndarray,
    matte: np.ndarray,
    nominal_yaw: float,
) -> Donor:
    """Match a portrait to renderings of the head fitted to the same person's `front` portrait."""
    identity, weights, placement = model.fit(front_landmarks)
    if nominal_yaw < 0:
        portrait, matte = np.fliplr(portrait).copy(), np.fliplr(matte).copy()
    frontal, skin = (log_grey(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in (front, portrait))
    photo = _outline_and_detail(skin, matte)
    is_face = (model.mean[:, 2] > 72) & (model.mean[:, 1] > -85) & (model.mean[:, 1] < 72)
    values = np.column_stack([placement.project(model.shape(identity, weights))[:, :2], is_face])

    def draw(identity: np.ndarray, yaw: float) -> _Drawing:
        screen = stage(yaw).project(model.shape(identity, weights))
        owner = rasterise(screen, model.triangles, (SIDE, SIDE))[1]
        spread = interpolate(screen, model.triangles, owner, values)
        picture = _outline_and_detail(warped(frontal, spread), np.float32(owner >= 0))
        return _Drawing(screen, owner, picture, np.float32(spread[..., 2] > 0.5))

    tries = [(*_match(draw(identity, yaw), photo), yaw) for yaw in YAW_TRIES[int(abs(nominal_yaw))]]
    _, at, yaw = min(tries, key=lambda attempt: attempt[0])
    change = np.zeros(N_IDENTITY)
    for blur in REFINING_BLURS:
        drawn = draw(identity + change, yaw)
        flow, turn, step = _refine(model, drawn, warped(photo, at), yaw, blur, change)
        at, yaw, change = warped(at, GRID + flow), yaw + turn, change + step

    drawn = draw(identity + change, yaw)
    skin, matte = warped(skin, at), warped(matte, at)
    inside = cv2.erode(np.float32(matte > 0.8), np.ones((3, 3)))
    skin = np.where(inside, skin, local_mean(skin, inside, 5))
    around = matte * (
        1 - cv2.GaussianBlur(cv2.dilate(drawn.near_face, np.ones((9, 19))), (0, 0), 3)
    )
    return Donor(identity + change, weights, drawn.screen[:, :2], skin, around)


def everyday_donor(model: HeadModel, grey: np.ndarray, landmarks: np.ndarray) -> Donor:
    """A photo of a face turned to the right, which lends all but its features as they are."""
    identity, weights, placement = model.fit(landmarks)
    pose, shape = HeadPose.from_matrix(placement.rotation), model.shape(identity, weights)
    uv = stage(pose.yaw_deg, pose.pitch_deg).project(shape)[:, :2]
    seen = placement.project(shape[model.marked])[:, :2]
    to_photo = cv2.estimateAffinePartial2D(uv[model.marked], np.ascontiguousarray(seen))[0]
    skin = warped(log_grey(grey), cv2.transform(GRID, to_photo))
    return Donor(identity, weights, uv, skin, np.ones_like(skin), (pose.yaw_deg, pose.pitch_deg))


@dataclass(frozen=True)
class _Drawing:
    screen: np.ndarray
    owner: np.ndarray
    picture: np.ndarray
    face: np.ndarray

    @property
    def near_face(self) -> np.ndarray:
        return cv2.dilate(self.face, np.ones((11, 11)))


def _refine(
    model: HeadModel,
    drawn: _Drawing,
    photo: np.ndarray,
    yaw: float,
    blur: float,
    change: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray]:
    """A Gauss-Newton step: how the photo should move, the head turn, and its identity change.

    Only a head model's own changes are allowed, since free optical flow melts eyes and lips.
    """
    pictures = [cv2.GaussianBlur(picture, (0, 0), blur) for picture in (drawn.picture, photo)]
    rows = drawn.face > 0
    down, right = (slope[rows] for slope in np.gradient(sum(pictures) / 2, axis=(0, 1)))
    view, still = stage(yaw), stage(yaw).project(np.zeros(3))
    turned = stage(yaw + 1).project(view.unproject(drawn.screen)) - drawn.screen
    motions = np.dstack([turned, *(view.project(model.identity) - still)])[:, :2]
    motions = interpolate(
        drawn.screen, model.triangles, drawn.owner, motions.reshape(len(turned), -1)
    )
    motions = np.dstack([SIMILARITIES[rows], motions[rows].reshape(rows.sum(), 2, -1)])
    slopes = right[..., None] * motions[:, :1] + down[..., None] * motions[:, 1:]
    misfit = (pictures[0] - pictures[1])[rows].ravel()
    slopes, trust = slopes.reshape(len(misfit), -1), 1 / (1 + (misfit / 0.15) ** 2)
    prior = PRIOR * np.r_[0.001, 0.001, 0.001, 0.001, 0.02, np.ones(N_IDENTITY)]
    step = np.linalg.solve(
        slopes.T * trust @ slopes + np.diag(prior),
        slopes.T @ (trust * misfit) - prior * np.r_[np.zeros(5), change],
    )
    return np.float32(SIMILARITIES @ step[:4]), step[4], step[5:]


def snapped(donors: list[Donor], vertices: np.ndarray) -> list[Donor]:
    """Donors whose skin is nudged, so that a feature at `vertices` lies as in their mean photo.

    Those whose feature is least like the mean come last.
    """

    def patch(donor: Donor, margin: int) -> np.ndarray:
        size = (FEATURE_SIZE + 2 * margin,) * 2
        centre = donor.uv[vertices].mean(axis=0).tolist()
        return cv2.getRectSubPix(donor.skin - cv2.GaussianBlur(donor.skin, (0, 0), 6), size, centre)

    usual, nudged = np.mean([patch(donor, 0) for donor in donors], axis=0), []
    offsets = GRID[: 2 * MOST_NUDGE + 1, : 2 * MOST_NUDGE + 1] - MOST_NUDGE
    for donor in donors:
        likeness = cv2.matchTemplate(patch(donor, MOST_NUDGE), usual, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(likeness - 0.002 * np.square(offsets).sum(axis=2))
        distances = np.linalg.norm(donor.uv - donor.uv[vertices].mean(axis=0), axis=1)
        near = np.exp(-((distances / FEATURE_SIZE) ** 2))[:, None]
        nudged.append((-best, replace(donor, uv=donor.uv + near * offsets[row, column])))
    return [donor for _, donor in sorted(nudged, key=lambda pair: pair[0])]


def _outline_and_detail(skin: np.ndarray, matte: np.ndarray) -> np.ndarray:
    """What a rendering and a photo have in common, whatever the light."""
    detail = (skin - local_mean(skin, matte, 9)).clip(-0.5, 0.3) * matte
    return cv2.GaussianBlur(np.dstack([0.5 * matte, 1.5 * detail]), (0, 0), 1.5)


def _match(drawn: _Drawing, photo: np.ndarray) -> tuple[float, np.ndarray]:
    """The least misfit of any turn, scale and shift, and where it puts each pixel."""
    left, top, width, height = cv2.boundingRect(np.uint8(drawn.near_face))
    patch = drawn.picture[top : top + height, left : left + width]
    tries = []
    for angle, scale in product(range(-12, 13, 4), np.linspace(0.88, 1.12, 5)):
        at = cv2.transform(GRID, cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle, scale))
        x, y = max(left - MOST_SHIFT, 0), max(top - MOST_SHIFT, 0)
        near = at[y : top + height + MOST_SHIFT, x : left + width + MOST_SHIFT]
        misfit, _, (dx, dy), _ = cv2.minMaxLoc(
            cv2.matchTemplate(warped(photo, near), patch, cv2.TM_SQDIFF)
        )
        tries.append((misfit / patch.size, at, (x + dx - left, y + dy - top)))
    misfit, at, shift = min(tries, key=lambda attempt: attempt[0])
    return misfit, warped(at, GRID + np.float32(shift))
