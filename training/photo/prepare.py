"""Step 1: gather FER+ and the London photos that may be trained on, and split them."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from donors import ROOM, SIDE

from askance.datasets.load import load_dataset
from askance.faces.crop import crop_face
from askance.faces.detect import FaceDetector
from askance.io.photos import read_photo
from askance.labels import EXPRESSIONS

FER_SIZE = 48
FER_LABELS = np.array(["anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"])


def ferplus_faces(folder: Path) -> dict[str, np.ndarray]:
    """Every row, with its votes. Test rows that repeat a training row get the split `unused`."""
    pictures, votes = (pd.read_csv(folder / name) for name in ("fer2013.csv", "fer2013new.csv"))
    crops = np.array([np.fromstring(text, np.uint8, sep=" ") for text in pictures["pixels"]])
    _, first, copy_of = np.unique(crops, return_index=True, return_inverse=True, axis=0)
    first, usage = first[copy_of], pictures["Usage"].to_numpy(str)
    split = np.where(usage[first] == "Training", "unused", usage)
    split = np.where(usage == "Training", np.where(first % 16, "train", "validation"), split)
    return {
        "crops": crops.reshape(-1, FER_SIZE, FER_SIZE),
        "votes": votes[list(EXPRESSIONS)].to_numpy(),
        "meant": FER_LABELS[pictures["emotion"]],
        "split": split,
        "subject": np.full(len(crops), -1),
    }


def london_photos(folder: Path) -> dict[str, np.ndarray]:
    """All but the test people, whose number leaves 2 when divided by 5."""
    detector, rows = FaceDetector(), []
    for sample in load_dataset(folder).samples:
        if (subject := int(sample.subject)) % 5 != 2:
            rgb = read_photo(sample.path).pixels
            (face,) = detector.detect(rgb)
            rows.append(
                {
                    "crops": crop_face(rgb, face, FER_SIZE),
                    "votes": 10 * (np.array(EXPRESSIONS) == sample.expression),
                    "meant": sample.expression,
                    "split": "validation" if subject % 20 == 1 else "train",
                    "subject": subject,
                    "portraits": replace(face.square, side=face.square.side * ROOM).cut(rgb, SIDE),
                    "yaw_deg": sample.pose.yaw_deg,
                }
            )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferplus", type=Path, help="folder with fer2013.csv and fer2013new.csv")
    parser.add_argument("london", type=Path, help="the London Set, with its manifest")
    parser.add_argument("work", type=Path, help="folder for the recipe's files")
    args = parser.parse_args()
    faces, london = ferplus_faces(args.ferplus), london_photos(args.london)
    frontal = london["yaw_deg"] == 0
    faces = {name: np.concatenate([faces[name], london[name][frontal]]) for name in faces}
    args.work.mkdir(parents=True, exist_ok=True)
    np.savez(args.work / "faces.npz", **faces)
    np.savez(args.work / "london.npz", **london)


if __name__ == "__main__":
    main()
