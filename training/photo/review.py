"""The model-made labels in fairface_labels.csv, which overrule what a network says of those faces.

Networks picked out the faces most likely to show an emotion or to be covered. A vision-language
model then saw them thirty to a sheet, and named what the muscles do: talking, blinking and looking
down are `neutral`, and a `slight` emotion is one that half of all viewers would not name.
Nobody has checked these labels, and the test tenth has none.
"""

import csv
from pathlib import Path

import numpy as np

from askance.labels import EXPRESSIONS

LABELS = Path(__file__).with_name("fairface_labels.csv")
SHARES = {"": 0.9, "clear": 0.85, "slight": 0.55}  # of a target; the rest is mostly neutral
SECOND_SHARE = 0.25  # of that, where two emotions are mixed
# How much more often a face is shown. Those that show an emotion are scarce.
EMPHASIS = {"clear": 12.0, "slight": 4.0, "covered": 5.0, "unreadable": 0.0}
USUAL_EMPHASIS = 1.5


def with_reviews(files: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """The mended `targets`, and a `review`: each face's emphasis, and whether it is covered."""
    targets, review = targets.copy(), np.full((len(files), 2), np.nan, np.float32)
    places, classes = {name: row for row, name in enumerate(files)}, np.array(EXPRESSIONS)
    for line in csv.DictReader(LABELS.read_text().splitlines()):
        row, label = places[line["name"]], line["label"]
        reason = label if label not in EXPRESSIONS or label == "happiness" else line["strength"]
        review[row] = EMPHASIS.get(reason, USUAL_EMPHASIS), label == "covered"
        if label in EXPRESSIONS:
            shown = (1 - SECOND_SHARE) * (classes == label)
            shown += SECOND_SHARE * (classes == (line["second"] or label))
            rest = (classes == "neutral") * 0.5 + targets[row] * 0.5
            share = SHARES[line["strength"]]
            targets[row] = share * shown + (1 - share) * rest
    return {"targets": targets, "review": review}
