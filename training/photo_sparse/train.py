"""Train `photo-sparse` on FER+ and on the turned views that training/photo/render.py made."""

import argparse
import logging
from pathlib import Path

import numpy as np

from askance import SparsePyramid
from askance.labels import EXPRESSIONS
from askance.models.crops import as_crops

SETTINGS = {"crop_size": 48, "zoom": 2, "step": 4, "C": 1.0, "mirror": True}
LEAST_AGREEMENT = 0.7  # the share of a view's soft target that its label must have


def real_faces(work: Path, split: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Crops, labels and rows of the FER+ faces with more than five votes for one class."""
    faces = np.load(work / "faces.npz")
    votes, is_ferplus = faces["votes"], faces["subject"] < 0
    rows = np.flatnonzero((faces["split"] == split) & is_ferplus & (votes.max(axis=1) > 5))
    return faces["crops"][rows], np.take(EXPRESSIONS, votes[rows].argmax(axis=1)), rows


def turned_faces(work: Path, split: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Crops, labels and FER+ rows of the level, textured views; negative for a view of no row."""
    views = np.load(work / f"views_{split}.npz")
    targets, rows = views["targets"], views["face"]
    chosen = (
        views["found"]
        & np.isin(views["kind"], ("lifted", "acted"))
        & (np.abs(views["places"][:, 2]) < 1)
        & (targets.max(axis=1) >= LEAST_AGREEMENT)
    )
    rows = np.where(rows < 0, -1 - np.arange(len(rows)), rows)
    return (
        as_crops(views["crops"][chosen], SETTINGS["crop_size"]),
        np.take(EXPRESSIONS, targets[chosen].argmax(axis=1)),
        rows[chosen],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the folder of the photo recipe")
    parser.add_argument("output", type=Path)
    parser.add_argument("--views", type=int, default=30_000, help="turned views to train on")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    real = real_faces(args.work, "train")
    turned = [column[: args.views] for column in turned_faces(args.work, "train")]
    crops, labels, rows = map(np.concatenate, zip(real, turned, strict=True))
    model = SparsePyramid(**SETTINGS, n_jobs=args.jobs)
    model.fit(crops, labels, groups=rows, work_dir=args.work / "sparse")
    model.name_, model.version_ = "photo-sparse", "2"
    model.trained_on_ = (
        f"{len(real[0]):,} FER+ faces, and {len(turned[0]):,} turned views rendered from FER+, "
        "the Face Research Lab London Set and ICT-FaceKit"
    )
    model.save(args.output)


if __name__ == "__main__":
    main()
