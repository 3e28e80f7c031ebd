"""The network's first part: it finds a crop's pose, the place of its features, and its defects."""

from itertools import pairwise

import torch
from light import SMALL, blurring, even_light
from precision import low_precision
from torch import Tensor, nn

from askance.labels import DEFECTS

WIDTHS, STRIDES = (1, 32, 64, 64, 96, 96, 128), (2, 2, 1, 2, 1, 2)
# Its outputs: yaw, pitch, the cosine and sine of roll, right, down, log size, defects' logits.
UNITS = (40.0, 40.0, 1.0, 1.0, 0.2, 0.2, 0.2, *[1.0] * len(DEFECTS))
MIRRORED = (-1.0, 1.0, 1.0, -1.0, -1.0, 1.0, 1.0, *[1.0] * len(DEFECTS))
N_PLACE = 7


class PoseNetwork(nn.Module):
    """From grey crops (n, 48, 48) of 0 to 255, to outputs in `UNITS`."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for (inputs, outputs), stride in zip(pairwise(WIDTHS), STRIDES, strict=True):
            size = 5 if inputs == 1 else 3
            self.layers.append(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False))
            self.layers.extend([nn.BatchNorm2d(outputs), nn.ReLU()])
        self.layers.extend([nn.Flatten(), nn.Linear(WIDTHS[-1] * (SMALL // 16) ** 2, 192)])
        self.layers.extend([nn.BatchNorm1d(192), nn.ReLU()])
        self.head = nn.Linear(192, len(UNITS))
        nn.init.zeros_(self.head.weight)
        self.register_buffer("blur", blurring(torch.tensor(5.0)))

    def forward(self, crops: Tensor) -> Tensor:
        evened = even_light(crops, self.blur)[..., None].permute(0, 3, 1, 2)  # channels last
        with low_precision(self.training):
            features = self.layers(evened)
        return self.head(features.float() if self.training else features)

    def both_ways(self, crops: Tensor) -> Tensor:
        """The mean over crops and their mirror images, so the two always agree; not in units."""
        both = self(torch.cat([crops, crops.flip(2)]))
        straight, mirrored = both.reshape(2, -1, len(UNITS)).unbind()
        return (straight + mirrored * crops.new_tensor(MIRRORED)) * crops.new_tensor(UNITS) / 2


def as_outputs(places: Tensor) -> Tensor:
    """What the network should give for places (see render.py); not in units."""
    roll = places[:, 2].deg2rad()
    return torch.column_stack([places[:, :2], roll.cos(), roll.sin(), places[:, 3:]])
