"""How well the locator finds eyes and pose, what that costs in accuracy, and its false alarms."""

import argparse
from pathlib import Path

import numpy as np
from depth_scenes import EYE_DISTANCE, frame, person, somewhere, thing

from askance import DepthFrame, HeadPose, PatchForest, load_model
from askance.datasets.faces3d import load_mesh
from askance.datasets.load import load_dataset
from askance.evaluation.statistics import calibration_error
from askance.geometry.pose import angle_between
from askance.geometry.sensor import KINECT, place_head
from askance.locator.clouds import depth_cloud, line_of_sight
from askance.locator.locate import LocatedFace, Locator
from askance.locator.locate_scan import locate_in_scan


def main(scans: Path, n_views: int) -> None:
    rng = np.random.default_rng(12)
    samples = [s for s in load_dataset(scans).samples if s.intensity in (0, 3, 4)]
    held_out = sorted({s.subject for s in samples})[::2]
    learned = [s for s in samples if s.subject not in held_out]
    tested = [s for s in samples if s.subject in held_out]
    forest = PatchForest().fit(
        [load_mesh(s).view(HeadPose()) for s in learned], [s.expression for s in learned]
    )
    models, errors, right = {"paper's forest": forest, "depth": load_model("depth")}, [], []
    trust = []
    for sample in rng.choice(tested, n_views):
        head, position = load_mesh(sample), somewhere(0.6, 1.3, 0.4, rng)
        pose = HeadPose(
            rng.uniform(-90, 90), rng.uniform(-60, 60), rng.choice([0, 90, -90]) + rng.normal(0, 8)
        )
        depth, eyes = (
            frame(person(head, pose, position), rng),
            place_head(head.eyes * EYE_DISTANCE, pose, position),
        )
        truth, found = (
            LocatedFace(eyes, line_of_sight(eyes) @ pose.matrix),
            Locator().detect(DepthFrame(depth, KINECT)),
        )
        clouds = [depth_cloud(depth, KINECT, face) for face in (truth, *found[:1])]
        right.append(
            [np.append(m.predict(clouds) == sample.expression, False)[:2] for m in models.values()]
        )
        if found:
            confidence = models["depth"].predict_proba(clouds[1:]).max()
            trust.append((right[-1][-1][1], confidence))
        errors.append((np.inf, 180, 0))
        if found:
            eye_error = np.linalg.norm(found[0].eyes - eyes, axis=1).max() / EYE_DISTANCE
            errors[-1] = (
                eye_error,
                angle_between(found[0].rotation, truth.rotation),
                found[0].quality,
            )
    eye, turn, quality = np.transpose(errors)
    print(f"{n_views} views, {np.isinf(eye).mean():.1%} missed")
    print(f"both eyes within 0.12: {np.mean(eye <= 0.12):.1%}; median error {np.median(eye):.3f}")
    print(f"median rotation error {np.median(turn):.1f}°, median quality {np.median(quality):.2f}")
    for name, (true, located) in zip(models, np.mean(right, axis=0), strict=True):
        print(f"{name}: {true:.1%} with true eyes and pose, {located:.1%} located")
    print(f"depth, located: calibration error {calibration_error(*np.transpose(trust)):.3f}")

    alarms = []
    for number in range(n_views // 2):
        meshes = [thing(somewhere(0.7, 1.3, 0.6, rng), rng) for _ in range(rng.integers(1, 5))]
        if number % 4 == 0:  # someone facing away
            away = HeadPose(rng.uniform(150, 210), rng.uniform(-20, 20))
            meshes += person(load_mesh(rng.choice(tested)), away, somewhere(0.6, 1.3, 0.4, rng))
        alarms.append(bool(Locator().detect(DepthFrame(frame(meshes, rng), KINECT))))
    shapes = [bool(locate_in_scan(*thing(np.zeros(3), rng))) for _ in range(n_views // 10)]
    print(f"false alarms in scenes: {sum(alarms)} of {len(alarms)}")
    print(f"false alarms on shapes: {sum(shapes)} of {len(shapes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="a DATASET of scans with eyes and intensities")
    parser.add_argument("--views", type=int, default=1000)
    args = parser.parse_args()
    main(args.scans, args.views)
