"""Step 4: render faces at every pose, framed by the detector, into views_SPLIT.npz.

Each file holds `crops` (n, 96, 96), `targets` (n, 7), `units` (n, 18), `places` (n, 6), `found`,
`face` (the row of faces.npz, or -1) and `kind`:

- lifted: the shape and features of real faces on another person's head;
- acted: a person's head moved by an expression's action units, mostly with FER+ faces' folds;
- moved: a person's head moved by any action units;
- plain: an untextured head moved by an expression's action units;
- real: a London photo before another backdrop;
- avatar, in avatars_SPLIT.npz: a computer-drawn head of a random rig.

A place is yaw, pitch and roll in degrees, then the features' middle (right and down from the
crop's, in half sides) and the log of their size. It is NaN where unknown. places.npy holds those
of the real faces that MediaPipe measured, in their whole pictures.
"""

import argparse
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from casting import Casting
from framing import BATCH, avatar_views, features_in, mixed_views, turned_views
from prepare import as_columns

from askance.detection.square import Square
from askance.io.outputs import replacing
from askance.progress import progress
from askance.workers import Workers

AVATARS = 0.16  # for each other view


def write(path: Path, draw: partial, batches: Sequence) -> None:
    """Draw the batches that a stopped run has not left, then join them all."""
    parts = [path.with_suffix("") / f"{number}.npz" for number in range(len(batches))]
    pending = [
        (part, batch) for part, batch in zip(parts, batches, strict=True) if not part.exists()
    ]
    drawn = progress(Workers().map(draw, (batch for _, batch in pending)), path.stem, len(pending))
    for (part, _), rows in zip(pending, drawn, strict=True):
        with replacing(part) as unfinished:
            np.savez(unfinished, **as_columns(rows))
    loaded = [dict(np.load(part)) for part in parts]
    np.savez(path, **{name: np.concatenate([each[name] for each in loaded]) for name in loaded[0]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("face_model", type=Path, help="ICT-FaceKit as an .npz")
    parser.add_argument("gnm", type=Path, help="GNM's head as an .npz")
    parser.add_argument("yunet", type=Path, help="YuNet's ONNX file")
    parser.add_argument("work", type=Path)
    parser.add_argument("--views", type=int, default=100_000, help="for training")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for split, count in (("train", args.views), ("validation", args.views // 20)):
        casting = Casting(args.face_model, args.gnm, args.work, split)
        draw = partial(mixed_views, casting, args.yunet)
        write(args.work / f"views_{split}.npz", draw, range(count // BATCH))
        draw = partial(avatar_views, casting, args.yunet)
        write(args.work / f"avatars_{split}.npz", draw, range(round(AVATARS * count / BATCH)))

    real, sides = casting.faces, map(len, casting.faces.pictures)
    wholes = (Square(side / 2, side / 2, side) for side in sides)
    features = list(map(features_in, wholes, real.placements))
    np.save(args.work / "places.npy", np.hstack([real.angles, features]))
    faces = np.load(args.work / "faces.npz")
    tested = np.flatnonzero(np.char.endswith(faces["split"], "Test") & (faces["votes"].max(1) > 5))
    batches = np.array_split(tested[np.isfinite(casting.yaws[tested])], 10)
    write(args.work / "views_test.npz", partial(turned_views, casting, args.yunet), batches)


if __name__ == "__main__":
    main()
