"""How well action units part each expression from rest, beside MediaPipe's blendshapes.

    python benchmarks/action_units.py WORK MEDIAPIPE_PYTHON FACE_LANDMARKER_TASK

The faces are FER+'s test faces as they are, and rendered at 60° to 90° (WORK/views_test.npz).
Each of an expression's usual units should be higher on its faces than on neutral ones: the figure
is the mean area under the ROC curve. A face that is not found has all units at 0.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from askance.labels import EXPRESSIONS, UNIT_NUMBERS
from askance.models.registry import shipped_predictor

sys.path.append(str(Path(__file__).parents[1] / "training/photo"))
from label import measures

USUAL_UNITS = {
    "anger": (4, 7),
    "disgust": (4, 9, 10),
    "fear": (1, 5, 20),
    "happiness": (6, 12),
    "sadness": (1, 4, 15),
    "surprise": (1, 2, 5, 26),
}
PEER = """
import sys, numpy as np
from landmarks import NAMES, measure
landmarks, blendshapes = measure(sys.argv[1], np.load(sys.argv[2])["crops"])
np.savez(sys.argv[2], landmarks=landmarks, blendshapes=blendshapes, names=NAMES)
"""
MOST_A_CLASS = 250


def peer_units(python, task, crops):
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "faces.npz"), crops=crops)
        command = [python, "-c", PEER, Path(task).resolve(), path]
        subprocess.run(command, cwd=sys.path[-1], check=True, capture_output=True)
        return measures(dict(np.load(path)))


def areas(units, labels):
    def area(label, number):
        at = np.isin(labels, (label, "neutral"))
        return roc_auc_score(labels[at] == label, units[at, UNIT_NUMBERS.index(number)])

    found = {label: np.mean([area(label, n) for n in own]) for label, own in USUAL_UNITS.items()}
    each = ", ".join(f"{label} {value:.2f}" for label, value in found.items())
    return f"{np.mean([*found.values()]):.3f} ({each})"


def main(work, python, task):
    faces, views = (dict(np.load(Path(work, f"{name}.npz"))) for name in ("faces", "views_test"))
    labels = np.array(EXPRESSIONS)[faces["votes"].argmax(axis=1)][views["face"]]
    rows = np.hstack([np.flatnonzero(labels == label)[:MOST_A_CLASS] for label in EXPRESSIONS])
    for name, crops, found in (
        ("As they are", faces["crops"][views["face"][rows]], 1),
        ("At 60° to 90°", views["crops"][rows], views["found"][rows, None]),
    ):
        ours = shipped_predictor("photo").outputs(crops)["units"] * found
        theirs = peer_units(python, task, crops)
        print(f"{name}, {len(rows)} faces. askance: {areas(ours, labels[rows])}")
        print(f"  MediaPipe, which finds {np.isfinite(theirs[:, 0]).mean():.0%}: ", end="")
        print(areas(np.nan_to_num(theirs), labels[rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
