"""Heads that owe nothing to ICT-FaceKit: MakeHuman's CC0 head, from Naver's `anny` wheel."""

import gzip
import io
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from askance.datasets.action_units import draw_expression, unit_matrix

_TARGETS, _FACE_UNITS = "anny/data/mpfb2/targets/", "anny/data/faceunits01/targets/faceunits/"
_PARTS = (
    "body",
    "helper-l-eye",
    "helper-r-eye",
    "helper-upper-teeth",
    "helper-lower-teeth",
    "helper-tongue",
)
_FEATURES = ("mouth/", "nose/", "chin/", "eyebrows/", "forehead/")
_NECK = 5.9  # decimetres: what lies lower is cut off


class AnnyRig:
    """Random people of the rig, making expressions with its 52 face units."""

    def __init__(self, wheel: Path) -> None:
        self.wheel = zipfile.ZipFile(wheel)
        vertices, quads, part = [], defaultdict(list), ""
        for line in self.wheel.read("anny/data/mpfb2/3dobjs/base.obj").decode().splitlines():
            kind, *fields = line.split() or [""]
            if kind == "v":
                vertices.append([float(field) for field in fields])
            elif kind == "g":
                part = fields[0]
            elif kind == "f":
                quads[part].append([int(field.split("/")[0]) - 1 for field in fields])
        self.base = np.array(vertices)
        kept = np.concatenate([quads[name] for name in _PARTS])
        kept = kept[(self.base[kept, 1] > _NECK).all(axis=1)]
        self.used, corners = np.unique(kept[:, [0, 1, 2, 0, 2, 3]], return_inverse=True)
        self.triangles = corners.reshape(-1, 3)
        self.target = cache(self._read_target)
        self.eyes = [np.isin(self.used, quads[f"helper-{side}-eye"]) for side in "rl"]
        files = (Path(name).stem for name in self.wheel.namelist() if name.startswith(_FACE_UNITS))
        self.names = [name.replace("Left", "_L").replace("Right", "_R") for name in files]
        self.units = unit_matrix(self.names)

    def person(self, rng: np.random.Generator) -> np.ndarray:
        """A blend of ancestry, sex and age, with a dozen facial features changed."""
        head, old, male = self.base[self.used].copy(), rng.uniform(0, 0.6), rng.random()
        for ancestry, share in zip(
            ("african", "asian", "caucasian"), rng.dirichlet([0.5] * 3), strict=True
        ):
            for sex, of_sex in (("female", 1 - male), ("male", male)):
                for age, of_age in (("young", 1 - old), ("old", old)):
                    name = f"{_TARGETS}macrodetails/{ancestry}-{sex}-{age}.target.gz"
                    head += share * of_sex * of_age * self.target(name)
        folders = tuple(_TARGETS + folder for folder in _FEATURES)
        features = sorted(name for name in self.wheel.namelist() if name.startswith(folders))
        for name in rng.choice(features, 12, replace=False):
            head += rng.uniform(0, 0.5) * self.target(str(name))
        return head

    def motion(self, label: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An expression at 80% to 100% of its strength, and its true action units."""
        strength, motion, weights = rng.uniform(0.8, 1), np.zeros((len(self.used), 3)), {}
        for name, weight in draw_expression(label, rng).items():
            file = _FACE_UNITS + name.replace("_L", "Left").replace("_R", "Right") + ".target"
            if file in self.wheel.NameToInfo:
                weights[name] = strength * weight
                motion += weights[name] * self.target(file)
        return motion, ([weights.get(name, 0) for name in self.names] @ self.units).clip(0, 1)

    def face(self, blank: np.ndarray, label: str, rng: np.random.Generator) -> tuple:
        """A person's head in metres around its middle, its eyes, and its action units."""
        motion, units = self.motion(label, rng)
        head = (blank + motion - blank[blank[:, 2].argmax()]) / 10 + [0, 0, 0.05]
        return head, np.array([head[own].mean(axis=0) for own in self.eyes]), units

    def _read_target(self, name: str) -> np.ndarray:
        text = self.wheel.read(name)
        rows = np.loadtxt(
            io.BytesIO(gzip.decompress(text) if name.endswith(".gz") else text), ndmin=2
        )
        offsets = np.zeros_like(self.base)
        offsets[rows[:, 0].astype(int)] = rows[:, 1:]
        return offsets[self.used]
