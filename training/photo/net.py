"""What is shipped: the pose network, the spatial transformer and the backbone in one graph."""

import math

import torch
from backbone import N_DEFECTS, Backbone
from layout import CROP_SIZE
from pose_network import MIRRORED, N_PLACE, PoseNetwork
from spatial_transformer import SpatialTransformer, shrunk
from torch import Tensor, nn
from torch.nn import functional

OUTPUTS = ("logits", "pose", "clarity", "features", "units", "defects")


class Net(nn.Module):
    """From grey uint8 crops of any size to `OUTPUTS`."""

    def __init__(self, pose: PoseNetwork, backbone: Backbone) -> None:
        super().__init__()
        self.pose, self.transformer, self.backbone = pose, SpatialTransformer(), backbone
        self.doubt_in_profile = 0.0  # the share by which features, and so scores, shrink there

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        crops = functional.interpolate(crops[:, None].float(), (CROP_SIZE,) * 2, mode="bicubic")
        found = self.pose.both_ways(shrunk(crops[:, 0]))
        # Flipping the crop itself gives a face and its mirror image the very same close-up.
        is_left, crops = found[:, :1] < 0, crops[:, 0]
        crops = torch.where(is_left[..., None], crops.flip(2), crops)
        turned_right = torch.where(is_left, found * found.new_tensor(MIRRORED), found)
        features = self.backbone(self.transformer(crops, turned_right, 1.0))
        units = self.backbone.units(features).sigmoid()
        agreed = (found[:, N_PLACE : N_PLACE + N_DEFECTS] + self.backbone.defects(features)) / 2
        defects = torch.cat([agreed, found[:, N_PLACE + N_DEFECTS :]], 1).sigmoid()
        clarity = 1 - defects.amax(1, keepdim=True)
        features = features * (1 - self.doubt_in_profile * turnedness(found[:, :1]))
        return self.backbone.expression(features), found[:, :4], clarity, features, units, defects


def turnedness(yaw_deg: Tensor) -> Tensor:
    """0 for a frontal face, and 1 in profile."""
    return (yaw_deg * (math.pi / 180)).sin().square()
