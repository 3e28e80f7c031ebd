"""The training loop, on a GPU if there is one. It resumes from its last checkpoint."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from precision import DEVICE, low_precision
from torch import Tensor, nn

from askance.io.outputs import replacing

WARM_UP = 0.02  # of the run
CHECKPOINT_STEPS = 100


def start(
    description: str, samples: int, batch_size: int, rounds: bool = False, **inputs: str
) -> tuple[argparse.Namespace, int]:
    """Set up a run from its command line, which names `inputs` and then the work folder.

    A run of `rounds` may go on from a finished one. Returns the arguments and the number of steps.
    """
    parser = argparse.ArgumentParser(description=description)
    for name, text in inputs.items():
        parser.add_argument(name, type=Path, help=text)
    parser.add_argument("work", type=Path)
    parser.add_argument("--samples", type=int, default=samples, help="pictures to be shown in all")
    if rounds:
        parser.add_argument("--after", type=Path, help="the checkpoint of a finished first round")
    args = parser.parse_args()
    torch.set_default_device(DEVICE)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    return args, args.samples // batch_size


def new_rng() -> np.random.Generator:
    """A generator that follows the seed of the run."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


class Muon(torch.optim.Optimizer):
    """Steps of orthogonalised momentum for convolutions (Jordan et al. 2024), sized as AdamW's.

    PyTorch's own always works in bfloat16, which most processors have to emulate.
    """

    def __init__(self, filters: list[Tensor], decay: float) -> None:
        super().__init__([{"params": filters}], {"lr": 0.0, "weight_decay": decay, "pace": 1.0})

    @torch.no_grad()
    @low_precision()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            x = weights.grad.lerp(momentum.lerp_(weights.grad, 0.05), 0.95).flatten(1)
            x = x / (x.norm() + 1e-12)
            for _ in range(4):
                gram = x @ x.T
                x = torch.addmm(
                    x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
                )
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(x.view(weights.shape), alpha=0.2 * group["lr"] * max(x.shape) ** 0.5)


def descend(
    net: nn.Module,
    loss_at: Callable[[float], Tensor],
    report: Callable[[], str],
    checkpoint: Path,
    steps: int,
    rate: float,
    decay: float,
    rate_of: Callable[[str], float] = lambda name: 1.0,
) -> None:
    """Lower the loss that `loss_at` gives for a new batch, at a share of the way through.

    `rate_of` scales the rate of a parameter that is no filter, by its name.
    """
    net.to(memory_format=torch.channels_last)
    filters = [p for p in net.parameters() if p.ndim == 4 and p.shape[1] > 1]
    groups = [
        {"params": [p], "weight_decay": decay * (p.ndim > 1), "pace": rate_of(name)}
        for name, p in net.named_parameters()
        if all(p is not f for f in filters)
    ]
    optimisers = [
        torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True),
        Muon(filters, decay),
    ]
    parts, done = [net, *optimisers], 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)
        done = saved["step"]
    torch.manual_seed(steps + done)  # a second round sees other batches
    for step in range(done + 1, steps + 1):
        share = step / steps
        net.zero_grad()
        loss_at(share).backward()
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"] * min(share / WARM_UP, 1, 1.3 * (1 - share))
            optimiser.step()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            with replacing(checkpoint) as partial:
                torch.save({"parts": [part.state_dict() for part in parts], "step": step}, partial)
            with torch.no_grad():
                net.eval()
                scores = report() if step % (5 * CHECKPOINT_STEPS) == 0 or step == steps else ""
                net.train()
            print(f"{step}/{steps}, {time.process_time() / 60:.1f} min: {scores}", flush=True)


def trained(net: nn.Module, checkpoint: Path) -> nn.Module:
    net.load_state_dict(torch.load(checkpoint, DEVICE)["parts"][0])
    return net.eval()
