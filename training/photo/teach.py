"""Step 7: have the teacher read the training faces once, into SOURCE_taught.npy.

A row holds its logits, then the main components of its features.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from backbone import N_MIMICKED
from descent import trained
from lessons import features_of, with_places
from pose_network import PoseNetwork
from sklearn.decomposition import PCA
from teacher import Teacher

MOST_FACES = 27_000  # of a source: all the real ones, and part of the renderings


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    teacher = trained(Teacher(), work / "teacher.pt")
    sources = with_places(work, "train", trained(PoseNetwork(), work / "pose.pt"))
    del sources["faceless"], sources["moved"], sources["plain"]
    features = {
        name: features_of(teacher, source, np.arange(len(source["crops"]))[:MOST_FACES])
        for name, source in sources.items()
    }
    components = PCA(N_MIMICKED, random_state=0).fit(np.vstack([f[::4] for f in features.values()]))
    for name, own in features.items():
        mimicked = components.transform(own) / np.sqrt(components.explained_variance_.sum())
        np.save(work / f"{name}_taught.npy", np.hstack([teacher.expression(own), mimicked]))


if __name__ == "__main__":
    main()
