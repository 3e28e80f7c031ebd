"""Which face is shown on whose head, at what pose, and what the network should answer."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from avatars import draw_avatar
from donors import Donor, everyday_donor, make_donor, sharpen_matte, snapped
from gnm import CLASSES, CarriedMovements, Gnm
from head_model import HeadModel
from label import NEUTRAL, evening_weights
from lifting import Lift, lift
from real_faces import RealFaces, columns_of
from scenes import Picture, Pose, Studio
from varied_heads import PLAIN, USUAL, VariedHeads

from askance.datasets.action_units import draw_speech, draw_units, unit_matrix
from askance.datasets.face_model import read_face_model
from askance.labels import EXPRESSIONS, UNIT_NUMBERS

KINDS = {"lifted": 0.665, "acted": 0.23, "moved": 0.06, "plain": 0.025, "real": 0.02}
YAW_RANGES = {0: (0, 24), 45: (24, 64), 90: (64, 100)}  # by the donor's nominal yaw
YAW_SHARES = (0.17, 0.25, 0.58)
STEEP_SHARE = 0.33  # of poses, spread over a pitch of ±60°
LONDON_SHARE, EVERYDAY_SHARE = 0.03, 0.17  # of lifted faces
EVERYDAY_DONOR_SHARE, GLASSES_SHARE = 0.33, 0.1
SAMPLED_SHARE, REAL_STYLE_SHARE = 0.25, 0.45  # of acted faces: drawn by GNM, or moved in its style
NEAR_EYE, NEAR_LIPS = np.r_[36:42], np.r_[48, 61, 67]  # landmarks
CLEAR = 0.7  # the least target of a face that stands for its class
IS_UPPER_UNIT = np.isin(UNIT_NUMBERS, (1, 2, 4, 5, 7, 9, 43))
ANGER, FEAR = (EXPRESSIONS.index(name) for name in ("anger", "fear"))


@dataclass(frozen=True)
class Scene:
    """`face` is the row of faces.npz that it shows, or -1. What is not known is NaN."""

    kind: str
    picture: Picture
    target: np.ndarray
    units: np.ndarray
    pose: Pose
    face: int = -1


class Casting:
    """Scenes of the faces and people of one split. Test faces go on validation people's heads."""

    def __init__(self, face_model: Path, gnm: Path, work: Path, split: str) -> None:
        self.faces = faces = RealFaces(work)
        self.targets, self.varied = faces.targets, split == "train"
        is_resting = (self.targets[:, NEUTRAL] > 0.9) & (faces.split == "train")
        self.model = HeadModel(face_model, faces.landmarks[is_resting & (faces.source == "london")])
        faces.place(self.model)
        self.yaws, self.rng, self._lifts = faces.angles[:, 0], np.random.default_rng(0), {}
        frontal = abs(self.yaws) < 25
        resting = [self._lift(face) for face in np.flatnonzero(is_resting & frontal)[:400]]
        self.studio = Studio(self.model, resting, self.rng)
        ict = read_face_model(face_model)
        self.real = CarriedMovements(Gnm(gnm), ict, self.model.marked, self.rng)
        self.heads = VariedHeads(ict, self.real, np.random.default_rng(0))

        placed = (faces.split == split) & (abs(self.yaws) < 65) & (self.targets.max(axis=1) > 0.45)
        placed &= faces.emphasis > 0
        usable, everyday = placed & (abs(self.yaws) < 55), faces.source == "fairface"
        self._ferplus = np.flatnonzero(usable & (faces.source == "ferplus"))
        self._london = np.flatnonzero(usable & (faces.source == "london"))
        self._everyday = np.flatnonzero(usable & everyday & frontal)
        self._hosts = np.flatnonzero(placed & everyday & (self.targets[:, NEUTRAL] > CLEAR))
        labelled = usable & frontal & ~everyday
        self._clear = [np.flatnonzero(labelled & (t > CLEAR)) for t in self.targets.T]
        # Posed fear stretches the lips and posed anger presses them, which FER+ seldom shows.
        smile, stretch, apart, jaw = (
            faces.units[:, UNIT_NUMBERS.index(n)] for n in (12, 20, 25, 26)
        )
        self._posed_mouths = {
            FEAR: np.flatnonzero(labelled & (stretch > 0.3) & (smile < 0.35) & (jaw < 0.5)),
            ANGER: np.flatnonzero(labelled & (self.targets[:, ANGER] > 0.4) & (apart < 0.05)),
        }

        london = columns_of(work, "london", "london_labels", "london_measured")
        chosen = london["split"] == ("train" if split == "train" else "validation")
        self.photos = {name: column[chosen] for name, column in london.items() if name != "names"}
        mattes = np.load(work / "mattes.npy")[chosen]
        self.mattes = list(map(sharpen_matte, self.photos["portraits"], mattes))
        self.donors = self._donors()

    def reseed(self, *seed: int) -> None:
        self.rng = self.studio.rng = np.random.default_rng(seed)

    def mixed(self, count: int) -> list[Scene]:
        """Scenes of every kind, with the classes about evenly spread."""
        rng, chances = self.rng, evening_weights(self.targets[self._ferplus], 0.8)
        emphasis = self.faces.emphasis[self._everyday]
        everyday = rng.choice(self._everyday, count, p=emphasis / emphasis.sum())
        faces = np.select(
            [rng.random(count) < LONDON_SHARE, rng.random(count) < EVERYDAY_SHARE * self.varied],
            [rng.choice(self._london, count), everyday],
            rng.choice(self._ferplus, count, p=chances),
        )
        kinds = rng.choice(list(KINDS), count, p=list(KINDS.values()))
        draw = {
            "acted": self._acted,
            "moved": self._moved,
            "plain": self._plain,
            "real": self._real,
        }
        return [
            self._dressed(self._lifted(face) if kind == "lifted" else draw[kind]())
            for kind, face in zip(kinds, faces, strict=True)
        ]

    def avatars(self, count: int) -> list[Scene]:
        """Computer-drawn heads, half of them on plain rigs."""
        rng, scenes = self.rng, []
        to_units = unit_matrix(self.heads.names)
        for family in PLAIN, USUAL:
            labels = rng.integers(len(EXPRESSIONS), size=count // 2)
            meshes, motions = self.heads.batch([EXPRESSIONS[k] for k in labels], family, rng)
            for label, mesh, units in zip(labels, meshes, motions @ to_units, strict=True):
                pose = rng.uniform(0, rng.choice([60, 95])), rng.normal(0, 15)
                picture = draw_avatar(self.heads, mesh, pose, self.studio)
                scenes.append(
                    Scene("avatar", picture, _posed_target(label), units.clip(0, 1), pose)
                )
        return scenes

    def as_it_is(self, face: int, yaw: float) -> Scene:
        """One face, drawn with no knowledge of its label."""
        pose, own = (yaw, self.rng.normal(0, 5)), self._lift(face)
        still = np.zeros(len(self.model.names))
        picture = self.studio.lifted(own, own, self._donor(yaw), pose, still, varied=False)
        return Scene("lifted", picture, self.targets[face], self.faces.units[face], pose, face)

    def _lifted(self, face: int) -> Scene:
        rng, target = self.rng, self.targets[face]
        least_yaw = abs(self.yaws[face]) - 8  # a photo shows nothing of its far side
        if not self.varied:
            return self.as_it_is(face, max(self._pose()[0], least_yaw))
        upper = lower = face
        label, acted = int(target.argmax()), self._in_passing(int(target.argmax()))
        if target.max() > CLEAR and self.faces.source[face] != "fairface":
            acted += self._act(label) * max(rng.uniform(-0.5, 0.5), 0)
            if label in self._posed_mouths and rng.random() < 0.3:
                lower = rng.choice(self._posed_mouths[label])
                acted = self._act(label) * rng.uniform(0.2, 0.6)
            # Scarce classes gain most from new pairs of eyes and mouths.
            elif rng.random() < (0.6 if len(self._clear[label]) < 1000 else 0.25):
                other = rng.choice(self._clear[label])
                upper, lower = rng.permutation([face, other])
                target = (target + self.targets[other]) / 2
        units = np.where(IS_UPPER_UNIT, self.faces.units[upper], self.faces.units[lower])
        eyes = self._lift(upper)
        mouth = eyes if lower == upper else self._lift(lower)
        donor, pose = self._head(least_yaw)
        picture = self.studio.lifted(eyes, mouth, donor, pose, acted, True)
        return Scene("lifted", picture, target, self._units(acted, units), pose, face)

    def _acted(self) -> Scene:
        rng, label = self.rng, self.rng.integers(len(EXPRESSIONS))
        acted, like, units = self._act(label), [], 0.0
        acted, further = self._as_scanned(EXPRESSIONS[label], acted)
        if rng.random() < 0.7:
            faces = rng.choice(self._clear[label], rng.integers(2, 6))
            like, units = list(map(self._lift, faces)), 0.8 * self.faces.units[faces].mean(axis=0)
            share = rng.uniform(0.25, 0.75)
            acted, further = share * acted, share * further
        acted += self._in_passing(label)
        donor, pose = self._head()
        picture = self.studio.acted(donor, pose, acted, like, further)
        return Scene("acted", picture, _posed_target(label), self._units(acted, units), pose)

    def _as_scanned(self, expression: str, acted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Blendshape weights, and how much further each vertex moves on the faces that GNM saw."""
        rng, model, real = self.rng, self.model, self.real
        if expression in CLASSES and rng.random() < SAMPLED_SHARE:
            sampled, nearest = real.draw(expression, rng)
            # GNM's lowered lip corners come without sad brows.
            acted = acted * (model.moves_upper if expression == "sadness" else rng.uniform(0, 0.25))
            return acted + nearest, np.tensordot(sampled, real.basis, 1) - model.motion(nearest)
        if rng.random() < REAL_STYLE_SHARE:
            further = np.tensordot(np.float32(acted), real.blendshapes, 1) - model.motion(acted)
            return acted, further * rng.uniform(0.5, 1)
        return acted, np.zeros_like(model.mean)

    def _moved(self) -> Scene:
        """Units that make no expression, so that each is learned by itself."""
        acted, (donor, pose) = self.model.weights(draw_units(self.rng)), self._head()
        unknown = np.full(len(EXPRESSIONS), np.nan)
        picture = self.studio.acted(donor, pose, acted, [])
        return Scene("moved", picture, unknown, self._units(acted), pose)

    def _plain(self) -> Scene:
        pose = self.rng.uniform(0, 100), self.rng.uniform(-60, 60)
        acted = self._act(label := self.rng.integers(len(EXPRESSIONS)))
        picture = self.studio.plain(pose, acted)
        return Scene("plain", picture, _posed_target(label), self._units(acted), pose)

    def _real(self) -> Scene:
        row, photos = self.rng.integers(len(self.mattes)), self.photos
        rgb, matte = photos["portraits"][row], self.mattes[row][..., None]
        rgb = (matte * rgb + (1 - matte) * self.studio.backdrop()[..., None]).clip(0, 255)
        pose = 0.92 * photos["yaw_deg"][row], np.nan  # people stop short of the mark
        picture = Picture(np.uint8(rgb), None)
        return Scene("real", picture, photos["targets"][row], photos["units"][row], pose)

    def _dressed(self, scene: Scene) -> Scene:
        if self.varied and scene.picture.nearness is not None and self.rng.random() < GLASSES_SHARE:
            return replace(scene, picture=self.studio.with_glasses(scene.picture, scene.pose))
        return scene

    def _in_passing(self, label: int) -> np.ndarray:
        """What any face may do whatever it shows: look down, blink, talk."""
        rng, drawn = self.rng, {}
        if (eyes := rng.random()) < 0.13:
            drawn = {"eyeLookDown": rng.uniform(0.5, 1.1), "eyeBlink": rng.uniform(0, 0.25)}
        elif eyes < 0.17:
            drawn = {"eyeBlink": rng.uniform(0.8, 1.05)}
        if rng.random() < (0.3 if label == NEUTRAL else 0.05):
            drawn |= draw_speech(rng)
        return self.model.weights(drawn)

    def _units(self, acted: np.ndarray, shown: np.ndarray | float = 0.0) -> np.ndarray:
        """The action units of a face that shows some already, and is moved further."""
        return (shown + acted @ self.model.to_units).clip(0, 1)

    def _head(self, least_yaw: float = 0.0) -> tuple[Donor, Pose]:
        """An everyday photo at its own pose, or a London head at any."""
        if self.rng.random() < EVERYDAY_DONOR_SHARE * self.varied:
            host = max(self.rng.choice(self._hosts, 5), key=lambda face: abs(self.yaws[face]))
            if abs(self.yaws[host]) >= least_yaw:
                donor = everyday_donor(self.model, *self.faces.turned_right(host, self.model))
                return donor, donor.pose
        yaw, pitch = self._pose()
        return self._donor(yaw := max(yaw, least_yaw)), (yaw, pitch)

    def _pose(self) -> Pose:
        rng = self.rng
        yaw = rng.uniform(*YAW_RANGES[rng.choice(list(YAW_RANGES), p=YAW_SHARES)])
        return yaw, rng.uniform(-60, 60) if rng.random() < STEEP_SHARE else rng.normal(0, 7)

    def _lift(self, face: int) -> Lift:
        """Mirrored, if that shows the half of the face that the photo saw better."""
        key = face, bool(self.yaws[face] < self.rng.uniform(-6, 6))
        if key not in self._lifts:
            self._lifts[key] = lift(self.model, *self.faces.small(face), key[1])
        return self._lifts[key]

    def _act(self, label: int) -> np.ndarray:
        return self.model.act(EXPRESSIONS[label], self.rng)

    def _donor(self, yaw: float) -> Donor:
        return self.rng.choice(
            self.donors[min(YAW_RANGES, key=lambda nominal: abs(nominal * 0.95 - yaw))]
        )

    def _donors(self) -> dict[int, list[Donor]]:
        photos, donors = self.photos, {yaw: [] for yaw in YAW_RANGES}
        portraits, is_neutral = photos["portraits"], photos["meant"] == "neutral"
        for row in np.flatnonzero(is_neutral):
            same = is_neutral & (photos["subject"] == photos["subject"][row])
            (front,), yaw = np.flatnonzero(same & (photos["yaw_deg"] == 0)), photos["yaw_deg"][row]
            frontal, photo = (
                (portraits[front], photos["landmarks"][front]),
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
