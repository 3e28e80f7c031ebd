"""The faces that the network learns from, by source, and batches of them."""

from pathlib import Path

import numpy as np
import torch
from backbone import N_MIMICKED
from defects import covered, shaken, stretched, trimmed
from descent import new_rng
from label import evening_weights
from layout import CROP_SIZE
from pose_network import N_PLACE, PoseNetwork
from real_faces import columns_of
from spatial_transformer import shrunk
from torch import Tensor

from askance.labels import ACTION_UNITS, DEFECTS, EXPRESSIONS
from askance.models.crops import as_crops

Source = dict[str, np.ndarray]
COLUMNS = {
    "targets": len(EXPRESSIONS),
    "units": len(ACTION_UNITS),
    "places": 6,
    "review": 2,
    "taught": len(EXPRESSIONS) + N_MIMICKED,
}
EVERYDAY = ("fairface", "pointing")
NO_FACE, COVERED, BLURRED, STRETCHED = range(len(DEFECTS))


def load_sources(work: Path, split: str) -> dict[str, Source]:
    """Crops and `COLUMNS` of each set of real pictures, and of each kind of rendered view."""
    faces, places = columns_of(work, "faces", "faces_labels"), np.load(work / "places.npy")
    faces["places"] = places[: len(faces["split"])]
    faces["split"][(faces["subject"] >= 0) | (faces["votes"].sum(1) < 5)] = ""
    sets = {"ferplus": faces, "faceless": columns_of(work, "faceless")}
    sets |= {name: columns_of(work, name, f"{name}_labels") for name in EVERYDAY}
    # Of FairFace's crops, only the whole pictures are framed as their places are.
    known = sets["fairface"]["places"] = places[len(faces["split"]) :]
    known[np.arange(len(known)) % 4 > 0] = np.nan
    sources = {name: _rows(each, each["split"] == split) for name, each in sets.items()}
    for views in (columns_of(work, f"{name}_{split}") for name in ("views", "avatars")):
        kinds = np.unique(views["kind"]).tolist()
        sources |= {kind: _rows(views, views["kind"] == kind) for kind in kinds}
    return sources


def _rows(columns: Source, rows: np.ndarray) -> Source:
    unknown = {name: np.broadcast_to(np.nan, (len(rows), n)) for name, n in COLUMNS.items()}
    source = {name: np.float32(columns.get(name, unknown[name])[rows]) for name in COLUMNS}
    return source | {"crops": as_crops(columns["crops"][rows], CROP_SIZE)}


@torch.no_grad()
def estimate_places(source: Source, network: PoseNetwork, rows: np.ndarray | slice) -> None:
    """Put the network's estimate in the `places` of some rows."""
    parts = torch.tensor(source["crops"][rows]).split(256)
    found = torch.cat([network.both_ways(shrunk(part)) for part in parts])
    roll = found[:, 3].atan2(found[:, 2]).rad2deg()
    places = torch.column_stack([found[:, :2], roll, found[:, 4:N_PLACE]])
    source["places"][rows] = places.cpu().numpy()


class Batches:
    """Draws batches with so many faces of each source, and knows each source's class prior.

    London shows only two classes. Its prior of nil for the other five leaves their scores
    untouched, so its photos cannot teach that a real profile is always neutral or happy. Everyday
    faces get only a share of that `allowance`: they are there to move the boundary of neutral.
    """

    def __init__(
        self, sources: dict[str, Source], counts: dict[str, int], allowance: float = 0.0
    ) -> None:
        self.sources, self.counts = sources, counts
        self.names = np.repeat(list(counts), list(counts.values()))
        self.chances = dict.fromkeys(counts)
        self.chances["ferplus"] = evening_weights(np.float64(sources["ferplus"]["targets"]), 0.4)
        for name in EVERYDAY:  # more often, the more they are turned or lowered
            yaw, pitch = np.radians(np.nan_to_num(np.float64(sources[name]["places"][:, :2]))).T
            weights = 1 + 4 * np.sin(yaw) ** 2 + 6 * np.sin(pitch.clip(max=0)) ** 2
            weights *= np.nan_to_num(sources[name]["review"][:, 0], nan=1)
            self.chances[name] = weights / weights.sum()
        priors = np.array([np.average(sources[k]["targets"], 0, self.chances[k]) for k in counts])
        is_everyday = np.isin(list(counts), EVERYDAY)
        priors[is_everyday] = (priors[is_everyday] + 0.005) ** allowance
        log_priors = np.log(np.nan_to_num(priors, nan=1) + 1e-30)
        self.log_priors = torch.tensor(np.repeat(log_priors, list(counts.values()), 0)).float()

    def draw(self, covered_share: float, other_share: float) -> dict[str, Tensor]:
        """Crops, `COLUMNS` and `defects`. `other_share` are shaken, and as many stretched."""
        rng = new_rng()
        rows = {
            name: rng.choice(len(self.sources[name]["crops"]), count, p=self.chances[name])
            for name, count in self.counts.items()
        }
        batch = {
            column: np.concatenate([self.sources[k][column][rows[k]] for k in rows], dtype="f4")
            for column in ("crops", *COLUMNS)
        }
        defects = batch["defects"] = np.zeros((len(self.names), len(DEFECTS)), np.float32)
        defects[self.names == "fairface", BLURRED] = np.nan  # many are, as they come
        defects[:, COVERED] = batch["review"][:, 1] == 1
        defects[self.names == "faceless"] = 1, np.nan, np.nan, np.nan
        things = self.sources["faceless"]["crops"]
        for index in np.flatnonzero(self.names != "faceless"):
            crop, place, luck = batch["crops"][index], batch["places"][index], rng.random()
            if luck < covered_share and np.isfinite(place).all():
                crop[:] = covered(crop, place, things[rng.integers(len(things))], rng)
                defects[index, COVERED] = 1
            elif luck > 1 - other_share:
                crop[:], defects[index, BLURRED] = shaken(crop, rng.uniform(9, 24), rng), 1
            elif luck > 1 - 2 * other_share:
                crop[:], defects[index, STRETCHED] = stretched(crop, rng), 1
                place[:] = np.nan
            elif rng.random() < 0.1:
                crop[:] = shaken(crop, rng.uniform(1, 4), rng)
            if rng.random() < 0.15:
                crop[:] = trimmed(crop, rng)
        return {name: torch.tensor(column) for name, column in batch.items()}


def known_loss(loss: object, given: Tensor, wanted: Tensor, **options: float) -> Tensor:
    """A loss for each number, and 0 where the wanted one is NaN."""
    return loss(given, wanted.nan_to_num(), reduction="none", **options) * wanted.isfinite()
