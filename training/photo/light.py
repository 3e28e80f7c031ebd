"""Evening out the light of small grey pictures, before a network reads them."""

import torch
from torch import Tensor

SMALL = 48  # pixels a side of what the pose network and the backbone see


def blurring(sigma: Tensor) -> Tensor:
    """Gaussian blurs (..., SMALL, SMALL) as matrices, which any runtime applies fast and alike."""
    pixels = torch.arange(SMALL)
    exponents = -(((pixels[:, None] - pixels) / sigma[..., None, None]) ** 2) / 2
    return exponents.clamp(min=-30).softmax(-1)


def even_light(pictures: Tensor, blur: Tensor) -> Tensor:
    """Even out contrast, partly near each pixel, so a dark face on a pale wall still shows."""
    centred = pictures - pictures.mean((1, 2), keepdim=True)
    overall = centred / (centred.square().mean((1, 2), keepdim=True) + 16).sqrt()
    detail = overall - blur @ overall @ blur.T
    return 0.5 * overall + 0.6 * detail / (blur @ detail.square() @ blur.T + 0.02).sqrt()
