"""Teach YuNet small, dark, rolled and steeply pitched faces, and write the shipped detector.

On all else its own first weights are its teacher, so that it forgets nothing.
"""

import numpy as np
import onnx
import torch
from descent import descend, new_rng, start
from joined_heads import with_joined_heads
from mosaics import LARGE_SIDE, SIDE, Mosaic, Mosaics
from torch import Tensor, nn
from torch.nn import functional

from askance.detection.yunet import OUTPUTS, anchors
from askance.runtime import InferenceSession, inference_session

BATCH = 16
# A small or rolled face need only be proposed, since it is then looked at close up and upright.
# Wanting more of it would make any patch of skin or hair pass for a face in that close look.
PROPOSED, SMALL_PIXELS = 0.55, 26
FALSE_WEIGHT = 4.0  # of a cell where the teacher sees nothing
LARGE_SHARE = 0.22  # of batches, which hold a few large pictures
LEVEL_DEG = 30  # the teacher's boxes and landmarks are trusted up to this roll


class Trainable(nn.Module):
    """A YuNet graph, with changes to its weights as parameters, each in its filter's own scale."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self.nodes, self.input = model.graph.node, model.graph.input[0].name
        used = {name for node in self.nodes if node.op_type == "Conv" for name in node.input[1:]}
        self.first = {
            tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
            for tensor in model.graph.initializer
            if tensor.name in used
        }
        self.changes = nn.ParameterList(
            torch.zeros(len(w), w[0].numel()) for w in self.first.values()
        )

    def weights(self) -> dict[str, Tensor]:
        weights = {}
        for (name, first), change in zip(self.first.items(), self.changes, strict=True):
            rows = first.reshape(len(first), -1) if first.ndim > 1 else first[None]
            scale = rows.square().mean(1, keepdim=True).sqrt()
            weights[name] = first + (change * scale).view(first.shape)
        return weights

    def forward(self, planes: Tensor) -> Tensor:
        """Two logits, a box and landmarks (n, cells, 16)."""
        values = self.weights() | {self.input: planes}
        for node in self.nodes:
            given = [values.get(name) for name in node.input]
            if given and given[0] is not None and node.op_type != "Shape":
                values[node.output[0]] = _operate(node, *given)
        heads = [torch.cat([values[n] for n in OUTPUTS[k : k + 3]], 1) for k in (0, 3, 6, 9)]
        return torch.cat(heads, 2)


def _operate(node: onnx.NodeProto, x: Tensor, *more: Tensor) -> Tensor:
    match node.op_type:
        case "Conv":
            stride = next(each.ints[0] for each in node.attribute if each.name == "strides")
            groups = x.shape[1] // more[0].shape[1]
            return functional.conv2d(x, *more, stride, more[0].shape[2] // 2, groups=groups)
        case "Relu":
            return x.relu()
        case "MaxPool":
            return functional.max_pool2d(x, 2)
        case "Resize":
            return functional.interpolate(x, scale_factor=2)
        case "Add":
            return x + more[0]
        case "Transpose":
            return x.permute(0, 2, 3, 1).flatten(1, 2)
    return x  # the reshaping is done, and the loss takes logits


def as_planes(pictures: list[np.ndarray]) -> np.ndarray:
    return np.float32(np.stack(pictures)[..., ::-1]).transpose(0, 3, 1, 2)


def wanted(teacher: InferenceSession, mosaic: Mosaic) -> tuple[np.ndarray, np.ndarray]:
    """The teacher's answer to the clear picture, mended at the known faces; each cell's weight."""
    outputs = teacher.run(OUTPUTS, {"input": as_planes([mosaic.clear])})
    answer = np.hstack([np.hstack(outputs[k : k + 3])[0] for k in (0, 3, 6, 9)])
    weights, (corners, strides) = (
        np.ones(len(answer)),
        np.hsplit(anchors(*mosaic.clear.shape[:2]), [2]),
    )
    weights[answer[:, 1] < 0.05] = FALSE_WEIGHT
    for face in mosaic.faces:
        height = face[2:4].max()
        distances = np.hypot(*((corners + 0.5) * strides - face[:2]).T)
        scores = np.sqrt(answer[:, 0] * answer[:, 1]) * (distances < 0.5 * height + 4)
        is_level = abs(face[-1]) < LEVEL_DEG
        if is_level and (height > SMALL_PIXELS or scores.max() > PROPOSED):
            continue
        around = distances < 0.6 * height + 4
        weights[around] = 0
        at_level = strides[:, 0] == (
            8 if height < 54 else 16 if height < 150 else 32
        )  # as YuNet does
        cells = np.argsort(np.where(at_level, distances, np.inf))[: min(int(height / 4.5), 6)]
        stride, corner = strides[cells], corners[cells]
        box = face[:2] / stride - corner, np.log(face[2:4] / stride)
        landmarks = face[4:14] / stride - np.tile(corner, 5)
        sure = np.full((len(cells), 2), max(PROPOSED, scores.max()))
        # What the teacher sees of a rolled face is off, so its other cells must stay quiet.
        quiet = around & ~(at_level & (distances < 0.35 * height)) & (not is_level)
        answer[quiet, 1], weights[quiet] = 0, 1
        answer[cells], weights[cells] = np.hstack([sure, *box, landmarks]), 1
    return answer, weights


def loss_of(network: Trainable, teacher: InferenceSession, mosaics: Mosaics) -> Tensor:
    rng = new_rng()
    side, count = (LARGE_SIDE, BATCH // 4) if rng.random() < LARGE_SHARE else (SIDE, BATCH)
    drawn = [mosaics.draw(side, rng) for _ in range(count)]
    columns = zip(*(wanted(teacher, mosaic) for mosaic in drawn), strict=True)
    answers, weights = (torch.tensor(np.float32(column)) for column in columns)
    given = network(torch.tensor(as_planes([mosaic.shown for mosaic in drawn])))
    doubts = functional.binary_cross_entropy_with_logits(
        given[..., :2], answers[..., :2], reduction="none"
    )
    errors = functional.smooth_l1_loss(given[..., 2:], answers[..., 2:], reduction="none", beta=0.1)
    at_face = doubts[..., 0] + 1.5 * errors[..., :4].sum(2) + 0.25 * errors[..., 4:].sum(2)
    return (weights * (doubts[..., 1] + (answers[..., 1] + 0.002) * at_face)).sum() / BATCH


def main() -> None:
    inputs = {"yunet": "YuNet's ONNX file", "scenery": "as for prepare.py", "output": "to write"}
    args, steps = start(__doc__, 64_000, BATCH, **inputs)
    model, teacher = onnx.load(args.yunet), inference_session(args.yunet.read_bytes())
    network, mosaics = Trainable(model), Mosaics(args.work, args.scenery, args.yunet)

    def loss(_: float = 0) -> Tensor:
        return loss_of(network, teacher, mosaics)

    def report() -> str:
        return f"loss {np.mean([loss().item() for _ in range(10)]):.2f}"

    descend(network, loss, report, args.work / "detector.pt", steps, rate=3e-3, decay=0.1)
    weights = network.weights()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            array = weights[tensor.name].detach().cpu().numpy()
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    model = with_joined_heads(model)
    model.doc_string = "Fine-tuned for askance from YuNet (Wu, Peng and Yu 2023; Apache-2.0)."
    onnx.save(model, args.output)


if __name__ == "__main__":
    main()
