"""Step 5: teach the pose network a crop's pose, the place of its features, and its defects."""

import numpy as np
import torch
from augment import chance, expose, reframe
from descent import descend, start, trained
from pose_network import N_PLACE, UNITS, PoseNetwork, as_outputs
from released import take_up
from sources import BLURRED, Batches, Source, estimate_places, known_loss, load_sources
from spatial_transformer import shrunk
from torch import Tensor
from torch.nn import functional

BATCH = {
    "ferplus": 44, "lifted": 76, "acted": 40, "plain": 12, "real": 10,
    "fairface": 42, "pointing": 12, "faceless": 20,
}  # fmt: skip
IMPORTANCE = (1.0, 1.0, 1.0, 2.0, 0.7, 0.7, 0.5)
DEFECTS_IMPORTANCE = 1.5
RATE, SECOND_RATE = 1.2e-3, 8e-4


def loss_of(network: PoseNetwork, batches: Batches) -> Tensor:
    batch = batches.draw(covered_share=0.14, other_share=0.04)
    crops, places = reframe(batch["crops"], batch["places"])
    blurred, defects = chance(len(crops), 0.04), batch["defects"]
    defects[blurred, BLURRED] = 1
    given = network(expose(crops, blurred))
    wanted = as_outputs(places) / crops.new_tensor(UNITS[:N_PLACE])
    # The released network, which estimated these, knew no steep pitch.
    wanted[torch.tensor(batches.names == "pointing")] = torch.nan
    errors = known_loss(functional.smooth_l1_loss, given[:, :N_PLACE], wanted, beta=0.05)
    doubts = known_loss(functional.binary_cross_entropy_with_logits, given[:, N_PLACE:], defects)
    return (errors @ errors.new_tensor(IMPORTANCE) + DEFECTS_IMPORTANCE * doubts.sum(1)).mean()


def report(network: PoseNetwork, sources: dict[str, Source]) -> str:
    """Median errors in degrees and in hundredths of the crop, and the share with each defect."""
    lines = []
    for name, source in sources.items():
        some = {column: values[:400].copy() for column, values in source.items()}
        estimate_places(some, network, slice(None))
        errors = np.ma.masked_invalid(abs(some["places"] - source["places"][:400]))
        errors = np.ma.median(errors * np.repeat([1, 100], 3), 0).round(1)
        flagged = (network(shrunk(torch.tensor(some["crops"])))[:, N_PLACE:] > 0).float().mean(0)
        lines.append(f"\n  {name} {errors} {flagged.cpu().numpy().round(2)}")
    return "".join(lines)


def main() -> None:
    args, steps = start(
        __doc__, 800_000, sum(BATCH.values()), rounds=True, released="photo.onnx of 0.2.0"
    )
    network, sources = PoseNetwork(), load_sources(args.work, "train")
    if args.after:
        trained(network, args.after)
    else:
        typical = np.vstack([sources[name]["crops"][:400] for name in ("ferplus", "lifted")])
        take_up(network, args.released, "finder", lambda: network(shrunk(torch.tensor(typical))))
        network.head.bias.data[N_PLACE:] = -2.5
    for name in ("fairface", "pointing"):
        estimate_places(sources[name], network.eval(), np.isnan(sources[name]["places"][:, 0]))
    batches, validation = Batches(sources, BATCH), load_sources(args.work, "validation")
    descend(
        network.train(),
        lambda _: loss_of(network, batches),
        lambda: report(network, validation),
        args.work / "pose.pt",
        steps,
        rate=SECOND_RATE if args.after else RATE,
        decay=0.03,
    )


if __name__ == "__main__":
    main()
