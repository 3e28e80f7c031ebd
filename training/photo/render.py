"""Step 3: render faces at every pose, framed by the detector, into views_SPLIT.npz.

Each file holds `crops` (n, 96, 96), `targets` (n, 7), `places` (n, 6), `found`, `face` (the row of
faces.npz, or -1) and `kind`:

- lifted: the shape and features of FER+ faces on a London head;
- acted: a London head moved by action units, mostly with the folds of FER+ faces;
- plain: an untextured head moved by action units;
- real: a London photo before another backdrop.

A place is yaw, pitch and roll in degrees, then the features' middle (right and down from the
crop's, in half sides) and the log of their size. It is NaN where unknown. places.npy holds those
of faces.npz.
"""

import argparse
import logging
from functools import partial
from pathlib import Path

import numpy as np
from casting import Casting
from framing import LOT, features_in, mixed_views, unchanged_views
from prepare import FER_SIZE

from askance.faces.square import Square
from askance.progress import progress
from askance.workers import Workers


def write(path: Path, draw: partial, lots: list) -> None:
    drawn = progress(Workers().map(draw, lots), path.stem, len(lots))
    rows = [row for lot in drawn for row in lot]
    np.savez(path, **{name: np.array([row[name] for row in rows]) for name in rows[0]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("face_model", type=Path, help="ICT-FaceKit as an .npz")
    parser.add_argument("work", type=Path)
    parser.add_argument("--views", type=int, default=150_000, help="for training")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for split, count in (("train", args.views), ("validation", args.views // 25)):
        casting = Casting(args.face_model, args.work, split)
        write(args.work / f"views_{split}.npz", partial(mixed_views, casting), range(count // LOT))

    whole = Square(FER_SIZE / 2, FER_SIZE / 2, FER_SIZE)
    features = [features_in(whole, placement) for placement in casting.placements]
    np.save(args.work / "places.npy", np.hstack([casting.angles, features]))
    faces = np.load(args.work / "faces.npz")
    is_test = np.char.endswith(faces["split"], "Test") & (faces["votes"].max(axis=1) > 5)
    lots = np.array_split(np.flatnonzero(is_test & np.isfinite(casting.angles[:, 0])), 10)
    for name, yaws in (("test", (60, 90)), ("test_frontal", (0, 10))):
        write(args.work / f"views_{name}.npz", partial(unchanged_views, casting, yaws), lots)


if __name__ == "__main__":
    main()
