"""Step 4: teach the finder a crop's pose, the place of its features, and its clarity."""

import numpy as np
import torch
from augment import reframe, spoil
from close_up import shrunk
from descent import descend, start
from finder import UNITS, Finder, as_outputs
from sources import Batches, Source, load_sources
from torch import Tensor
from torch.nn import functional

BATCH = {"ferplus": 70, "lifted": 100, "acted": 50, "plain": 26, "real": 10}
IMPORTANCE = (1.0, 1.0, 1.0, 2.0, 0.7, 0.7, 0.5)


def loss_of(finder: Finder, batches: Batches) -> Tensor:
    crops, places = reframe(*batches.draw("crops", "places"))
    crops, clear = spoil(crops, blurred_share=0.05, covered_share=0.08)
    given, wanted = finder(crops), as_outputs(places) / crops.new_tensor(UNITS[:-1])
    error = functional.smooth_l1_loss(
        given[:, :-1], wanted.nan_to_num(), reduction="none", beta=0.05
    )
    place = (error * wanted.isfinite() * error.new_tensor(IMPORTANCE)).sum(1).mean()
    return place + functional.binary_cross_entropy_with_logits(given[:, -1], clear.float())


def report(finder: Finder, sources: dict[str, Source]) -> str:
    """Median errors of the angles in degrees, and of the features' place in hundredths."""
    parts = []
    for name, source in sources.items():
        found = finder.both_ways(shrunk(torch.tensor(source["crops"][:500])))
        roll = found[:, 3].atan2(found[:, 2]).rad2deg()
        places = torch.column_stack([found[:, :2], roll, found[:, 4:7]]).cpu().numpy()
        errors = np.ma.masked_invalid(abs(places - source["places"][:500])) * np.repeat([1, 100], 3)
        parts.append(f"{name} {np.ma.median(errors, 0).round(1)}")
    return ", ".join(parts)


def main() -> None:
    work, steps = start(__doc__, 2_000_000, BATCH)
    finder, validation = Finder(), load_sources(work, "validation")
    batches = Batches(load_sources(work, "train"), BATCH)
    descend(
        finder,
        lambda _: loss_of(finder, batches),
        lambda: report(finder, validation),
        work / "finder.pt",
        steps,
        rate=4e-3,
        decay=0.05,
    )


if __name__ == "__main__":
    main()
