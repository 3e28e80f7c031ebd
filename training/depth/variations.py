"""Random changes to a batch of slope images."""

import torch
from descent import new_rng
from torch import Tensor
from torch.nn import functional

from askance.features.map_trunk import IMAGE_SHAPE, MIRROR

ROWS, COLUMNS, _ = IMAGE_SHAPE
HALF = COLUMNS // 2 + 1
WARP_PIXELS = 0.9
RIPPLES = (((14, 7), 0.9), ((28, 12), 0.4))  # cells over half a face, and their greatest height


def mirrored(images: Tensor) -> Tensor:
    return images.flip(2) * torch.from_numpy(MIRROR).to(images)


def varied(images: Tensor) -> Tensor:
    """Mirrored, shifted and rescaled in depth; some partly hidden as by a hand."""
    rng = new_rng()
    images[::2] = mirrored(images[::2])
    gains = (0.8 + 0.4 * torch.rand(len(images), 1, 1, 1)) ** torch.tensor([1, 1, 0])
    for image in images[: len(images) // 6]:
        top, left, height, width = rng.integers([-8, -8, 8, 8], [60, 38, 24, 20])
        image[max(top, 0) : top + height, max(left, 0) : left + width] = 0
    shifts = rng.integers(-2, 3, 8).tolist()
    parts = zip((images * gains).chunk(len(shifts)), shifts, strict=True)
    return torch.cat([part.roll(shift, 1) for part, shift in parts])


def reshaped(images: Tensor) -> Tensor:
    """With other proportions and fine relief, alike on both sides; a third are blurred.

    Without this the network leans on details that only ICT-FaceKit's faces have.
    """
    images, blurred = _warped(images), slice(-len(images) // 3, None)
    images[blurred, ..., :2] = _blurred(images[blurred])
    images[..., :2] *= 0.75 + 0.3 * torch.rand(len(images), 1, 1, 1)
    images[..., :2] += _ripples(len(images)) * images[..., 2:]
    return images


def _warped(images: Tensor) -> Tensor:
    coarse = WARP_PIXELS * torch.randn(len(images), 2, 7, 3)
    half = functional.interpolate(coarse, (ROWS, HALF), mode="bicubic", align_corners=True)
    half = half.permute(0, 2, 3, 1) * 2 / torch.tensor([COLUMNS - 1, ROWS - 1])
    shifts = torch.cat([half[:, :, :-1], half.flip(2) * torch.tensor([-1, 1])], 2)
    shifts[..., 0] *= (4 * torch.linspace(-1, 1, COLUMNS).abs()).clamp(max=1)  # the midline stays
    grid = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, ROWS, COLUMNS], True) + shifts
    warped = functional.grid_sample(images.permute(0, 3, 1, 2), grid, "nearest", "border", True)
    return warped.permute(0, 2, 3, 1)


def _blurred(images: Tensor) -> Tensor:
    """Both slopes, averaged over the neighbours that were seen."""
    line = torch.tensor([1, 1.5, 1])
    weights = line.outer(line).repeat(3, 1, 1, 1)
    sums = functional.conv2d(images.permute(0, 3, 1, 2), weights, padding=1, groups=3)
    sums = sums.permute(0, 2, 3, 1)
    return sums[..., :2] / sums[..., 2:].clamp(min=0.1) * images[..., 2:]


def _ripples(count: int) -> Tensor:
    """The slopes of a random surface."""
    half = sum(
        height
        * functional.interpolate(
            torch.randn(count, 1, *cells), (ROWS + 1, HALF), mode="bilinear", align_corners=True
        )[:, 0]
        for cells, height in RIPPLES
    )
    heights = torch.cat([half, half.flip(2)], 2) * torch.rand(count, 1, 1)
    down, across = heights.diff(dim=1), heights.diff(dim=2)
    return torch.stack(
        [(down[:, :, 1:] + down[:, :, :-1]) / 2, (across[:, 1:] + across[:, :-1]) / 4], 3
    )
