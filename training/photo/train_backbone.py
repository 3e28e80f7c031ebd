"""Step 8: teach the backbone expressions and action units, from the labels and from the teacher."""

import numpy as np
import torch
from backbone import N_DEFECTS, Backbone
from descent import descend, start, trained
from lessons import close_ups, expression_loss, report, with_places
from pose_network import PoseNetwork
from released import take_up
from sources import COVERED, Batches, known_loss
from teach import TAUGHT
from torch import Tensor
from torch.nn import functional

from askance.labels import EXPRESSIONS

BATCH = {
    "ferplus": 66, "lifted": 90, "acted": 32, "moved": 8, "plain": 2, "real": 5,
    "fairface": 42, "pointing": 9, "faceless": 2,
}  # fmt: skip
SECOND_BATCH = BATCH | {"ferplus": 58, "lifted": 88, "avatar": 15, "fairface": 39, "pointing": 7}
RATE, SECOND_RATE = 5.5e-4, 4.5e-4
EVERYDAY_ALLOWANCE = 0.4
EARLY_LAYERS_SETTLE = 0.12  # of the run
TEMPERATURE, LOGITS_IMPORTANCE, FEATURES_IMPORTANCE = 2.0, 1.0, 0.8
N_REPORTED = 1200  # faces of each source


def teacher_loss(backbone: Backbone, features: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """How far each face's logits and features lie from those that the teacher found in it."""
    taught = batch["taught"].nan_to_num()
    logits, mimicked = taught.tensor_split([len(EXPRESSIONS)], 1)
    own, wanted = (
        (z / TEMPERATURE).log_softmax(1) for z in (backbone.expression(features), logits)
    )
    loss = LOGITS_IMPORTANCE * TEMPERATURE**2 * (wanted.exp() * (wanted - own)).sum(1)
    loss += FEATURES_IMPORTANCE * (backbone.mimic(features) - mimicked).square().sum(1)
    return loss * batch["taught"][:, 0].isfinite() * (batch["defects"][:, COVERED] == 0)


def loss_of(backbone: Backbone, batches: Batches) -> Tensor:
    batch = batches.draw(covered_share=0.07, other_share=0)
    features = backbone(close_ups(batch))
    binary = functional.binary_cross_entropy_with_logits
    doubts = known_loss(binary, backbone.defects(features), batch["defects"][:, :N_DEFECTS]).sum(1)
    wrong = expression_loss(backbone, features, batch, batches)
    return (wrong + teacher_loss(backbone, features, batch) + 1.5 * doubts).mean()


def main() -> None:
    args, steps = start(
        __doc__, 1_000_000, sum(BATCH.values()), rounds=True, released="photo.onnx of 0.2.0"
    )
    pose, backbone = trained(PoseNetwork(), args.work / "pose.pt"), Backbone()
    sources, validation = (with_places(args.work, split, pose) for split in ("train", "validation"))
    for name in TAUGHT:
        taught = np.load(args.work / f"{name}_taught.npy")
        sources[name]["taught"][: len(taught)] = taught
    batches = Batches(sources, SECOND_BATCH if args.after else BATCH, EVERYDAY_ALLOWANCE)
    if args.after:
        trained(backbone, args.after).train()
    else:
        typical = torch.cat([close_ups(batches.draw(0, 0)) for _ in range(3)])
        take_up(backbone, args.released, "reader", lambda: backbone(typical))
        for parameter in backbone.expression.parameters():  # a model file keeps its classes sorted
            parameter.data = parameter.data[np.argsort(np.argsort(EXPRESSIONS))]

    def loss_at(share: float) -> Tensor:
        if share > EARLY_LAYERS_SETTLE:
            backbone.settle_early_layers()
        return loss_of(backbone, batches)

    descend(
        backbone,
        loss_at,
        lambda: report(backbone, validation, N_REPORTED),
        args.work / "backbone.pt",
        steps,
        rate=SECOND_RATE if args.after else RATE,
        decay=0.1,
    )


if __name__ == "__main__":
    main()
