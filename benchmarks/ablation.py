"""What each part of MapExperts adds, in five folds by subject.

Every face is tested frontal, with eye noise, and at one random pose in each 15° block of SET2. The
lesser models get a sixth of those poses and the two hardest corners, which keeps the run short.
"""

import argparse
from collections import defaultdict
from copy import copy
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from askance import HeadPose, MapExperts, MapNetwork
from askance.datasets.faces3d import load_mesh
from askance.datasets.load import load_dataset
from askance.evaluation.statistics import calibration_error
from askance.faces.in_depth import shows_enough

YAWS, PITCHES = (
    np.split(np.arange(-most, most + 1, 5), range(3, most * 2 // 5, 3)) for most in (90, 60)
)
BLOCKS = list(product(YAWS, PITCHES))
SIZES = np.array([len(yaws) * len(pitches) for yaws, pitches in BLOCKS])
FROM_ABOVE_IN_PROFILE = (0, len(BLOCKS) - len(PITCHES))
FULL = "the whole method"


class Remembering(MapExperts):
    """Keeps its training views, so that one linear model can be fitted without rendering again."""

    def _learn(self, *lesson):
        super()._learn(*lesson)
        self.single = copy(self).set_params(n_experts=1)
        MapExperts._learn(self.single, *lesson)


def fitted_models(faces: list, labels: np.ndarray, network: bool) -> dict:
    if network:
        return {FULL: MapNetwork().fit(faces, labels)}
    full = Remembering().fit(faces, labels)
    return {
        "one linear model on the folded map": MapExperts(n_views=0, n_experts=1, align=False).fit(
            faces, labels
        ),
        "+ alignment": MapExperts(n_views=0, n_experts=1).fit(faces, labels),
        "+ turned training views": full.single,
        FULL: full,
    }


def views_to_test(mesh, number: int):
    """Each cloud, with its name or block, and whether all models read it."""
    rng, frontal = np.random.default_rng(number), mesh.view(HeadPose())
    yield "frontal", frontal, True
    yield "eye noise", replace(frontal, eyes=frontal.eyes + rng.uniform(-0.12, 0.12, (2, 3))), True
    for block, (yaws, pitches) in enumerate(BLOCKS):
        for_all = (block + number) % 6 == 0 or block in FROM_ABOVE_IN_PROFILE
        yield block, mesh.view(HeadPose(rng.choice(yaws), rng.choice(pitches))), for_all


def answers_for(models: dict, mesh, number: int, label: str) -> list[tuple]:
    rows = []
    for place, cloud, for_all in views_to_test(mesh, number):
        for name, model in models.items() if for_all else [(FULL, models[FULL])]:
            heights = model.face_map(cloud)
            scores = model.score_map(heights)
            correct = model.classes_[scores.argmax()] == label
            rows.append((name, place, correct, scores.max(), shows_enough(heights)))
    return rows


def main(scans: Path, network: bool) -> None:
    meshes, labels = [], []
    for sample in load_dataset(scans).samples:
        if sample.intensity in (0, 3, 4):
            mesh = load_mesh(sample)
            meshes += [mesh, mesh.mirrored()] if sample.expression == "neutral" else [mesh]
            labels += [sample.expression] * (len(meshes) - len(labels))
    labels, right, turned = np.array(labels), defaultdict(lambda: defaultdict(list)), []
    for learned, tested in GroupKFold(5).split(meshes, groups=[mesh.subject for mesh in meshes]):
        faces = [meshes[k].view(HeadPose()) for k in learned]
        models = fitted_models(faces, labels[learned], network)
        tasks = (delayed(answers_for)(models, meshes[k], k, labels[k]) for k in tested)
        with threadpool_limits(1):
            rows = Parallel(-1, prefer="threads")(tasks)
        for name, place, correct, confidence, reliable in chain.from_iterable(rows):
            right[name][place].append(correct)
            if name == FULL and isinstance(place, int):
                turned.append((correct, confidence, reliable, SIZES[place]))

    print("frontal, SET2, profile from above, frontal with eye noise 0.12")
    for name, answers in right.items():
        blocks = np.array([np.mean(answers[block]) for block in range(len(BLOCKS))])
        row = [np.mean(answers["frontal"]), np.average(blocks, weights=SIZES)]
        row += [blocks[list(FROM_ABOVE_IN_PROFILE)].mean(), np.mean(answers["eye noise"])]
        print(
            *(f"{share:.1%}" for share in row),
            name,
            f"(worst block {blocks.min():.1%})" * (name == FULL),
        )
    correct, confidence, reliable, size = np.transpose(turned)
    print(f"calibration error over SET2: {calibration_error(correct, confidence):.3f}")
    for side, name in ((reliable == 1, "reliable"), (reliable == 0, "not reliable")):
        share = size[side].sum() / size.sum()
        print(f"{name}: {share:.1%} of views, {correct[side].mean():.1%} right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="a DATASET of scans with eyes and intensities")
    parser.add_argument("--network", action="store_true", help="test MapNetwork instead")
    args = parser.parse_args()
    main(args.scans, args.network)
