"""Step 2 of the `depth` model: train its network with PyTorch, and write the model file."""

from pathlib import Path

import numpy as np
import torch
from descent import descend, start, trained
from network import Network
from observe import FIRST_RUGGED
from torch import Tensor
from torch.nn import functional
from variations import mirrored, reshaped, varied

from askance.labels import EXPRESSIONS
from askance.models.experts import CONSTANT, inverse_temperature
from askance.models.files import Header, read_arrays, write_arrays

BATCH = 256
HELD_OUT = 20  # files of people who only calibrate
# A faint frown or pout is how many people look at rest, so the faintest of these get no class.
LIKE_RESTING, FAINTEST = ("anger", "sadness"), 0.3
NO_CLASS = len(EXPRESSIONS)
UNITS_WEIGHT, RESTING_WEIGHT = 14.0, 2.0
# Other rigs make these expressions less broadly than ICT-FaceKit does. Chosen on people of
# MakeHuman's rig and on draws of GNM that the benchmarks do not use.
OFFSETS = {"disgust": 1.4, "fear": 0.7, "happiness": 1.3, "sadness": 0.2, "surprise": 0.5}


def read(files: list[Path]) -> list[Tensor]:
    """Images, labels and action units."""
    batches = [dict(np.load(file)) for file in files]
    images, labels, units, motions = (
        torch.as_tensor(np.concatenate([batch.pop(name) for batch in batches]))
        for name in ("images", "labels", "units", "motions")
    )
    strengths = motions.norm(dim=1)
    for label in LIKE_RESTING:
        shown = labels == EXPRESSIONS.index(label)
        labels[shown & (strengths < strengths[shown].quantile(FAINTEST))] = NO_CLASS
    return [images, labels, units]


@torch.no_grad()
def scored(net: Network, images: Tensor, labels: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The logits and labels of the faces that have a class."""
    images, labels = images[labels != NO_CLASS].float(), labels[labels != NO_CLASS]
    logits = (net(images)[0] + net(mirrored(images))[0]) / 2
    return logits.cpu().numpy(), labels.cpu().numpy()


def main() -> None:
    args, steps = start(
        __doc__,
        3_600_000,
        BATCH,
        rounds=True,
        released="depth.safetensors of 0.2.0",
        output="to write",
    )
    files, net = sorted(args.work.glob("batch-*.npz")), Network()
    shown = files[HELD_OUT:FIRST_RUGGED]
    if args.after:
        trained(net, args.after).train()
        shown = shown[::2] + files[FIRST_RUGGED:]
    (images, labels, units), held_out = read(shown), read(files[:HELD_OUT])[:2]
    weights = 1 / labels.bincount()[:NO_CLASS]
    weights[EXPRESSIONS.index("neutral")] *= RESTING_WEIGHT

    def loss_at(_: float) -> Tensor:
        rows = torch.randint(len(images), (BATCH,))
        batch = varied(images[rows].float())
        logits, guessed = net(reshaped(batch) if args.after else batch)
        wrong = functional.cross_entropy(logits, labels[rows], weights, ignore_index=NO_CLASS)
        binary = functional.binary_cross_entropy_with_logits
        return wrong + UNITS_WEIGHT * binary(guessed, units[rows])

    def report() -> str:
        logits, wanted = scored(net, *held_out)
        return f"{np.mean(logits.argmax(axis=1) == wanted):.1%} of held-out people"

    descend(
        net,
        loss_at,
        report,
        args.work / "network.pt",
        steps,
        rate=3e-3 if args.after else 4e-3,
        decay=0.1,
    )
    arrays = net.eval().arrays() | {"reference": read_arrays(args.released)[1]["reference"]}
    arrays["last_layer"] *= inverse_temperature(*scored(net, *held_out))
    arrays["last_layer"][-1] += [OFFSETS.get(name, 0) / CONSTANT for name in EXPRESSIONS]
    trained_on = (
        f"{len(files[HELD_OUT:]) * len(images) // len(shown):,} simulated scans and depth frames "
        "of ICT-FaceKit heads (MIT), some with the movements of GNM (Apache-2.0)"
    )
    header = Header("map-network", list(EXPRESSIONS), {}, "depth", "2", trained_on)
    write_arrays(args.output, header, arrays)


if __name__ == "__main__":
    main()
