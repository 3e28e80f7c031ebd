"""The faces that the network learns from, by source, and batches of them."""

from pathlib import Path

import numpy as np
import torch
from targets import evening_weights, soft_targets
from torch import Tensor

from askance.models.crops import as_crops
from askance.models.fitted_network import CROP_SIZE

Source = dict[str, np.ndarray]


def load_sources(work: Path, split: str) -> dict[str, Source]:
    """Crops, targets and places of FER+ as it is, and of each kind of view that render.py makes."""
    faces, views = dict(np.load(work / "faces.npz")), dict(np.load(work / f"views_{split}.npz"))
    rows = (faces["split"] == split) & (faces["subject"] < 0) & (faces["votes"].sum(1) >= 5)
    ferplus = {
        "crops": as_crops(faces["crops"][rows], CROP_SIZE),
        "targets": soft_targets(faces)[rows],
        "places": np.load(work / "places.npy")[rows],
    }
    return {"ferplus": ferplus} | {
        kind: {name: views[name][views["found"] & (views["kind"] == kind)] for name in ferplus}
        for kind in np.unique(views["kind"]).tolist()
    }


class Batches:
    """Draws batches with so many faces of each source, and knows each source's class prior.

    London shows only two classes. Its prior of nil for the other five leaves their scores
    untouched, so its photos cannot teach that a real profile is always neutral or happy.
    """

    def __init__(self, sources: dict[str, Source], counts: dict[str, int]) -> None:
        self.sources, self.counts = sources, counts
        self.chances = dict.fromkeys(counts)
        self.chances["ferplus"] = evening_weights(sources["ferplus"]["targets"], 0.4)
        priors = [np.average(sources[k]["targets"], 0, self.chances[k]) for k in counts]
        log_priors = np.log(np.add(priors, 1e-30))
        self.log_priors = torch.tensor(np.repeat(log_priors, list(counts.values()), 0)).float()

    def draw(self, *columns: str) -> list[Tensor]:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))  # follows the seed of the run
        rows = {
            name: rng.choice(len(self.sources[name]["crops"]), count, p=self.chances[name])
            for name, count in self.counts.items()
        }
        return [
            torch.tensor(np.concatenate([self.sources[k][column][rows[k]] for k in rows])).float()
            for column in columns
        ]
