"""Step 6: fine-tune DINOv2 on the pose network's close-ups, as a teacher for the backbone."""

import torch
from descent import descend, start, trained
from huggingface_hub import hf_hub_download
from lessons import close_ups, expression_loss, report, with_places
from pose_network import PoseNetwork
from safetensors.torch import load_file
from sources import Batches
from teacher import Teacher

BATCH = {"ferplus": 15, "lifted": 20, "acted": 6, "real": 1, "fairface": 5, "pointing": 1}
RATE, SECOND_RATE = 1.2e-4, 5e-5
EVERYDAY_ALLOWANCE = 0.6
N_REPORTED = 300  # faces of each source


def main() -> None:
    args, steps = start(__doc__, 210_000, sum(BATCH.values()), rounds=True)
    pose, teacher = trained(PoseNetwork(), args.work / "pose.pt"), Teacher()
    if args.after:
        trained(teacher, args.after).train()
    else:
        teacher.take_up(load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors")))
    sources, validation = (with_places(args.work, split, pose) for split in ("train", "validation"))
    batches = Batches(sources, BATCH, EVERYDAY_ALLOWANCE)

    def loss_at(_: float) -> torch.Tensor:
        batch = batches.draw(covered_share=0, other_share=0)
        return expression_loss(teacher, teacher(close_ups(batch)), batch, batches).mean()

    descend(
        teacher,
        loss_at,
        lambda: report(teacher, validation, N_REPORTED),
        args.work / "teacher.pt",
        steps,
        rate=SECOND_RATE if args.after else RATE,
        decay=0.05,
        rate_of=teacher.rate_of,
    )


if __name__ == "__main__":
    main()
