"""The network's second part: three stages of an ImageNet ResNet-18, which read a close-up."""

import torch
from light import SMALL, blurring, even_light
from precision import low_precision
from spatial_transformer import resizing
from torch import Tensor, nn
from torch.nn import functional

from askance.labels import ACTION_UNITS, EXPRESSIONS

INPUT_SIZE, WIDTH = 64, 256
N_DEFECTS = 2  # it gives a second opinion on the first two: no face, and a covered one
N_MIMICKED = 96  # components of the teacher's features


class Block(nn.Module):
    """A residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class Backbone(nn.Module):
    """From close-ups (n, 48, 48) of 0 to 255, to the features that its heads read."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, WIDTH), Block(WIDTH, WIDTH))
        # Faces are aligned, so where a feature lies says much: one branch keeps the layout.
        cells = (INPUT_SIZE // 16) ** 2
        self.layout = nn.Sequential(
            nn.Flatten(), nn.Linear(WIDTH * cells, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.pooled = nn.BatchNorm1d(WIDTH)
        self.expression = nn.Linear(2 * WIDTH, len(EXPRESSIONS))
        self.units = nn.Linear(2 * WIDTH, len(ACTION_UNITS))
        self.defects = nn.Linear(2 * WIDTH, N_DEFECTS)
        self.mimic = nn.Linear(2 * WIDTH, N_MIMICKED)  # for training alone
        nn.init.zeros_(self.mimic.weight)
        for head in self.units, self.defects:
            nn.init.zeros_(head.weight)
            nn.init.constant_(head.bias, -2.5)
        self.register_buffer("blur", blurring(torch.tensor(5.0)), persistent=False)
        self.register_buffer("enlarge", resizing(SMALL, INPUT_SIZE), persistent=False)

    def settle_early_layers(self) -> None:
        """Stop training the layers that see most pixels, which makes a step a third cheaper."""
        for layer in (self.conv1, self.bn1, self.layer1):
            layer.requires_grad_(False).eval()

    def forward(self, close_ups: Tensor) -> Tensor:
        x = self.enlarge @ even_light(close_ups, self.blur) @ self.enlarge.T
        x = x[..., None].permute(0, 3, 1, 2)  # channels last in memory, where PyTorch is fastest
        with low_precision(self.training):
            x = functional.max_pool2d(self.bn1(self.conv1(x)), 3, 2, 1).relu()
            x = self.layer3(self.layer2(self.layer1(x)))
        x = x.float() if self.training else x
        # Exported, `mean` varies with the batch.
        pooled = functional.avg_pool2d(x, INPUT_SIZE // 16)
        return torch.cat([self.layout(x), self.pooled(pooled.flatten(1))], 1)
