from fractions import Fraction

import av
import numpy as np
import pytest

from askance import InputError, Photo
from askance.errors import EndedEarly
from askance.io.sources import Selection
from askance.io.video import read_video
from askance.io.video_writer import video_file

CODECS = {
    "mp4": "libx264",
    "mov": "libx264",
    "mkv": "libx264",
    "avi": "mpeg4",
    "webm": "libvpx",
    "gif": "gif",
}
N_FRAMES = 40


def write(path, rotation=0, sound_s=0):
    """Ten noisy frames a second, whose top left corner is white."""
    rng, ending = np.random.default_rng(0), path.suffix[1:]
    options = {"movflags": "faststart"} if ending in ("mp4", "mov") else {}
    with av.open(path, "w", options=options) as container:
        form = "rgb8" if ending == "gif" else "yuv420p"
        stream = container.add_stream(CODECS[ending], 10, width=64, height=48, pix_fmt=form)
        if rotation:
            stream.set_display_rotation(rotation)
        if sound_s:
            sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), "i2"), layout="mono")
            silence.sample_rate, silence.pts, silence.time_base = 8000, 0, Fraction(1, 8000)
            container.mux(sound.encode(silence))
        for _ in range(N_FRAMES):
            pixels = rng.integers(0, 100, (48, 64, 3), np.uint8)
            pixels[:16, :16] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("ending", CODECS)
def test_every_container_gives_every_frame_at_its_time(tmp_path, ending):
    frames = list(read_video(write(tmp_path / f"é:1.{ending}")))
    assert [photo.time_s for _, photo in frames] == pytest.approx(np.arange(N_FRAMES) / 10)
    assert frames[0][1].pixels.shape == (48, 64, 3)


@pytest.mark.parametrize("ending", CODECS)
def test_a_cut_off_video_gives_its_frames_and_says_where_it_ended(tmp_path, ending):
    path, numbers = write(tmp_path / f"a.{ending}"), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EndedEarly, match="ends early") as ended:
        numbers += (number for number, _ in read_video(path))
    assert 5 < len(numbers) == ended.value.n_frames < N_FRAMES
    assert f"number {numbers[-1]}," in str(ended.value)


def test_sound_that_outlasts_the_picture_is_no_early_end(tmp_path):
    assert len(list(read_video(write(tmp_path / "a.mkv", sound_s=8)))) == N_FRAMES


def test_a_variable_rate_is_written_and_read(tmp_path):
    times = [0, 0.04, 0.5, 0.533, 2, 2.01, 2.5]
    with video_file(tmp_path / "a.mp4", 33, 21) as add:
        for time in times:
            add(Photo(np.zeros((21, 33, 3), np.uint8), time))
    read = [
        (number, photo.time_s)
        for number, photo in read_video(tmp_path / "a.mp4", Selection(every=2))
    ]
    assert read == [(number, pytest.approx(times[number])) for number in (0, 2, 4, 6)]


@pytest.mark.parametrize(("rotation", "corner"), [(90, (-4, 4)), (180, (-4, -4)), (-90, (4, -4))])
def test_rotation_metadata_is_applied(tmp_path, rotation, corner):
    pixels = next(read_video(write(tmp_path / "a.mp4", rotation)))[1].pixels
    assert pixels.shape[:2] == ((48, 64) if rotation == 180 else (64, 48))
    assert pixels[corner].min() > 200


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"not a video", "is not an MP4"),
        (b"ffconcat version 1.0\nfile other.mkv\n", "is not an MP4"),
        (b"GIF89a\x30\x75\x30\x75\0\0\0,\0\0\0\0\x30\x75\x30\x75\0\x02\x01\x44\0;", "limit"),
    ],
)
def test_refusals_name_their_cause(tmp_path, content, cause):
    write(tmp_path / "other.mkv")
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        next(read_video(tmp_path / "a.mp4"))


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    path = tmp_path / "clip.mkv"
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "cafe au lait"
        stream = container.add_stream("mpeg4", 10, width=32, height=32)
        picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
        container.mux([*stream.encode(picture), *stream.encode()])
    path.write_bytes(path.read_bytes().replace(b"cafe au", b"caf\xe9 au"))
    assert len(list(read_video(path))) == 1


def film(path, codec, container=None, count=12, matrix=None, options=None):
    """Frames at 25 a second whose brightness counts them, with a white top left corner."""
    with av.open(str(path), "w", format=container) as out:
        stream = out.add_stream(codec, 25, options, width=176, height=144)
        if matrix:
            a, b, c, d = (65536 * value for value in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        for n in range(count):
            pixels = np.full((144, 176, 3), 20 + 3 * n, np.uint8)
            pixels[:32, :32] = 255
            out.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        out.mux(stream.encode())
    return path


KINDS = [
    ("a.avi", "libx264", None),
    ("a.MTS", "libx264", "mpegts"),
    ("a.mpg", "mpeg2video", "mpeg"),
    ("a.wmv", "wmv2", "asf"),
    ("a.flv", "libx264", None),
    ("a.3gp", "mpeg4", None),
    ("a.ogv", "libvpx", "ogg"),
]


@pytest.mark.parametrize(("name", "codec", "container"), KINDS)
def test_times_rise_from_zero_in_any_container(tmp_path, name, codec, container):
    frames = list(read_video(film(tmp_path / name, codec, container)))
    assert [photo.time_s for _, photo in frames] == pytest.approx(np.arange(12) / 25)


@pytest.mark.parametrize(
    ("name", "codec", "container"),
    [("a.mp4", "libx264", None), ("a.mkv", "libx264", None), *KINDS[:3]],
)
def test_a_span_has_the_frames_and_numbers_of_the_whole(tmp_path, name, codec, container):
    path = film(tmp_path / name, codec, container, 70, options={"g": "12", "bf": "2"})
    whole, part = (
        [(n, photo.time_s, photo.pixels[99, 99, 0]) for n, photo in read_video(path, selection)]
        for selection in (Selection(), Selection(2, 1.5, 2.2))
    )
    assert part == whole[38:55:2]


@pytest.mark.parametrize(
    ("matrix", "corner"),
    [
        ((-1, 0, 0, 1), (4, -4)),
        ((1, 0, 0, -1), (-4, 4)),
        ((0, 1, 1, 0), (4, 4)),
        ((0, -1, -1, 0), (-4, -4)),
    ],
)
def test_a_mirroring_display_matrix_is_applied(tmp_path, matrix, corner):
    pixels = next(read_video(film(tmp_path / "a.mp4", "libx264", matrix=matrix)))[1].pixels
    assert (
        pixels.shape[:2] == ((144, 176) if matrix[0] else (176, 144)) and pixels[corner].min() > 200
    )


def test_a_still_track_before_the_video_is_passed_over(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        streams = [container.add_stream("mpeg4", 10, width=side, height=side) for side in (64, 32)]
        for stream, count in zip(streams, (1, 5), strict=True):
            for n in range(count):
                frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
                frame.pts = n
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    assert [len(photo.pixels) for _, photo in read_video(tmp_path / "a.mkv")] == [32] * 5


def test_a_written_video_has_the_sound_of_its_frames(tmp_path):
    source = write(tmp_path / "a.mkv", sound_s=4)
    with video_file(tmp_path / "b.mp4", 64, 48, source) as add:
        for _, photo in read_video(source):
            add(photo)
    with av.open(str(tmp_path / "b.mp4")) as container:
        seconds = sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0))
    assert seconds == pytest.approx(4, abs=0.15)
