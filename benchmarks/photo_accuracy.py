"""The figures of docs/photo.md, on people and faces that the model never saw.

    python benchmarks/photo_accuracy.py LONDON WORK SCANS [--model NAME|FILE]

WORK is the folder that training/photo/render.py wrote, and SCANS a DATASET of frontal scans.
"""

import argparse
from pathlib import Path

import numpy as np
from askance.detection.photo_faces import FaceReader
from PIL import Image, ImageFilter, ImageOps

import askance
from askance.datasets.load import load_dataset
from askance.datasets.rendered import grey_views
from askance.evaluation.statistics import calibration_error, rate
from askance.io.photos import to_rgb
from askance.labels import EXPRESSIONS

HALVES = {
    "lower": (0, 0.5, 1, 1),
    "upper": (0, 0, 1, 0.5),
    "left": (0, 0, 0.5, 1),
    "right": (0.5, 0, 1, 1),
}


def share(right, subjects, classes=None):
    """The share that is right, or its mean over classes, with a 95% interval by subject."""
    result = rate(right, np.unique_inverse(subjects)[1], classes)
    return "{:.1%} ({:.1%} to {:.1%})".format(result["value"], *result["interval"])


def by_class(right, labels):
    return ", ".join(f"{name} {right[labels == name].mean():.0%}" for name in np.unique(labels))


def covered(image, box, half, rng):
    x, y, width, height = box
    corners = np.array(HALVES[half]) * 1.2 - 0.1
    image = image.copy()
    colour = tuple(rng.integers(0, 256, 3).tolist())
    image.paste(colour, (corners * ([width, height] * 2) + [x, y] * 2).astype(int).tolist())
    return image


class London:
    """Some people's photos, read as they are and after changes. A missed face counts as wrong."""

    def __init__(self, model, samples):
        self.model, self.reader, self.samples = model, FaceReader(model), samples
        self.labels = np.array([sample.expression for sample in samples])
        self.yaws = np.array([sample.pose.yaw_deg for sample in samples])
        self.faces = self.read(lambda image, index: image)

    def read(self, change):
        found = []
        for index, sample in enumerate(self.samples):
            with Image.open(sample.path) as image:
                found.append(next(iter(self.reader.read(to_rgb(change(image, index)))), None))
        return found

    def answers(self, faces):
        return np.array([self.model.classes_[f.probabilities.argmax()] if f else "" for f in faces])

    def report_views(self):
        answers = self.answers(self.faces)
        right, chances = answers == self.labels, np.array([f.probabilities for f in self.faces])
        yaws = np.array([face.pose.yaw_deg for face in self.faces])
        front = {
            (s.subject, s.expression): p
            for s, p in zip(self.samples, chances, strict=True)
            if not s.pose.yaw_deg
        }
        drift = np.abs(chances - [front[s.subject, s.expression] for s in self.samples]).sum(1) / 2
        subjects = np.array([sample.subject for sample in self.samples])
        for view in (0, 45, 90):
            at = abs(self.yaws) == view
            print(
                f"London at {view}°: {share(right[at], subjects[at])} of {at.sum()}; "
                f"{by_class(right[at], self.labels[at])}; "
                f"median |yaw| {np.median(abs(yaws[at])):.0f}°; drift {drift[at].mean():.2f}"
            )
        print("  by yaw:", by_class(right, self.yaws))
        sure = chances.max(axis=1)
        draws = np.random.default_rng(0).random((1000, len(sure))) < sure
        print(
            f"  mean confidence {sure.mean():.1%}; calibration error "
            f"{calibration_error(right, sure):.3f}, where so few photos would give a perfect model "
            f"{np.mean([calibration_error(drawn, sure) for drawn in draws]):.3f}"
        )
        print(f"  yaw's sign right: {np.mean((yaws * self.yaws > 0)[self.yaws != 0]):.1%}")
        mirrored = self.answers(self.read(lambda image, index: ImageOps.mirror(image)))
        print(f"  same expression in a mirror: {np.mean(mirrored == answers):.1%}")

    def report_changes(self):
        rng, boxes = np.random.default_rng(0), [face.box for face in self.faces]
        changes = {"unchanged": lambda image, i: image}
        changes["rolled by any angle"] = lambda image, i: image.rotate(
            rng.uniform(0, 360), Image.Resampling.BILINEAR, fillcolor=image.getpixel((5, 5))
        )
        for sigma in (0.01, 0.02, 0.03, 0.05):
            changes[f"blurred, σ {sigma:.0%} of the face"] = lambda image, i, sigma=sigma: (
                image.filter(ImageFilter.GaussianBlur(sigma * boxes[i][3]))
            )
        for pixels in (48, 32, 20):
            changes[f"face {pixels} pixels high"] = lambda image, i, pixels=pixels: ImageOps.scale(
                image, pixels / boxes[i][3]
            )
        changes["half covered"] = lambda image, i: covered(
            image, boxes[i], rng.choice(list(HALVES)), rng
        )
        sides = {True: [], False: []}
        for name, change in changes.items():
            faces = self.read(change)
            right = self.answers(faces) == self.labels
            for face, is_right in zip(faces, right, strict=True):
                if face:
                    sides[face.reliable].append(is_right)
            found, reliable = np.mean([(bool(f), bool(f and f.reliable)) for f in faces], axis=0)
            print(f"{name}: found {found:.1%}, reliable {reliable:.1%}, right {right.mean():.1%}")
        for reliable, right in sides.items():
            print(f"reliable={reliable}: {np.mean(right):.1%} right of {len(right)}")


def report_detection(samples):
    reader, counts = FaceReader(), {}
    for sample in samples:
        with Image.open(sample.path) as image:
            counts.setdefault(sample.pose.yaw_deg, []).append(len(reader.read(to_rgb(image))) == 1)
    for yaw, single in sorted(counts.items()):
        print(f"Exactly one face at {yaw:.0f}°: {sum(single)} of {len(single)}")


def report_ferplus(model, work):
    faces, views, frontal = (
        dict(np.load(work / f"{name}.npz"))
        for name in ("faces", "views_test", "views_test_frontal")
    )
    labels = np.array(EXPRESSIONS)[faces["votes"].argmax(axis=1)]
    clear = (faces["votes"].max(axis=1) > 5) & (faces["subject"] < 0)
    rows = np.flatnonzero(clear & np.char.endswith(faces["split"], "Test"))
    prior = [np.sum(labels[clear & (faces["split"] == "train")] == name) for name in model.classes_]
    chances, truth = model.predict_proba(faces["crops"][rows]), labels[rows]

    private = faces["split"][rows] == "PrivateTest"
    for name, weights in (("FER+'s prior", prior), ("equal prior", 1)):
        scores = chances[private] * weights
        right = model.classes_[scores.argmax(axis=1)] == truth[private]
        error = calibration_error(right, scores.max(axis=1) / scores.sum(axis=1))
        print(
            f"FER+ test set, {name}: {share(right, rows[private])}; calibration error {error:.3f}"
        )

    lifted = np.isin(rows, views["face"])
    print(f"{lifted.mean():.1%} could be lifted, and {views['found'].mean():.1%} of those found")
    turned, ahead = (
        np.where(v["found"], model.predict(v["crops"]), "missed") for v in (views, frontal)
    )
    answers = model.classes_[chances.argmax(axis=1)]
    for name, given, wanted in (
        ("both test splits", answers, truth),
        ("those lifted, as they are", answers[lifted], truth[lifted]),
        ("those at 0° to 10°", ahead, truth[lifted]),
        ("those at 60° to 90°", turned, truth[lifted]),
    ):
        right = given == wanted
        recall = share(right, np.arange(len(right)), wanted)
        print(f"Mean recall, {name}: {recall}; {by_class(right, wanted)}")


def report_angles(scans):
    rng, network, errors = np.random.default_rng(0), askance.load_model("photo"), []
    for sample in rng.choice(scans.samples, 100):
        angles = rng.uniform((-90, -30, -20), (90, 30, 20), (10, 3))
        views = grey_views(sample, [askance.HeadPose(*row) for row in angles], network.crop_size)
        errors += list(abs(network.predict_with_pose(views).angles_deg - angles))
    print(f"Rendered scans, median error of yaw, pitch and roll: {np.median(errors, 0).round(1)}°")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("london", "work", "scans"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="photo")
    args = parser.parse_args()
    model, samples = askance.load_model(args.model), load_dataset(args.london).samples
    report_detection(samples)
    london = London(model, [sample for sample in samples if int(sample.subject) % 5 == 2])
    london.report_views()
    london.report_changes()
    report_ferplus(model, args.work)
    report_angles(load_dataset(args.scans))


if __name__ == "__main__":
    main()
