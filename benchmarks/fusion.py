"""Colour, depth and both, on rendered heads of a rig that neither model learned from.

    python benchmarks/fusion.py ANNY_WHEEL [PEOPLE]

The heads turn up to 75° and tilt up to 20°. Their skin is of one colour, with no brows or folds.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from anny_rig import AnnyRig
from depth_transfer import depth_frame

from askance import HeadPose, Scan, analyze
from askance.analysis.demonstration import simulated_colour
from askance.labels import EXPRESSIONS


def main(wheel, n_people=30):
    rig, rng, right = AnnyRig(Path(wheel)), np.random.default_rng(53), defaultdict(list)
    for _ in range(int(n_people)):
        blank = rig.person(rng)
        for label in EXPRESSIONS:
            head, eyes, _ = rig.face(blank, label, rng)
            pose = HeadPose(*rng.uniform(-1, 1, 2) * (75, 20))
            rgb = simulated_colour(Scan(1000 * head, rig.triangles), 1000 * eyes, pose)
            depth, noisy = (depth_frame(head, rig.triangles, pose, rng, n) for n in (0.001, 0.006))
            dark = np.uint8((rgb / 40 + rng.normal(2, 2, rgb.shape)).clip(0))
            sources = {
                "colour": rgb,
                "depth": depth,
                "both": replace(depth, color=rgb),
                "both, colour blurred": replace(depth, color=cv2.GaussianBlur(rgb, (0, 0), 6)),
                "both, colour dark": replace(depth, color=dark),
                "both, 6 mm of noise in depth": replace(noisy, color=rgb),
                "both, depth out of range": replace(depth, depth=0 * depth.depth, color=rgb),
            }
            for name, source in sources.items():
                right[name].append(next(analyze(source)).expression == label)
    for name, answers in right.items():
        print(f"{name}: {np.mean(answers):.1%} of {len(answers)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
