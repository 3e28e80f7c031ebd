"""Step 2 of the `depth` model: train its network with PyTorch, and write the model file."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from askance.features.map_trunk import CONVOLUTIONS, MIRROR, N_OUTPUTS, weight_shapes
from askance.labels import ACTION_UNITS, EXPRESSIONS
from askance.models.experts import CONSTANT, inverse_temperature
from askance.models.files import Header, read_arrays, write_arrays

BATCH = 128
HELD_OUT = 30  # batches of people that only calibrate
# A faint frown or pout is how many people look at rest, so the faintest of these get no class.
LIKE_RESTING, FAINTEST = ("anger", "sadness"), 0.3
NO_CLASS = len(EXPRESSIONS)
RATE, UNITS_WEIGHT, RESTING_WEIGHT = 0.025, 10.0, 2.0
# Chosen on people of MakeHuman's rig and on draws of GNM that the benchmarks do not use.
NEW_SHARE, OFFSETS = 0.8, {"anger": -1.2, "neutral": -0.25}


class Trunk(nn.Module):
    """`askance.features.map_trunk` with its two heads, started from a model file's arrays."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        layers = {name: torch.tensor(arrays[name]) for name in (*weight_shapes(), "last_layer")}
        layers["unit_layer"] = 0.01 * torch.randn(N_OUTPUTS + 1, len(ACTION_UNITS))
        self.layers = nn.ParameterDict(layers)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = images.permute(0, 3, 1, 2)
        for number, (side, stride, outputs) in enumerate(CONVOLUTIONS):
            matrix = self.layers[f"convolution_{number}"]
            filters = matrix[:-1].T.reshape(outputs, side, side, -1).permute(0, 3, 1, 2)
            x = functional.conv2d(x, filters, matrix[-1], stride, side // 2).relu()
        x = functional.dropout(x.permute(0, 2, 3, 1).flatten(1), 0.15, self.training)
        x = functional.pad(x, (0, 1), value=1) @ self.layers["dense"]
        x = functional.pad(x.relu(), (0, 1), value=CONSTANT)
        return x @ self.layers["last_layer"], x @ self.layers["unit_layer"]


def mirrored(images: torch.Tensor) -> torch.Tensor:
    return images.flip(2) * torch.from_numpy(MIRROR).to(images)


def varied(images: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Mirrored, shifted and rescaled in depth; some blurred, some partly hidden as by a hand."""
    images[::2] = mirrored(images[::2])
    images[..., :2] *= torch.from_numpy(rng.uniform(0.8, 1.2, (len(images), 1, 1, 1))).to(images)
    blurred = images[-len(images) // 5 :].permute(0, 3, 1, 2)
    seen = functional.avg_pool2d(blurred[:, 2:].float(), 3, 1, 1).clamp(min=0.1)
    blurred[:, :2] = functional.avg_pool2d(blurred[:, :2].float(), 3, 1, 1) / seen * blurred[:, 2:]
    for image in images[: len(images) // 5]:
        top, left, height, width = rng.integers([-8, -8, 8, 8], [60, 38, 24, 20])
        image[max(top, 0) : top + height, max(left, 0) : left + width] = 0
    return images.roll(int(rng.integers(-2, 3)), 1)


def train(
    net: Trunk, images: torch.Tensor, labels: torch.Tensor, units: torch.Tensor, epochs: int
) -> None:
    rng, steps = np.random.default_rng(0), len(images) // BATCH
    weights = 1 / labels.bincount()[:NO_CLASS].float()
    weights[EXPRESSIONS.index("neutral")] *= RESTING_WEIGHT
    # Batch norm is folded away, so each layer learns at a rate in proportion to its own weights.
    rates = [RATE * max(float(layer.detach().std()), 0.02) for layer in net.parameters()]
    rates[list(net.layers).index("unit_layer")] *= 8
    optimiser = torch.optim.AdamW(
        [{"params": [layer]} for layer in net.parameters()], weight_decay=0.05
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rates, total_steps=epochs * steps, pct_start=0.1
    )
    for epoch in range(epochs):
        for rows in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            logits, guessed = net(varied(images[rows].float(), rng))
            loss = functional.cross_entropy(logits, labels[rows], weights, ignore_index=NO_CLASS)
            loss += UNITS_WEIGHT * functional.binary_cross_entropy_with_logits(guessed, units[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"epoch {epoch + 1} of {epochs}", flush=True)


def read(files: list[Path], device: str) -> list[torch.Tensor]:
    batches = [dict(np.load(file)) for file in files]
    images, labels, units, motions = (
        torch.from_numpy(np.concatenate([batch.pop(name) for batch in batches])).to(device)
        for name in ("images", "labels", "units", "motions")
    )
    strengths = motions.norm(dim=1)
    for label in LIKE_RESTING:
        shown = labels == EXPRESSIONS.index(label)
        labels[shown & (strengths < strengths[shown].quantile(FAINTEST))] = NO_CLASS
    return [images, labels, units]


def blended(new: dict[str, np.ndarray], released: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Weights part of the way back to where they began, which read other rigs better."""
    arrays = {
        name: own + (1 - NEW_SHARE) * (released.get(name, own) - own) for name, own in new.items()
    }
    arrays["last_layer"][-1] += np.float32([OFFSETS.get(n, 0) for n in EXPRESSIONS]) / CONSTANT
    return arrays


def main(released: Path, work: Path, output: Path, epochs: int) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    device, files = "cuda" if torch.cuda.is_available() else "cpu", sorted(work.glob("batch-*.npz"))
    images, labels, units = read(files[HELD_OUT:], device)
    arrays = read_arrays(released)[1]
    net = Trunk(arrays).to(device)
    train(net, images, labels, units, epochs)
    trained_on = (
        f"{len(images):,} simulated scans and depth frames of ICT-FaceKit heads (MIT), some with "
        "the movements of GNM (Apache-2.0); started from depth 1"
    )

    images, labels, _ = read(files[:HELD_OUT], device)
    images, labels = images[labels != NO_CLASS].float(), labels[labels != NO_CLASS]
    with torch.no_grad():
        logits = (net.eval()(images)[0] + net(mirrored(images))[0]) / 2
    print(f"held-out people: {(logits.argmax(1) == labels).float().mean():.1%}")
    arrays |= {name: layer.detach().cpu().numpy() for name, layer in net.layers.items()}
    arrays["last_layer"] *= inverse_temperature(logits.cpu().numpy(), labels.cpu().numpy())
    arrays = blended(arrays, read_arrays(released)[1])
    write_arrays(
        output, Header("map-network", list(EXPRESSIONS), {}, "depth", "2", trained_on), arrays
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="depth.safetensors of askance 0.2.0")
    parser.add_argument("work", type=Path, help="the folder that observe.py filled")
    parser.add_argument("output", type=Path, help="the model file to write")
    parser.add_argument("--epochs", type=int, default=6)
    args = parser.parse_args()
    main(args.released, args.work, args.output, args.epochs)
