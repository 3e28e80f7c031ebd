"""The view of a face that the backbone gets: its features alone, upright and turned to the right.

In profile they fill a quarter of a crop's width, so the view narrows as the head turns.
"""

import math

import torch
from layout import CROP_SIZE, USUAL_SIDE_MM
from light import SMALL
from torch import Tensor, nn
from torch.nn import functional

HEIGHT_MM, FRONTAL_WIDTH_MM, PROFILE_WIDTH_MM = 160, 136, 80
NEAR_SIDE_MM = 16  # how far the view slides towards the near cheek, at 45°


def resizing(old: int, new: int) -> Tensor:
    """The matrix (new, old) of bicubic resampling."""
    identity = torch.eye(old)[None, None]
    return functional.interpolate(identity, (new, old), mode="bicubic", antialias=True)[0, 0]


def shrunk(crops: Tensor) -> Tensor:
    """Pictures (n, 96, 96), averaged down to (n, 48, 48)."""
    return functional.avg_pool2d(crops[:, None].float(), CROP_SIZE // SMALL)[:, 0]


class SpatialTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        enlarge = resizing(SMALL, CROP_SIZE)
        self.register_buffer("coarsen", enlarge @ enlarge.pinverse(), persistent=False)
        steps = (torch.arange(CROP_SIZE) + 0.5) * 2 / CROP_SIZE - 1
        grid = torch.cartesian_prod(steps, steps).flip(1)
        self.register_buffer("grid", functional.pad(grid, (0, 1), value=1), persistent=False)

    def forward(self, crops: Tensor, found: Tensor, facing: Tensor | float) -> Tensor:
        """Views (n, 48, 48) of crops, by the pose network; mirrored where `facing` is −1."""
        yaw, _, cos, sin, x, y, log_size = found[:, :7].unbind(1)
        yaw = yaw * (math.pi / 180)
        # Real frontal expressions are known only from FER+, so no frontal face may look sharper.
        detail = (3 * yaw.sin().square() - 0.5).clamp(0, 1)[:, None, None]
        crops = detail * crops + (1 - detail) * (self.coarsen @ crops @ self.coarsen.T)

        scale = log_size.exp() / USUAL_SIDE_MM / (cos.square() + sin.square() + 1e-6).sqrt()
        right, down = torch.stack([cos, -sin], 1), torch.stack([sin, cos], 1)
        width = FRONTAL_WIDTH_MM - (FRONTAL_WIDTH_MM - PROFILE_WIDTH_MM) * yaw.sin().abs() ** 1.5
        slide = -2 * NEAR_SIDE_MM * (2 * yaw).sin()
        axes = [
            right * (facing * width * scale)[:, None],
            down * (HEIGHT_MM * scale)[:, None],
            right * (slide * scale)[:, None] + torch.stack([x, y], 1),
        ]
        grid = (self.grid @ torch.stack(axes, 1)).reshape(-1, CROP_SIZE, CROP_SIZE, 2)
        fine = functional.grid_sample(crops[:, None], grid, "bilinear", "border", False)
        return shrunk(fine[:, 0])
