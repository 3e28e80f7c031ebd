"""Step 6: teach the backbone expressions and action units, on the pose network's close-ups."""

import numpy as np
import torch
from augment import chance, expose
from backbone import N_DEFECTS, Backbone
from descent import descend, start, trained
from label import HAPPINESS, NEUTRAL
from net import Net
from pose_network import PoseNetwork, as_outputs
from released import take_up
from sources import COVERED, EVERYDAY, Batches, Source, estimate_places, known_loss, load_sources
from torch import Tensor
from torch.nn import functional

from askance.labels import EXPRESSIONS

BATCH = {
    "ferplus": 70, "lifted": 92, "acted": 30, "moved": 9, "plain": 2, "real": 5,
    "fairface": 36, "pointing": 10, "faceless": 2,
}  # fmt: skip
# How far a close-up is shaken, in the order of the pose network's outputs.
SHAKES = (7.0, 0.0, 0.0, 0.075, 0.035, 0.04, 0.05)
EITHER_WAY_DEG = 25  # a face turned less is shown both ways round
EARLY_LAYERS_SETTLE = 0.1  # of the run
UNITS_IMPORTANCE = 0.25


def close_ups(net: Net, batch: dict[str, Tensor]) -> Tensor:
    found = as_outputs(batch["places"])
    found += torch.randn_like(found) * found.new_tensor(SHAKES)
    either_way = (found[:, 0].abs() < EITHER_WAY_DEG) & chance(len(found), 0.5)
    facing = torch.where((found[:, 0] < 0) ^ either_way, -1.0, 1.0)
    return expose(net.transformer(batch["crops"], found, facing), chance(len(found), 0.02))


def loss_of(net: Net, batches: Batches) -> Tensor:
    batch, backbone = batches.draw(covered_share=0.06, other_share=0), net.backbone
    features = backbone(close_ups(net, batch))
    logits = backbone.expression(functional.dropout(features, 0.2)) + batches.log_priors
    wrong = -(logits.log_softmax(1) * batch["targets"].nan_to_num()).sum(1)
    binary = functional.binary_cross_entropy_with_logits
    wrong += UNITS_IMPORTANCE * known_loss(binary, backbone.units(features), batch["units"]).sum(1)
    doubts = known_loss(binary, backbone.defects(features), batch["defects"][:, :N_DEFECTS])
    return (wrong * (batch["defects"][:, COVERED] == 0) + doubts.sum(1)).mean()


def report(net: Net, sources: dict[str, Source]) -> str:
    """Mean recall on clear validation faces, and at 60° or more; everyday faces read as calm."""
    parts = []
    for name in ("ferplus", "lifted", "acted", "real", *EVERYDAY):
        source = sources[name]
        rows = np.flatnonzero(source["targets"].max(1) > 0.7)[:1200]
        outputs = [net(part)[:2] for part in torch.tensor(source["crops"][rows]).split(64)]
        logits, pose = (torch.cat(column).cpu().numpy() for column in zip(*outputs, strict=True))
        labels, given = source["targets"][rows].argmax(1), logits.argmax(1)
        if name in EVERYDAY:
            labels, given = 0 * labels, ~np.isin(given, (NEUTRAL, HAPPINESS))
        recalls = [
            np.mean(
                [(given[chosen & (labels == k)] == k).mean() for k in np.unique(labels[chosen])]
            )
            for chosen in (labels >= 0, abs(pose[:, 0]) >= 60)
            if chosen.sum() > 30
        ]
        parts.append(f"{name} " + " ".join(f"{recall:.1%}" for recall in recalls))
    return ", ".join(parts)


def main() -> None:
    args, steps = start(__doc__, 520_000, sum(BATCH.values()), released="photo.onnx of 0.2.0")
    net = Net(trained(PoseNetwork(), args.work / "pose.pt"), backbone := Backbone())
    sources, validation = (load_sources(args.work, split) for split in ("train", "validation"))
    for source in sources.values():
        estimate_places(source, net.pose, slice(None))
    batches = Batches(sources, BATCH)
    typical = torch.cat([close_ups(net, batches.draw(0, 0)) for _ in range(3)])
    take_up(backbone, args.released, "reader", lambda: backbone(typical))
    for parameter in backbone.expression.parameters():  # a model file keeps its classes sorted
        parameter.data = parameter.data[np.argsort(np.argsort(EXPRESSIONS))]

    def loss_at(share: float) -> Tensor:
        if share > EARLY_LAYERS_SETTLE:
            backbone.settle_early_layers()
        return loss_of(net, batches)

    checkpoint = args.work / "backbone.pt"
    descend(
        backbone, loss_at, lambda: report(net, validation), checkpoint, steps, rate=7e-4, decay=0.1
    )


if __name__ == "__main__":
    main()
