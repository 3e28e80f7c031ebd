"""Random changes to a batch of small pictures: framing, light, sharpness and noise."""

import torch
from light import SMALL, blurring
from torch import Tensor
from torch.nn import functional

ON_ITS_SIDE_SHARE = 0.24  # with fewer, a face that is upside down may pass for upright
TIGHT_SHARE, DARK_SHARE = 0.12, 0.06


def reframe(crops: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Crops that are mirrored, turned, scaled and shifted, and their new places."""
    n = len(crops)
    mirror = torch.where(chance(n, 0.5), -1.0, 1.0)
    turn = 9 * torch.randn(n) + 90 * torch.randint(1, 4, (n,)) * chance(n, ON_ITS_SIDE_SHARE)
    cos, sin = turn.deg2rad().cos(), turn.deg2rad().sin()
    log_scale = 0.09 * torch.randn(n) - 0.18 * chance(n, TIGHT_SHARE)
    stretch = (0.03 * torch.randn(n)).exp()
    across, down = mirror * log_scale.exp() * stretch, log_scale.exp() / stretch
    linear = torch.stack([across * cos, -across * sin, down * sin, down * cos], 1).view(n, 2, 2)
    shift = 0.09 * torch.randn(n, 2, 1)
    grid = functional.affine_grid(torch.cat([linear, shift], 2), [n, 1, SMALL, SMALL], False)
    crops = functional.grid_sample(crops[:, None], grid, "bilinear", "border", False)[:, 0]
    yaw, pitch, roll, _, _, log_size = places.T
    middle = (linear.inverse() @ (places[:, 3:5, None] - shift))[..., 0]
    angles = [yaw * mirror, pitch, roll * mirror + turn]
    return crops, torch.column_stack([*angles, middle, log_size - log_scale])


def expose(pictures: Tensor, blurred: Tensor) -> Tensor:
    """Pictures in other light, sharpness and noise. Only the `blurred` ones become unclear."""
    n, pictures = len(pictures), pictures / 255
    blur = blurring(torch.where(blurred, _between(n, 1.25, 3.2), _between(n, 0.3, 0.75)))
    # Below nil this sharpens: photos cropped from large originals are crisper than any rendering.
    softness = torch.where(blurred, 1.0, _between(n, -1.8, 0.9))[:, None, None]
    pictures = _relight(pictures + softness * (blur @ pictures @ blur.mT - pictures))
    pictures = _cover(pictures, _small_patch(n) & chance(n, 0.15)[:, None, None])
    noise = torch.randn_like(pictures) * _between(n, 0, 0.14)[:, None, None] ** 2
    gain = torch.where(chance(n, DARK_SHARE), _between(n, 0.06, 0.3), 1.0)[:, None, None]
    return (255 * gain * (pictures + noise).clamp(0, 1)).round()


def chance(n: int, share: float) -> Tensor:
    return torch.rand(n) < share


def _between(n: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(n)


def _smooth_noise(n: int, cells: int) -> Tensor:
    coarse = torch.randn(n, 1, cells, cells)
    return functional.interpolate(coarse, SMALL, mode="bilinear", align_corners=True)[:, 0]


def _relight(crops: Tensor) -> Tensor:
    n = len(crops)
    gamma = (0.25 * torch.randn(n, 1, 1)).exp()
    light = (0.13 * _smooth_noise(n, 3)).exp() * _between(n, 0.6, 1.15)[:, None, None]
    return crops.clamp(1e-3, 1) ** gamma * light


def _small_patch(n: int) -> Tensor:
    pixels = torch.linspace(0, 1, SMALL)
    rows, columns = (pixels - torch.rand(2, n, 1)).abs() < 0.04 + 0.09 * torch.rand(2, n, 1)
    return rows[:, :, None] & columns[:, None, :]


def _cover(crops: Tensor, where: Tensor) -> Tensor:
    """Hide parts behind something even, blotchy or grainy."""
    n = len(crops)
    blotchy, grainy = 0.25 * torch.rand(2, n, 1, 1) ** 3
    thing = _between(n, -0.15, 1.15)[:, None, None] + blotchy * _smooth_noise(n, 8)
    return torch.where(where, thing + grainy * torch.randn_like(crops), crops)
