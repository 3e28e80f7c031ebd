import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askance.detection.square import Square

PICTURE = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
squares = st.builds(
    Square, st.floats(25, 35), st.floats(18, 22), st.floats(4, 20), st.floats(-180, 180)
)


def test_a_square_on_the_pixel_grid_is_a_slice():
    assert np.array_equal(Square(20, 15, 10).cut(PICTURE, 10), PICTURE[10:20, 15:25])


def test_a_square_turned_anticlockwise_is_turned_back():
    cut = Square(20, 15, 10, 90).cut(PICTURE, 10)
    assert np.array_equal(np.rot90(cut), PICTURE[10:20, 15:25])


def test_shrinking_averages_every_pixel():
    means = PICTURE[:30, :30].reshape(10, 3, 10, 3).mean(axis=(1, 3))
    assert np.abs(Square(15, 15, 30).cut(PICTURE, 10) - means).max() <= 1


@given(squares)
def test_each_pixel_comes_from_where_to_picture_says(square):
    positions = np.dstack(np.meshgrid(np.arange(60), np.arange(40))).astype(np.float32) + 0.5
    offsets = (positions[:8, :8] - 4) / 8
    assert np.allclose(square.cut(positions, 8), square.to_picture(offsets), atol=0.05)
    assert np.allclose(square.from_picture(square.to_picture(offsets)), offsets)
