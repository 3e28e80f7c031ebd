"""What a person's resting face is worth: `python benchmarks/baseline.py LONDON SCANS [--sweep]`.

LONDON: each person's frontal neutral photo is the baseline for their other nine.
SCANS, from `askance synth`: the frontal neutral scan is the baseline for turned views of it and
of each expression. `--sweep` tries other leads, on the people who are not reported on.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import askance
from askance.datasets.faces3d import load_mesh
from askance.datasets.load import load_dataset
from askance.labels import EXPRESSIONS
from askance.postprocess.baseline import RESTING_LEAD, resting_weights

# For each person, rows of (true class, scores), the first of which is the baseline.
People = dict[str, list[tuple[int, list[float]]]]


def is_reported(subject: str) -> bool:
    return int(subject.lstrip("s")) % 5 == 2


def photo_scores(london: Path, model: str, reported: bool) -> People:
    people = defaultdict(list)
    samples = [s for s in load_dataset(london).samples if is_reported(s.subject) == reported]
    for sample in sorted(samples, key=lambda sample: "neutral_front" not in sample.path.name):
        row = next(askance.analyze(sample.path, model=model))
        scores = list(row.probabilities.values()) if row.status == "ok" else [np.nan] * 7
        people[sample.subject].append((EXPRESSIONS.index(sample.expression), scores))
    return people


def scan_scores(scans: Path, reported: bool) -> People:
    model, rng, people = askance.load_model("depth"), np.random.default_rng(0), defaultdict(list)
    columns = [list(model.classes_).index(label) for label in EXPRESSIONS]
    for sample in sorted(load_dataset(scans).samples, key=lambda sample: sample.intensity):
        if is_reported(sample.subject) == reported and sample.intensity in (0, 3):
            poses = [askance.HeadPose(*rng.uniform(-1, 1, 2) * (60, 30)) for _ in range(3)]
            poses = [askance.HeadPose()] * (sample.intensity == 0) + poses
            scores = model.predict_proba(list(map(load_mesh(sample).view, poses)))[:, columns]
            people[sample.subject] += [(EXPRESSIONS.index(sample.expression), s) for s in scores]
    return people


def recalls(people: People, lead: float | None) -> str:
    right = defaultdict(list)
    for (_, resting), *others in people.values():
        weights = 1 if lead is None else resting_weights(np.array([resting]), 0, lead)
        for label, scores in others:
            weighed = np.multiply(scores, weights)
            right[label].append(np.isfinite(weighed).all() and weighed.argmax() == label)
    neutral, *moving = (100 * np.mean(right[label]) for label in sorted(right))
    mean = np.mean([neutral, *moving])
    return f"neutral {neutral:.1f}%, others {np.mean(moving):.1f}%, mean {mean:.1f}%"


if __name__ == "__main__":
    sweep = "--sweep" in sys.argv
    for name, people in {
        "photo": photo_scores(Path(sys.argv[1]), "photo", not sweep),
        "photo-sparse": photo_scores(Path(sys.argv[1]), "photo-sparse", not sweep),
        "depth (synthetic)": scan_scores(Path(sys.argv[2]), not sweep),
    }.items():
        for lead in (None, 0, 0.25, 0.5, 0.75, 1, 1.5) if sweep else (None, RESTING_LEAD):
            print(f"{name}, {len(people)} people, lead {lead}: {recalls(people, lead)}")
