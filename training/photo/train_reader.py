"""Step 5: teach the reader expressions, on the close-ups that the finder gives."""

import numpy as np
import torch
from augment import chance, spoil
from close_up import FRONTAL_DEG, shrunk
from descent import descend, start, trained
from finder import Finder
from net import Net
from reader import Reader
from sources import Batches, Source, load_sources
from torch import Tensor
from torch.nn import functional

BATCH = {"ferplus": 88, "lifted": 114, "acted": 45, "plain": 4, "real": 5}
# How far a close-up is shaken, in the order of the finder's outputs.
SHAKES = (7.0, 0.0, 0.0, 0.085, 0.04, 0.045, 0.055, 0.0)
EARLY_LAYERS_SETTLE = 0.2  # of the run


def loss_of(net: Net, batches: Batches) -> Tensor:
    crops, found, targets = batches.draw("crops", "found", "targets")
    found += torch.randn_like(found) * found.new_tensor(SHAKES)
    either_way = (found[:, 0].abs() < FRONTAL_DEG + 8) & chance(len(found), 0.5)
    facing = torch.where((found[:, 0] < 0) ^ either_way, -1.0, 1.0)
    views, _ = spoil(net.close_up(crops, found, facing), blurred_share=0.025, covered_share=0.025)
    logits = net.reader.expression(functional.dropout(net.reader(views), 0.2))
    return functional.cross_entropy(logits + batches.log_priors, targets)


def report(net: Net, sources: dict[str, Source]) -> str:
    """Mean recall on the clearly labelled validation faces, and on those turned 60° or more."""
    parts = []
    for name, source in sources.items():
        rows = np.flatnonzero(source["targets"].max(1) > 0.7)[:2000]
        logits = torch.cat([net(part)[0] for part in torch.tensor(source["crops"][rows]).split(64)])
        labels = source["targets"][rows].argmax(1)
        right = logits.argmax(1).cpu().numpy() == labels
        turned = abs(source["places"][rows, 0]) >= 60
        recalls = [
            np.mean([right[chosen & (labels == k)].mean() for k in np.unique(labels[chosen])])
            for chosen in (labels >= 0, turned)
            if chosen.sum() > 30
        ]
        parts.append(f"{name} " + " ".join(f"{recall:.1%}" for recall in recalls))
    return ", ".join(parts)


@torch.no_grad()
def with_found(sources: dict[str, Source], finder: Finder) -> dict[str, Source]:
    for source in sources.values():
        parts = torch.tensor(source["crops"]).split(256)
        source["found"] = torch.cat([finder.both_ways(shrunk(p)) for p in parts]).cpu().numpy()
    return sources


def main() -> None:
    work, steps = start(__doc__, 6_400_000, BATCH)
    reader, finder = Reader(), trained(Finder(), work / "finder.pt")
    reader.load_backbone()
    net, validation = Net(finder, reader), load_sources(work, "validation")
    batches = Batches(with_found(load_sources(work, "train"), finder), BATCH)

    def loss_at(share: float) -> Tensor:
        if share > EARLY_LAYERS_SETTLE:
            reader.settle_early_layers()
        return loss_of(net, batches)

    checkpoint = work / "reader.pt"
    descend(
        reader, loss_at, lambda: report(net, validation), checkpoint, steps, rate=1e-3, decay=0.15
    )


if __name__ == "__main__":
    main()
