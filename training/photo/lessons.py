"""What the teacher and the backbone are both shown, what they should answer, and how they do."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from augment import chance, expose
from label import HAPPINESS, NEUTRAL
from pose_network import PoseNetwork, as_outputs
from sources import COVERED, EVERYDAY, Batches, Source, estimate_places, known_loss, load_sources
from spatial_transformer import SpatialTransformer
from torch import Tensor, nn
from torch.nn import functional

# How far a close-up is shaken, in the order of the pose network's outputs.
SHAKES = (7.0, 0.0, 0.0, 0.075, 0.035, 0.04, 0.05)
EITHER_WAY_DEG = 25  # a face turned less is shown both ways round
UNITS_IMPORTANCE = 0.25

transformer = cache(SpatialTransformer)


def with_places(work: Path, split: str, pose: PoseNetwork) -> dict[str, Source]:
    """A split's sources, with the places that the pose network finds in them."""
    sources = load_sources(work, split)
    for source in sources.values():
        estimate_places(source, pose, slice(None))
    return sources


def close_ups(batch: dict[str, Tensor]) -> Tensor:
    """As a network learns from them: shaken, and in other light."""
    found = as_outputs(batch["places"])
    found += torch.randn_like(found) * found.new_tensor(SHAKES)
    either_way = (found[:, 0].abs() < EITHER_WAY_DEG) & chance(len(found), 0.5)
    facing = torch.where((found[:, 0] < 0) ^ either_way, -1.0, 1.0)
    return expose(transformer()(batch["crops"], found, facing), chance(len(found), 0.02))


def expression_loss(
    reader: nn.Module, features: Tensor, batch: dict[str, Tensor], batches: Batches
) -> Tensor:
    """How wrong the expression and the action units are, for each face that shows them."""
    logits = reader.expression(functional.dropout(features, 0.2)) + batches.log_priors
    wrong = -(logits.log_softmax(1) * batch["targets"].nan_to_num()).sum(1)
    binary = functional.binary_cross_entropy_with_logits
    wrong += UNITS_IMPORTANCE * known_loss(binary, reader.units(features), batch["units"]).sum(1)
    return wrong * (batch["defects"][:, COVERED] == 0)


@torch.no_grad()
def features_of(reader: nn.Module, source: Source, rows: np.ndarray) -> Tensor:
    """The features of some rows, from their close-ups as they are."""
    features = []
    for part in np.array_split(rows, 1 + len(rows) // 48):
        found = as_outputs(torch.tensor(source["places"][part]))
        crops, facing = torch.tensor(source["crops"][part]).float(), found[:, 0].sign()
        features.append(reader(transformer()(crops, found, facing)))
    return torch.cat(features)


def report(reader: nn.Module, sources: dict[str, Source], count: int) -> str:
    """Mean recall on clear validation faces, and at 60° or more; everyday faces read as calm."""
    parts = []
    for name in ("ferplus", "lifted", "acted", "real", *EVERYDAY):
        source = sources[name]
        rows = np.flatnonzero(source["targets"].max(1) > 0.7)[:count]
        labels = source["targets"][rows].argmax(1)
        given = reader.expression(features_of(reader, source, rows)).argmax(1).cpu().numpy()
        if name in EVERYDAY:
            labels, given = 0 * labels, ~np.isin(given, (NEUTRAL, HAPPINESS))
        recalls = [
            np.mean(
                [(given[chosen & (labels == k)] == k).mean() for k in np.unique(labels[chosen])]
            )
            for chosen in (labels >= 0, abs(source["places"][rows, 0]) >= 60)
            if chosen.sum() > 30
        ]
        parts.append(f"{name} " + " ".join(f"{recall:.1%}" for recall in recalls))
    return ", ".join(parts)
