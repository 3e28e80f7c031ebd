import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from askance.errors import InputError
from askance.io.files import kind_of, read_file, read_recording
from askance.io.photos import read_photo, to_rgb
from askance.io.sources import Selection

Flip = Image.Transpose
# What a camera does to the upright picture before it stores each EXIF orientation.
STORED_AS = {
    2: Flip.FLIP_LEFT_RIGHT,
    3: Flip.ROTATE_180,
    4: Flip.FLIP_TOP_BOTTOM,
    5: Flip.TRANSPOSE,
    6: Flip.ROTATE_90,
    7: Flip.TRANSVERSE,
    8: Flip.ROTATE_270,
}


@pytest.fixture
def blocks():
    """Red at the top left and blue at the bottom right."""
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:32, :48], pixels[32:, 48:] = (220, 30, 30), (30, 30, 220)
    return pixels


def assert_alike(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, np.uint8)
    assert np.abs(got.astype(int) - expected).mean() < 4


@pytest.mark.parametrize("ending", ["JPG", "png", "bmp", "tif", "webp"])
def test_each_format_is_read_under_any_name(tmp_path, blocks, ending):
    path = tmp_path / f"Zoë 写真.{ending}"
    Image.fromarray(blocks).save(path)
    assert_alike(read_photo(path).pixels, blocks)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_exif_orientation_comes_out_upright(tmp_path, blocks, orientation, ending):
    exif, path = Image.Exif(), tmp_path / f"phone.{ending}"
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(blocks).transpose(STORED_AS[orientation]).save(path, exif=exif)
    assert_alike(read_photo(path).pixels, blocks)
    with Image.open(path) as image:
        assert_alike(to_rgb(image), blocks)


def test_a_heic_photo_is_turned_upright_once(blocks):
    assert_alike(read_photo(Path(__file__).parent / "fixtures/on_its_side.heic").pixels, blocks)


@pytest.mark.parametrize(("mode", "ending"), [("RGBA", "png"), ("P", "png"), ("CMYK", "jpg")])
def test_colour_modes_give_the_same_pixels(tmp_path, blocks, mode, ending):
    image = Image.fromarray(blocks).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / f"a.{ending}")
    assert_alike(read_photo(tmp_path / f"a.{ending}").pixels, blocks)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_16_bit_grey_is_scaled_and_not_clipped(tmp_path, ending):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / f"deep.{ending}")
    assert np.array_equal(read_photo(tmp_path / f"deep.{ending}").pixels, np.dstack([grey] * 3))


def test_arrays_of_any_depth_and_layout_give_the_same_pixels(blocks):
    with_alpha = np.dstack([blocks, np.full(blocks.shape[:2], 255, np.uint8)])
    forms = [blocks / 255, blocks.astype(float), blocks.astype(int), blocks * np.uint16(257)]
    for form in [*forms, with_alpha, np.asfortranarray(blocks), Image.fromarray(blocks)]:
        rgb = to_rgb(form)
        assert np.array_equal(rgb, blocks) and rgb.dtype == np.uint8 and rgb.flags.c_contiguous
    grey = blocks[..., 0]
    for form in (grey, grey[..., None], Image.fromarray(grey).convert("LA")):
        assert np.array_equal(to_rgb(form), np.dstack([grey] * 3))


@pytest.mark.parametrize(
    "array", [np.zeros(9), np.zeros((0, 4)), np.zeros((3, 9, 9)), np.full((4, 4), np.nan), [["a"]]]
)
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError):
        to_rgb(array)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "bmp"])
def test_a_cut_off_file_is_refused(tmp_path, ending):
    path = tmp_path / f"cut.{ending}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut off"):
        read_photo(path)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"<html>", "not a JPEG")])
def test_a_file_that_is_no_picture_is_refused(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 40_000])
def test_a_header_past_the_limit_is_refused_before_decoding(tmp_path, side):
    path = tmp_path / "vast.png"
    Image.new("RGB", (1, 1)).save(path)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    with pytest.raises(InputError, match="limit of 250,000,000"):
        read_photo(path)


@pytest.mark.parametrize("ending", ["jfif", "avif", "ppm", "mpo"])
def test_further_formats(tmp_path, blocks, ending):
    Image.fromarray(blocks).save(tmp_path / f"a.{ending}")
    assert_alike(read_file(tmp_path / f"a.{ending}").pixels, blocks)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("ending", ["png", "tif", "ppm"])
def test_fewer_bits_in_a_16_bit_file_give_the_8_bit_picture(tmp_path, blocks, bits, ending):
    for pixels in blocks, blocks[..., :1].repeat(3, axis=2):
        deep = np.uint16(pixels) << (bits - 8)
        if ending == "ppm" and pixels is not blocks:
            break  # the format holds only colour
        cv2.imwrite(
            str(tmp_path / f"a.{ending}"), deep[..., ::-1] if pixels is blocks else deep[..., 0]
        )
        assert_alike(read_photo(tmp_path / f"a.{ending}").pixels, pixels)


def test_a_16_bit_colour_file_is_turned_upright(tmp_path, blocks):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    on_its_side = np.uint16(np.rot90(blocks)[..., ::-1]) << 4
    tags = [cv2.IMAGE_METADATA_EXIF], [np.frombuffer(exif.tobytes()[6:], np.uint8)]
    cv2.imwriteWithMetadata(str(tmp_path / "a.png"), on_its_side, *tags)
    assert_alike(read_photo(tmp_path / "a.png").pixels, blocks)


@pytest.mark.parametrize(("ending", "step_s"), [("tif", None), ("png", 0.2), ("webp", 0.2)])
def test_every_frame_of_a_picture_file_is_read(tmp_path, ending, step_s):
    first, *rest = (Image.new("RGB", (16, 16), (50 * n,) * 3) for n in range(4))
    first.save(
        path := tmp_path / f"a.{ending}",
        save_all=True,
        append_images=rest,
        duration=200,
        lossless=True,
    )
    assert kind_of(path) == "recording"
    frames = [
        (n, page.time_s, page.pixels[0, 0, 0])
        for n, page in read_recording(path, Selection(), None)
    ]
    assert frames == [(n, step_s and pytest.approx(n * step_s), 50 * n) for n in range(4)]
