"""Making the network as sure as it is right, on validation faces."""

from pathlib import Path

import numpy as np
import torch
from net import Net, turnedness
from scipy.optimize import minimize
from scipy.special import log_softmax
from sources import Source, load_sources

from askance.labels import EXPRESSIONS

IS_NEUTRAL = np.array(EXPRESSIONS) == "neutral"


@torch.no_grad()
def calibrate(net: Net, work: Path) -> None:
    """Fit an offset for neutral, then a temperature for frontal faces and one for profiles.

    The offset undoes a lean of soft targets. London's photos show only two classes, so they have a
    say in the temperatures alone.
    """
    sources, layer = load_sources(work, "validation"), net.reader.expression
    scored = {name: _score(net, sources[name]) for name in ("ferplus", "lifted", "acted", "real")}
    bias = layer.bias.double().numpy()

    def loss(names: list[str], scale: float, doubt: float, offset: float) -> float:
        total = 0.0
        for name in names:
            logits, turned, labels = scored[name]
            scores = scale * ((logits - bias) * (1 - doubt * turned) + bias + offset * IS_NEUTRAL)
            scores += 0 if name == "real" else np.log(np.bincount(labels))
            total -= log_softmax(scores, axis=1)[np.arange(len(labels)), labels].mean()
        return total

    offset = minimize(lambda fit: loss(list(scored)[:-1], *fit), [1.0, 0.0, 0.0]).x[2]
    scale, doubt = minimize(lambda fit: loss(list(scored), *fit, offset), [1.0, 0.0]).x
    print(f"Neutral is raised by {offset:.2f}; scores × {scale:.2f}, {doubt:.0%} less in profile")
    layer.weight *= scale
    layer.bias.add_(torch.tensor(offset * IS_NEUTRAL)).mul_(scale)
    net.doubt_in_profile = float(doubt)


def _score(net: Net, source: Source) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Logits, turnedness and labels of the clearly labelled faces."""
    rows = source["targets"].max(axis=1) > 0.6
    outputs = [net(part)[:2] for part in torch.tensor(source["crops"][rows]).split(64)]
    logits, pose = (torch.cat(column).double() for column in zip(*outputs, strict=True))
    return logits.numpy(), turnedness(pose[:, :1]).numpy(), source["targets"][rows].argmax(axis=1)
