"""The training loop, on a GPU if there is one. It resumes from its last checkpoint."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from askance.io.atomic import replacing

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_UP = 0.02  # of the run
CHECKPOINT_STEPS = 500


def start(description: str, samples: int, batch: dict[str, int]) -> tuple[Path, int]:
    """Set up a run from its command line; returns the work folder and the number of steps."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("work", type=Path)
    parser.add_argument("--samples", type=int, default=samples, help="faces to be shown in all")
    args = parser.parse_args()
    torch.set_default_device(DEVICE)
    torch.manual_seed(0)
    return args.work, args.samples // sum(batch.values())


def descend(
    net: nn.Module,
    loss_at: Callable[[float], Tensor],
    report: Callable[[], str],
    checkpoint: Path,
    steps: int,
    rate: float,
    decay: float,
) -> None:
    """Lower the loss that `loss_at` gives for a new batch, at a share of the way through."""
    net.to(memory_format=torch.channels_last)
    # Muon takes matrices, so it gets each inner convolution's weights as a view.
    filters = [p for p in net.parameters() if p.ndim == 4 and p.shape[1] > 1]
    matrices = [_as_matrix(p.detach()) for p in filters]
    others = [p for p in net.parameters() if all(p is not f for f in filters)]
    groups = [
        {"params": [p for p in others if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in others if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimisers = [
        torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True),
        torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
    ]
    parts, done = [net, *optimisers], 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)
        done = saved["step"]
    torch.manual_seed(done)
    for step in range(done + 1, steps + 1):
        share = step / steps
        net.zero_grad()
        loss_at(share).backward()
        for matrix, weights in zip(matrices, filters, strict=True):
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min(share / WARM_UP, 1, 1.3 * (1 - share))
            optimiser.step()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            with replacing(checkpoint) as partial:
                torch.save({"parts": [part.state_dict() for part in parts], "step": step}, partial)
            with torch.no_grad():
                net.eval()
                scores = report() if step % (3 * CHECKPOINT_STEPS) == 0 or step == steps else ""
                net.train()
            print(f"{step}/{steps}, {time.process_time() / 60:.1f} min: {scores}", flush=True)


def trained(net: nn.Module, checkpoint: Path) -> nn.Module:
    net.load_state_dict(torch.load(checkpoint, DEVICE)["parts"][0])
    return net.eval()


def _as_matrix(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).flatten(1)
