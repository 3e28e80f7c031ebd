"""Noticing a cut in a stream, after which it must be searched for faces at once."""

import numpy as np
from PIL import Image

_GRID = 48  # samples along the longer side
_CHANGED_LEVELS, _SUDDEN_SHARE = 24, 0.01


class Change:
    """Watches a coarse grid of a stream's pixels."""

    def __init__(self) -> None:
        self._samples, self._share = np.empty((0, 0), np.int16), 0.0

    def is_sudden(self, image: Image.Image) -> bool:
        """Whether much more has changed in this frame than in the one before."""
        step = max(max(image.size) // _GRID, 1)
        grid = image.resize([-(-n // step) for n in image.size], Image.Resampling.NEAREST)
        samples, last = np.asarray(grid)[..., 1].astype(np.int16), self._samples
        share = 1.0
        if samples.shape == last.shape:
            share = np.count_nonzero(abs(samples - last) > _CHANGED_LEVELS) / samples.size
        is_sudden = share > 2 * self._share + _SUDDEN_SHARE
        self._samples, self._share = samples, share if last.size else 0.0
        return is_sudden
