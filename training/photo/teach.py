"""Step 7: have the teacher read the training faces once, into SOURCE_taught.npy.

A row holds its logits, mostly averaged with the released network's, which errs on other faces.
The main components of its features follow.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from backbone import N_MIMICKED
from descent import trained
from label import HAPPINESS, NEUTRAL, released_logits
from lessons import features_of, with_places
from pose_network import PoseNetwork
from sklearn.decomposition import PCA
from sources import Source
from teacher import Teacher

TAUGHT = ("ferplus", "lifted", "acted", "fairface", "pointing")
MOST_FACES = 27_000  # of a source: all the real ones, and part of the renderings


def with_second_opinion(logits: np.ndarray, released: Path, source: Source) -> np.ndarray:
    """The mean of both networks, but not where the released one mistakes a resting face."""
    second = released_logits(released, source["crops"][: len(logits)])
    is_resting = source["targets"][: len(logits)].argmax(1) == NEUTRAL
    is_mistaken = is_resting & ~np.isin(second.argmax(1), (NEUTRAL, HAPPINESS))
    return np.where(is_mistaken[:, None], logits, (logits + second) / 2)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("released", type=Path, help="photo.onnx of askance 0.2.0")
    parser.add_argument("work", type=Path)
    work = (args := parser.parse_args()).work
    teacher = trained(Teacher(), work / "teacher.pt")
    sources = with_places(work, "train", trained(PoseNetwork(), work / "pose.pt"))
    sources = {name: sources[name] for name in TAUGHT}
    features = {
        name: features_of(teacher, source, np.arange(len(source["crops"]))[:MOST_FACES])
        for name, source in sources.items()
    }
    components = PCA(N_MIMICKED, random_state=0).fit(np.vstack([f[::4] for f in features.values()]))
    for name, own in features.items():
        mimicked = components.transform(own) / np.sqrt(components.explained_variance_.sum())
        logits = with_second_opinion(teacher.expression(own).numpy(), args.released, sources[name])
        np.save(work / f"{name}_taught.npy", np.hstack([logits, mimicked]))


if __name__ == "__main__":
    main()
