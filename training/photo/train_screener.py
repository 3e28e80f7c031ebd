"""Teach a small 8-bit network to mark all that the shipped detector might take for a face."""

import io
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from descent import descend, new_rng, start
from mosaics import LARGE_SIDE, SIDE, Mosaic, Mosaics
from PIL import Image
from precision import low_precision
from quantisation import quantised
from splits import london_split
from torch import Tensor, nn
from torch.nn import functional

from askance.datasets.load import load_dataset
from askance.detection.yunet import STRIDES, YuNet, anchors, load_yunet
from askance.io.photos import read_photo

BATCH, LARGE_SHARE = 32, 0.3
HEIGHTS = {8: (0, 30), 16: (24, 72), 32: (58, np.inf)}  # of the faces that each stride answers for
PLAIN_SCORE = 0.45  # the detector's weaker proposals are neither wanted nor unwanted
FACE_WEIGHT = 4.0


def layers(*widths: int, size: int = 3, stride: int = 2) -> nn.Sequential:
    """Convolutions, of which the first has a stride."""
    stack = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        step = 1 if stack else stride
        stack.append(nn.Conv2d(inputs, outputs, size, step, size % 2, bias=False))
        stack.extend([nn.BatchNorm2d(outputs), nn.ReLU()])
    return stack


class Screener(nn.Module):
    """From uint8 RGB (n, h, w, 3) to a logit, a centre and a log height for YuNet's cells."""

    def __init__(self) -> None:
        super().__init__()
        first = layers(3, 32, size=4, stride=4) + layers(32, 48, 48)
        self.stages = nn.ModuleList([first, layers(48, 64, 64), layers(64, 96, 96, 96, 96)])
        self.heads = nn.ModuleList(nn.Conv2d(width, 4, 1) for width in (48, 64, 96))
        for head in self.heads:
            head.weight.data *= 0.1
            head.bias.data = torch.tensor([-5, 0.5, 0.5, 1])

    def forward(self, pixels: Tensor) -> Tensor:
        x, cells = pixels.float().permute(0, 3, 1, 2), []
        for stage, head in zip(self.stages, self.heads, strict=True):
            with low_precision(self.training):
                x = stage(x)
            cells.append(head(x.float() if self.training else x).flatten(2))
        return torch.cat(cells, 2).transpose(1, 2)


def wanted(detector: YuNet, mosaic: Mosaic) -> np.ndarray:
    """For each cell: whether it holds a face, that face's place, and whether the cell counts."""
    corners, strides = np.hsplit(anchors(*mosaic.clear.shape[:2]), [2])
    low, high = np.array([HEIGHTS[stride] for stride in STRIDES])[np.int8(strides[:, 0] // 16)].T
    answer = np.tile(np.float32([0, 0, 0, 0, 1]), (len(corners), 1))
    pasted = np.column_stack([mosaic.faces[:, :-1], np.ones(len(mosaic.faces))])
    for face in [*pasted, *detector(mosaic.clear)[::-1]]:
        height = face[2:4].max()
        distances = np.hypot(*((corners + 0.5) * strides - face[:2]).T)
        is_near = distances < 0.3 * height + 0.8 * strides[:, 0]
        answer[is_near & (low < 1.6 * height) & (height < 1.6 * high) & (answer[:, 0] == 0), 4] = 0
        if face[-1] > PLAIN_SCORE:
            own = distances < np.maximum(0.18 * height, 0.71 * strides[:, 0])
            own &= (low < height) & (height < high)
            answer[own, 0], answer[own, 4] = 1, 1
            answer[own, 1:3] = face[:2] / strides[own] - corners[own]
            answer[own, 3] = np.log(height / strides[own, 0])
    return answer


def loss_of(screener: Screener, detector: YuNet, mosaics: Mosaics) -> Tensor:
    rng = new_rng()
    side, count = (LARGE_SIDE, BATCH // 4) if rng.random() < LARGE_SHARE else (SIDE, BATCH)
    drawn = [mosaics.draw(side, rng) for _ in range(count)]
    answers = torch.tensor(np.array([wanted(detector, mosaic) for mosaic in drawn]))
    given = screener(torch.tensor(np.array([mosaic.shown for mosaic in drawn])))
    is_face, counts = answers[..., 0], answers[..., 4]
    doubts = functional.binary_cross_entropy_with_logits(
        given[..., 0], is_face, counts, reduction="none", pos_weight=torch.tensor(FACE_WEIGHT)
    )
    errors = functional.smooth_l1_loss(given[..., 1:], answers[..., 1:4], None, None, "none", 0.1)
    return (doubts + is_face * (errors @ errors.new_tensor([0.5, 0.5, 3]))).sum() / BATCH


def people(london: Path, pointing: dict[str, np.ndarray]) -> list[Image.Image]:
    """Whole photos as backdrops, since sharp hair and ears would pass for small faces."""
    samples = (s for s in load_dataset(london).samples if london_split(int(s.subject)) == "train")
    photos = [read_photo(sample.path).image for sample in samples]
    return [*photos, *map(Image.fromarray, pointing["pictures"][pointing["split"] == "train"][::9])]


def to_onnx(screener: Screener) -> onnx.ModelProto:
    torch.onnx.export(
        screener.eval(),
        (torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8),),
        written := io.BytesIO(),
        input_names=["pixels"],
        output_names=["cells"],
        dynamic_axes={"pixels": {1: "height", 2: "width"}, "cells": {1: "cells"}},
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(written.getvalue())


def main() -> None:
    inputs = dict.fromkeys(("yunet", "scenery", "london"), "as for prepare.py")
    args, steps = start(__doc__, 360_000, BATCH, **inputs, output="to write")
    screener, detector = Screener(), load_yunet()
    mosaics = Mosaics(args.work, args.scenery, args.yunet)
    mosaics.scenery += people(args.london, mosaics.sources["pointing"])

    def loss(_: float = 0) -> Tensor:
        return loss_of(screener, detector, mosaics)

    def report() -> str:
        return f"loss {np.mean([loss().item() for _ in range(20)]):.2f}"

    descend(screener, loss, report, args.work / "screener.pt", steps, rate=4e-3, decay=0.05)
    rng = np.random.default_rng(0)
    typical = [{"pixels": mosaics.draw(LARGE_SIDE, rng).shown[None]} for _ in range(100)]
    onnx.save(quantised(to_onnx(screener), typical, ("/stages",), averaged=False), args.output)


if __name__ == "__main__":
    main()
