"""What is shipped: the finder, the close-up and the reader in one graph."""

import math

import torch
from close_up import FRONTAL_DEG, CloseUp, shrunk
from finder import Finder
from reader import Reader
from torch import Tensor, nn
from torch.nn import functional

from askance.models.fitted_network import CROP_SIZE

SECOND_LOOK = -0.06  # in log size


class Net(nn.Module):
    """From grey uint8 crops of any size to logits, pose, clarity and features.

    Each face is read twice: a frontal one both ways round, a turned one at two sizes.
    """

    def __init__(self, finder: Finder, reader: Reader) -> None:
        super().__init__()
        self.finder, self.close_up, self.reader = finder, CloseUp(), reader
        self.doubt_in_profile = 0.0  # the share by which features, and so scores, shrink there

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        crops = functional.interpolate(crops[:, None].float(), (CROP_SIZE,) * 2, mode="bicubic")
        found = self.finder.both_ways(shrunk(crops[:, 0]))
        facing = torch.where(found[:, 0] < 0, -1.0, 1.0)
        is_turned = (found[:, 0].abs() > FRONTAL_DEG).float()
        closer = torch.cat([found[:, :6], found[:, 6:] + SECOND_LOOK * is_turned[:, None]], 1)
        views = self.close_up(
            torch.cat([crops[:, 0]] * 2),
            torch.cat([found, closer]),
            torch.cat([facing, facing * (2 * is_turned - 1)]),
        )
        features = self.reader(views)
        features = features.reshape(2, -1, self.reader.expression.in_features).mean(0)
        features = features * (1 - self.doubt_in_profile * turnedness(found[:, :1]))
        return self.reader.expression(features), found[:, :4], found[:, 7:].sigmoid(), features


def turnedness(yaw_deg: Tensor) -> Tensor:
    """0 for a frontal face, and 1 in profile."""
    return (yaw_deg * (math.pi / 180)).sin().square()
