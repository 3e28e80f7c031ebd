"""Step 1: gather the real faces, crop them as the detector does, and split them by person."""

import argparse
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from donors import ROOM, SIDE
from layout import CROP_SIZE, FER_SIZE
from PIL import Image
from scenery import any_part, read_scenery
from splits import fairface_split, london_split, pointing_split

from askance.datasets.load import load_dataset
from askance.detection.crop import crop_face
from askance.detection.detector import Detection, FaceDetector
from askance.detection.square import Square
from askance.io.photos import read_photo, to_rgb
from askance.labels import EXPRESSIONS

FER_LABELS = np.array(["anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"])
FAIRFACE_FACE = Square(64, 64, 105)  # where its pictures have their face
Columns = dict[str, np.ndarray]


def ferplus_faces(folder: Path) -> Columns:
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


def london_photos(folder: Path, detector: FaceDetector) -> Columns:
    """All but the test people's."""
    rows = []
    for sample in load_dataset(folder).samples:
        if (split := london_split(int(sample.subject))) != "test":
            rgb = read_photo(sample.path).pixels
            (face,) = detector.detect(rgb)
            rows.append(
                {
                    "crops": crop_face(rgb, face, FER_SIZE),
                    "votes": 10 * (np.array(EXPRESSIONS) == sample.expression),
                    "meant": sample.expression,
                    "split": split,
                    "subject": int(sample.subject),
                    "portraits": face.square.scaled(ROOM).cut(rgb, SIDE),
                    "yaw_deg": sample.pose.yaw_deg,
                }
            )
    return as_columns(rows)


def fairface_faces(folder: Path, detector: FaceDetector) -> Columns:
    """All but the test tenth. One in four is left whole, as a user's own crop would be."""
    rows = []
    for archive in map(ZipFile, sorted(folder.glob("*.zip"))):
        for name in archive.namelist():
            if (split := fairface_split(name)) != "test":
                rgb = to_rgb(Image.open(archive.open(name)))
                face = detector.look(rgb, FAIRFACE_FACE)
                crop = crop_face(rgb, face if len(rows) % 4 else None, CROP_SIZE)
                row = {"pictures": rgb, "crops": crop, "split": split, "found": as_row(face)}
                rows.append(row | {"name": name})
    return as_columns(rows)


def pointing_photos(folder: Path, detector: FaceDetector) -> Columns:
    """All but the test people's. Those who look straight up or down show no face."""
    rows = []
    for sample in load_dataset(folder).samples:
        split = pointing_split(int(sample.subject))
        if split != "test" and abs(sample.pose.pitch_deg) <= 60:
            rgb = read_photo(sample.path).pixels
            for face in detector.detect(rgb)[:1]:
                crop, aim = crop_face(rgb, face, CROP_SIZE), [*vars(sample.pose).values()]
                row = {"pictures": rgb, "crops": crop, "split": split, "found": as_row(face)}
                rows.append(row | {"aim_deg": aim})
    return as_columns(rows)


def faceless_crops(scenery: Path, people: list[np.ndarray], detector: FaceDetector) -> Columns:
    """Parts of scenery, and of what surrounds people's faces: hair, collars, walls."""
    rng, crops = np.random.default_rng(0), []
    for pictures, each in (read_scenery(scenery), 12), (people, 8):
        for rgb in pictures:
            faces = [face.square for face in detector.detect(rgb)]
            for part in (any_part(rgb, rng) for _ in range(each)):
                gaps = [np.hypot(part.x - f.x, part.y - f.y) / (part.side + f.side) for f in faces]
                if min(gaps, default=1) > 0.4:
                    crops.append(part.cut(rgb, CROP_SIZE, "L"))
    split = np.where(np.arange(len(crops)) // 100 % 16, "train", "validation")
    return {"crops": np.array(crops), "split": split}


def as_row(face: Detection | None) -> np.ndarray:
    """Centre, width, height, landmarks and score, as YuNet gives them."""
    if face is None:
        return np.full(15, np.nan)
    return np.r_[face.square.x, face.square.y, face.box[2:], face.landmarks.ravel(), face.score]


def as_columns(rows: list[dict]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferplus", type=Path, help="folder with fer2013.csv and fer2013new.csv")
    parser.add_argument("london", type=Path, help="the London Set, with its manifest")
    parser.add_argument("fairface", type=Path, help="folder with ZIP files of 128-pixel faces")
    parser.add_argument("pointing", type=Path, help="Pointing'04, with its manifest")
    parser.add_argument("scenery", type=Path, help="folder of JPEG pictures of anything")
    parser.add_argument("yunet", type=Path, help="YuNet's ONNX file")
    parser.add_argument("work", type=Path, help="folder for the recipe's files")
    args = parser.parse_args()
    detector = FaceDetector(args.yunet)
    faces, london = ferplus_faces(args.ferplus), london_photos(args.london, detector)
    frontal = london["yaw_deg"] == 0
    faces = {name: np.concatenate([faces[name], london[name][frontal]]) for name in faces}
    args.work.mkdir(parents=True, exist_ok=True)
    np.savez(args.work / "faces.npz", **faces)
    np.savez(args.work / "london.npz", **london)
    np.savez(args.work / "fairface.npz", **fairface_faces(args.fairface, detector))
    pointing, samples = pointing_photos(args.pointing, detector), load_dataset(args.london).samples
    np.savez(args.work / "pointing.npz", **pointing)
    paths = (sample.path for sample in samples if london_split(int(sample.subject)) == "train")
    people = [*(read_photo(path).pixels for path in paths), *pointing["pictures"][::5]]
    np.savez(args.work / "faceless.npz", **faceless_crops(args.scenery, people, detector))


if __name__ == "__main__":
    main()
