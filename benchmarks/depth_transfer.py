"""A depth model, with no hints, on heads that it was not trained on.

    python benchmarks/depth_transfer.py DATA ANNY_WHEEL [--model NAME|FILE]

DATA holds `gnm`, `artist-head` and `scans`. The wheel is from `pip download --no-deps anny`.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from anny_rig import AnnyRig

from askance import DepthFrame, HeadPose, Scan, analyze, load_model
from askance.datasets.load import load_dataset
from askance.geometry.sensor import KINECT, place_head, render_depth, sense
from askance.labels import ACTION_UNITS, EXPRESSIONS

sys.path.append(str(Path(__file__).parents[1] / "training/depth"))
from gnm import Gnm

NO_EMOTION = ("suck", "funneler", "lips_roll_in", "pucker", "blow", "mouth_left", "mouth_right")
EMOTIONS = {"happy": "happiness", "surprise": "surprise", "disgust": "disgust"}


def depth_frame(head, triangles, pose, rng, noise=0.001):
    placed = place_head(head, pose, np.array([0, 0, -0.7]))
    return DepthFrame(sense(render_depth(placed, triangles, KINECT), 1.5, noise, rng), KINECT)


def report_anny(rig, model, n_people):
    rng, rows, true_units = np.random.default_rng(52), defaultdict(list), []
    for _ in range(n_people):
        blank = rig.person(rng)
        for label in EXPRESSIONS:
            head, _, units = rig.face(blank, label, rng)
            true_units.append(units)
            sources = {"scan": Scan(head, rig.triangles)}
            for yaw in (0, 60):
                pose = HeadPose(yaw * rng.choice([-1, 1]))
                sources[f"depth frame at {yaw}°"] = depth_frame(head, rig.triangles, pose, rng)
            for kind, source in sources.items():
                rows[kind].append(next(analyze(source, model=model)))
    for kind, own in rows.items():
        recalls = (np.reshape([row.expression for row in own], (n_people, -1)) == EXPRESSIONS).mean(
            0
        )
        by_class = ", ".join(f"{n} {r:.0%}" for n, r in zip(EXPRESSIONS, recalls, strict=True))
        print(f"anny, {kind}: {recalls.mean():.1%} ({by_class})")
        found = {
            unit: np.corrcoef([getattr(row, unit) or 0 for row in own], truth)[0, 1]
            for unit, truth in zip(ACTION_UNITS, np.transpose(true_units), strict=True)
            if truth.any() and own[0].au01 is not None
        }
        if found:
            each = ", ".join(f"{unit} {r:.2f}" for unit, r in found.items())
            print(f"  action units correlate {np.mean([*found.values()]):.2f} ({each})")


def report_gnm(gnm, model, n_tries=12):
    """New draws from GNM's sampler, on its own head, which training never shows."""
    rng = np.random.default_rng(52)

    def read(name):
        motions = (np.tensordot(gnm.sample(name, rng), gnm.basis, 1) for _ in range(n_tries))
        scans = (Scan(gnm.template + motion, gnm.triangles) for motion in motions)
        return [next(analyze(scan, model=model)) for scan in scans]

    rows = [row for name in NO_EMOTION for row in read(name)]
    n_wrong = sum(row.expression != "neutral" and (row.confidence or 1) > 0.5 for row in rows)
    print(f"GNM, mouth movements that are no emotion: {n_wrong} of {len(rows)} are read as one")
    for name, label in EMOTIONS.items():
        print(f"GNM, {name}: {sum(row.expression == label for row in read(name))} of {n_tries}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--model", default="depth")
    parser.add_argument("--people", type=int, default=50)
    args = parser.parse_args()
    model = load_model(args.model)
    report_anny(AnnyRig(args.wheel), model, args.people)
    report_gnm(Gnm(args.data / "gnm/gnm.npz"), model)
    scans = [(s.path, s.expression) for s in load_dataset(args.data / "artist-head").samples]
    scans += [
        (args.data / "scans" / name, "neutral") for name in ("james.obj", "lee_perry_smith.ply")
    ]
    for path, label in scans:
        row = next(analyze(path, model=model))
        print(f"{path.name}, {label}: {row.expression} {row.confidence or 0:.2f}")


if __name__ == "__main__":
    main()
