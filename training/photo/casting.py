"""Which face is shown on whose head, at what pose, and what the network should answer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from donors import Donor, make_donor, sharpen_matte, snapped
from head_model import HeadModel, place
from lifting import Lift, lift
from scenes import Picture, Pose, Studio
from targets import evening_weights, soft_targets

from askance.geometry.pose import HeadPose
from askance.labels import EXPRESSIONS

KINDS = {"lifted": 0.66, "acted": 0.27, "plain": 0.05, "real": 0.02}
YAW_RANGES = {0: (0, 24), 45: (24, 64), 90: (64, 98)}  # by the donor's nominal yaw
YAW_SHARES = (0.12, 0.28, 0.6)
LONDON_SHARE = 0.03  # of lifted faces
NEAR_EYE, NEAR_LIPS = np.r_[36:42], np.r_[48, 61, 67]  # landmarks
CLEAR = 0.7  # the least target of a face that stands for its class


@dataclass(frozen=True)
class Scene:
    """`face` is the row of faces.npz that it shows, or -1."""

    kind: str
    picture: Picture
    target: np.ndarray
    pose: Pose
    face: int = -1


class Casting:
    """Scenes of the faces and people of one split. Test faces go on validation people's heads."""

    def __init__(self, face_model: Path, work: Path, split: str) -> None:
        faces, london = dict(np.load(work / "faces.npz")), dict(np.load(work / "london.npz"))
        self.crops, self.targets = faces["crops"], soft_targets(faces)
        self.landmarks, self.varied = np.load(work / "landmarks.npy"), split == "train"
        is_london = faces["subject"] >= 0
        is_resting = (self.targets[:, EXPRESSIONS.index("neutral")] > 0.9) & (
            faces["split"] == "train"
        )
        self.model = HeadModel(face_model, self.landmarks[is_resting & is_london])
        self.placements = [
            None if np.isnan(found).any() else place(self.model.resting, found)
            for found in self.landmarks
        ]
        self.angles = np.array(
            [
                list(vars(HeadPose.from_matrix(p.rotation)).values()) if p else [np.nan] * 3
                for p in self.placements
            ]
        )
        self.rng, self._lifts = np.random.default_rng(0), {}
        frontal = abs(self.angles[:, 0]) < 25
        resting = [self._lift(face) for face in np.flatnonzero(is_resting & frontal)[:400]]
        self.studio = Studio(self.model, resting, self.rng)

        usable = (faces["split"] == split) & (abs(self.angles[:, 0]) < 55)
        usable &= faces["votes"].max(axis=1) >= 4
        self._ferplus, self._london = (np.flatnonzero(usable & s) for s in (~is_london, is_london))
        self._clear = [np.flatnonzero(usable & frontal & (t > CLEAR)) for t in self.targets.T]
        chosen = london["split"] == ("train" if split == "train" else "validation")
        self.photos = {name: column[chosen] for name, column in london.items()}
        mattes = np.load(work / "mattes.npy")[chosen]
        self.mattes = list(map(sharpen_matte, self.photos["portraits"], mattes))
        self.donors = self._donors(np.load(work / "portrait_landmarks.npy")[chosen])

    def reseed(self, *seed: int) -> None:
        self.rng = self.studio.rng = np.random.default_rng(seed)

    def mixed(self, count: int) -> list[Scene]:
        """Scenes of every kind, with the classes about evenly spread."""
        rng, chances = self.rng, evening_weights(self.targets[self._ferplus], 0.75)
        faces = np.where(
            rng.random(count) < LONDON_SHARE,
            rng.choice(self._london, count),
            rng.choice(self._ferplus, count, p=chances),
        )
        kinds = rng.choice(list(KINDS), count, p=list(KINDS.values()))
        others = {"acted": self._acted, "plain": self._plain, "real": self._real}
        return [
            self._lifted(face) if kind == "lifted" else others[kind]()
            for kind, face in zip(kinds, faces, strict=True)
        ]

    def as_it_is(self, face: int, yaw: float) -> Scene:
        """One face, drawn with no knowledge of its label."""
        pose, own = (yaw, self.rng.normal(0, 5)), self._lift(face)
        still = np.zeros(len(self.model.names))
        picture = self.studio.lifted(own, own, self._donor(yaw), pose, still, varied=False)
        return Scene("lifted", picture, self.targets[face], pose, face)

    def _lifted(self, face: int) -> Scene:
        rng, (yaw, pitch), target = self.rng, self._pose(), self.targets[face]
        yaw = max(yaw, abs(self.angles[face, 0]) - 8)  # a photo shows nothing of its far side
        if not self.varied:
            return self.as_it_is(face, yaw)
        upper = lower = self._lift(face)
        acted = np.zeros(len(self.model.names))
        if target.max() > CLEAR:
            label = target.argmax()
            acted += self._act(label) * max(rng.uniform(-0.5, 0.5), 0)
            # Scarce classes gain most from new pairs of eyes and mouths.
            if rng.random() < (0.6 if len(self._clear[label]) < 1000 else 0.25):
                other = rng.choice(self._clear[label])
                upper, lower = rng.permutation([upper, self._lift(other)])
                target = (target + self.targets[other]) / 2
        picture = self.studio.lifted(upper, lower, self._donor(yaw), (yaw, pitch), acted, True)
        return Scene("lifted", picture, target, (yaw, pitch), face)

    def _acted(self) -> Scene:
        rng, pose, label = self.rng, self._pose(), self.rng.integers(len(EXPRESSIONS))
        acted, like = self._act(label), []
        if rng.random() < 0.7:
            like = [self._lift(face) for face in rng.choice(self._clear[label], rng.integers(2, 6))]
            acted *= rng.uniform(0.25, 0.75)
        picture = self.studio.acted(self._donor(pose[0]), pose, acted, like)
        return Scene("acted", picture, _posed_target(label), pose)

    def _plain(self) -> Scene:
        pose = self.rng.uniform(0, 95), self.rng.uniform(-45, 45)
        label = self.rng.integers(len(EXPRESSIONS))
        return Scene("plain", self.studio.plain(pose, self._act(label)), _posed_target(label), pose)

    def _real(self) -> Scene:
        row = self.rng.integers(len(self.mattes))
        rgb, matte = self.photos["portraits"][row], self.mattes[row][..., None]
        rgb = (matte * rgb + (1 - matte) * self.studio.backdrop()[..., None]).clip(0, 255)
        pose = 0.92 * self.photos["yaw_deg"][row], np.nan  # people stop short of the mark
        return Scene("real", Picture(np.uint8(rgb), None), self.photos["votes"][row] / 10, pose)

    def _pose(self) -> Pose:
        rng = self.rng
        yaw = rng.uniform(*YAW_RANGES[rng.choice(list(YAW_RANGES), p=YAW_SHARES)])
        return yaw, rng.uniform(-40, 40) if rng.random() < 0.18 else rng.normal(0, 6)

    def _lift(self, face: int) -> Lift:
        """Mirrored, if that shows the half of the face that the photo saw better."""
        key = face, bool(self.angles[face, 0] < self.rng.uniform(-6, 6))
        if key not in self._lifts:
            self._lifts[key] = lift(self.model, self.crops[face], self.landmarks[face], key[1])
        return self._lifts[key]

    def _act(self, label: int) -> np.ndarray:
        return self.model.act(EXPRESSIONS[label], self.rng)

    def _donor(self, yaw: float) -> Donor:
        return self.rng.choice(
            self.donors[min(YAW_RANGES, key=lambda nominal: abs(nominal * 0.95 - yaw))]
        )

    def _donors(self, landmarks: np.ndarray) -> dict[int, list[Donor]]:
        photos, donors = self.photos, {yaw: [] for yaw in YAW_RANGES}
        portraits, is_neutral = photos["portraits"], photos["meant"] == "neutral"
        for row in np.flatnonzero(is_neutral):
            same = is_neutral & (photos["subject"] == photos["subject"][row])
            (front,), yaw = np.flatnonzero(same & (photos["yaw_deg"] == 0)), photos["yaw_deg"][row]
            frontal, photo = (
                (portraits[front], landmarks[front]),
                (portraits[row], self.mattes[row]),
            )
            donors[abs(yaw)].append(make_donor(self.model, *frontal, *photo, yaw))
        for yaw in (45, 90):
            for feature in (NEAR_LIPS, NEAR_EYE) * 2:
                donors[yaw] = snapped(donors[yaw], self.model.marked[feature])
            del donors[yaw][-len(donors[yaw]) // 14 :]  # their eyes were not found
        return donors


def _posed_target(label: int) -> np.ndarray:
    return np.eye(len(EXPRESSIONS))[label] * 0.93 + 0.01
