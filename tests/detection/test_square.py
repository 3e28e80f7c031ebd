import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askance.detection.square import Square

PICTURE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
POSITIONS = np.dstack(np.meshgrid(np.arange(60), np.arange(40))) + 0.5
RAMPS = np.uint8(4 * POSITIONS[..., [0, 1, 1]])
squares = st.builds(
    Square, st.floats(25, 35), st.floats(18, 22), st.floats(4, 20), st.floats(-180, 180)
)


def test_a_square_on_the_pixel_grid_is_a_slice():
    assert np.array_equal(Square(20, 15, 10).cut(PICTURE, 10), PICTURE[10:20, 15:25])


def test_a_square_turned_anticlockwise_is_turned_back():
    cut = Square(20, 15, 10, 90).cut(PICTURE, 10)
    assert np.array_equal(np.rot90(cut), PICTURE[10:20, 15:25])


def test_shrinking_averages_every_pixel():
    means = PICTURE[:30, :30].reshape(10, 3, 10, 3, 3).mean(axis=(1, 3))
    assert np.abs(Square(15, 15, 30).cut(PICTURE, 10) - means).max() <= 1


@given(squares)
def test_each_pixel_comes_from_where_to_picture_says(square):
    offsets = (POSITIONS[:8, :8] - 4) / 8
    assert np.allclose(square.cut(RAMPS, 8)[..., :2] / 4, square.to_picture(offsets), atol=0.55)
    assert np.allclose(square.from_picture(square.to_picture(offsets)), offsets)


@given(st.floats(0, 60), st.floats(0, 40), st.floats(20, 50), st.sampled_from([0, 0, 35, 90, -150]))
def test_the_edge_repeats_beyond_the_picture(x, y, side, turn_deg):
    square = Square(x, y, side, turn_deg)
    nearest = square.to_picture((POSITIONS[:32, :32] - 16) / 32).clip(0.5, (59.5, 39.5))
    assert np.allclose(square.cut(RAMPS, 32)[..., :2] / 4, nearest, atol=0.6 + 1.5 * side / 32)
