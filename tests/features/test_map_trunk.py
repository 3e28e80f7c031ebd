import numpy as np
from heads import people
from scipy.signal import correlate

from askance import HeadPose
from askance.features import cylinder_map
from askance.features.map_trunk import CONVOLUTIONS, Trunk, slope_image, weight_shapes


def plain_image(heights):
    blocks = np.ma.masked_invalid(heights[18:, 18:102].reshape(66, 2, 42, 2))
    half = blocks.mean(axis=(1, 3)).filled(np.nan)
    down, across = np.diff(half, axis=0) / (4.4 / 150), np.diff(half, axis=1) / 0.06
    down, across = (down[:, 1:] + down[:, :-1]) / 2, (across[1:] + across[:-1]) / 2
    length = np.sqrt(1 + down**2 + across**2)
    return np.nan_to_num(np.dstack([2 * down / length, 2 * across / length, length / length]))


def plain_network(image, weights):
    for (side, stride, _), matrix in zip(CONVOLUTIONS, weights.values(), strict=False):
        padded = np.pad(image, [[side // 2] * 2] * 2 + [[0, 0]])
        filters = matrix[:-1].T.reshape(matrix.shape[1], side, side, -1)
        sums = np.dstack([correlate(padded, kernel, "valid") for kernel in filters]) + matrix[-1]
        image = sums[::stride, ::stride].clip(0)
    return (image.ravel() @ weights["dense"][:-1] + weights["dense"][-1]).clip(0)


def test_trunk_equals_plain_convolutions_of_the_map_and_its_mirror_image():
    heights, rng = cylinder_map(people(0, 1, HeadPose(60, 20))[0][0]), np.random.default_rng(0)
    weights = {
        name: rng.normal(0, 0.1, shape).astype("f4") for name, shape in weight_shapes().items()
    }
    assert np.allclose(slope_image(heights), plain_image(heights), atol=1e-4)
    expected = np.mean(
        [plain_network(plain_image(h), weights) for h in (heights, heights[:, ::-1])], 0
    )
    assert expected.max() > 1
    assert np.allclose(Trunk(weights).features(heights), expected, atol=1e-3)
