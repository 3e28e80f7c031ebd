import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from askance.faces.appearance import best_correlation


@pytest.mark.parametrize("side", [5, 12, 20])
def test_the_best_correlation_is_that_of_trying_every_place(side):
    rng = np.random.default_rng(side)
    picture, patch = rng.normal(9, 30, (20, 20)), rng.normal(-5, 30, (side, side))
    parts = sliding_window_view(picture, patch.shape).reshape(-1, patch.size)
    plain = max(np.corrcoef(part, patch.ravel())[0, 1] for part in parts)
    assert best_correlation(picture, patch) == pytest.approx(plain)
