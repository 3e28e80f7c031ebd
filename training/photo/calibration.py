"""Making the network as sure as it is right, on validation faces."""

import numpy as np
import torch
from label import HAPPINESS, IS_FREE, NEUTRAL
from net import OUTPUTS, Net, turnedness
from scipy.optimize import minimize
from scipy.special import log_softmax, logit
from sources import Source

from askance.labels import EXPRESSIONS, UNIT_NUMBERS

IS_NEUTRAL, IS_HAPPINESS = (np.arange(len(EXPRESSIONS)) == k for k in (NEUTRAL, HAPPINESS))
MOST_EXPRESSIVE = 0.095  # of everyday turned faces, that may be read as neither of those two
TURNED_DEG = 45
# Real smiles are often fainter than FER+'s, and posed fear is unlike its fear.
LEANINGS = {"happiness": 0.55, "fear": 0.25}
CAUTION = 0.92  # of the scores: faces of a new source are harder than validation faces
FAINT_UNIT, RESTING_SHARE = 0.2, 0.99  # on so many resting faces, a unit is no stronger


@torch.no_grad()
def outputs_of(net: Net, crops: np.ndarray) -> dict[str, np.ndarray]:
    parts = [net(part) for part in torch.tensor(crops).split(64)]
    return {
        name: torch.cat(own).double().numpy()
        for name, own in zip(OUTPUTS, zip(*parts, strict=True), strict=True)
    }


@torch.no_grad()
def calibrate(net: Net, sources: dict[str, Source]) -> None:
    """Fit offsets for neutral and happiness, then a temperature for frontal faces and for profiles.

    The offsets suit the labelled faces best, with `LEANINGS`, and rise as everyday faces need.
    London's photos show only two classes, so they have a say in the temperatures alone.
    """
    layer = net.backbone.expression
    scored = {name: _score(net, sources[name]) for name in ("ferplus", "lifted", "acted", "real")}
    bias = layer.bias.double().numpy()

    def loss(names: list[str], scale: float, doubt: float, offsets: np.ndarray) -> float:
        total = 0.0
        for name in names:
            logits, turned, labels = scored[name]
            scores = scale * ((logits - bias) * (1 - doubt * turned) + bias + offsets)
            scores += 0 if name == "real" else np.log(np.bincount(labels))
            total -= log_softmax(scores, axis=1)[np.arange(len(labels)), labels].mean()
        return total

    def shifted(fit: np.ndarray) -> float:
        return loss(list(scored)[:-1], *fit[:2], fit[2] * IS_NEUTRAL + fit[3] * IS_HAPPINESS)

    offsets = minimize(shifted, [1.0, 0.0, 0.0, 0.0]).x[2:] @ [IS_NEUTRAL, IS_HAPPINESS]
    offsets += [LEANINGS.get(name, 0) for name in EXPRESSIONS]
    everyday = outputs_of(net, sources["fairface"]["crops"])
    logits = everyday["logits"][abs(everyday["pose"][:, 0]) > TURNED_DEG] + offsets
    is_calm = IS_NEUTRAL | IS_HAPPINESS
    lead = logits[:, ~is_calm].max(axis=1) - logits[:, is_calm].max(axis=1)
    offsets += max(np.quantile(lead, 1 - MOST_EXPRESSIVE), 0) * is_calm
    scale, doubt = minimize(lambda fit: loss(list(scored), *fit, offsets), [1.0, 0.0]).x
    scale *= CAUTION
    print(f"Offsets {offsets[is_calm].round(2)}; scores × {scale:.2f}, {doubt:.0%} less in profile")
    layer.weight *= scale
    layer.bias.add_(torch.tensor(offsets)).mul_(scale)
    net.doubt_in_profile = float(doubt)
    _quieten_units(net, sources)


def _quieten_units(net: Net, sources: dict[str, Source]) -> None:
    """Lower each action unit as far as resting faces need. FER+'s may talk and blink."""
    highest = {}
    for name in ("real", "pointing", "ferplus"):
        resting = sources[name]["crops"][sources[name]["targets"][:, NEUTRAL] > 0.9]
        highest[name] = np.quantile(outputs_of(net, resting)["units"], RESTING_SHARE, axis=0)
    highest["ferplus"][IS_FREE] = 0
    lowering = (logit(np.max([*highest.values()], axis=0)) - logit(FAINT_UNIT)).clip(0)
    lowering[UNIT_NUMBERS.index(12)] = 0  # some of those faces do smile faintly
    print(f"Action units lowered by {lowering.round(2).tolist()}")
    net.backbone.units.bias -= torch.tensor(lowering)


def _score(net: Net, source: Source) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Logits, turnedness and labels of the clearly labelled faces."""
    rows = source["targets"].max(axis=1) > 0.6
    outputs = outputs_of(net, source["crops"][rows])
    turned = turnedness(torch.tensor(outputs["pose"][:, :1])).numpy()
    return outputs["logits"], turned, source["targets"][rows].argmax(axis=1)
