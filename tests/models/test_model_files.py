from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from forgeries import forgery_check
from heads import people, seeds
from hypothesis import given, settings

from askance import InputError, UsageError, load_model
from askance.models import files

FIXTURES = Path(__file__).with_name("version_1")
FOREST = FIXTURES / "patch-forest.safetensors"


@pytest.mark.parametrize("method", ["patch-forest", "map-experts", "map-network"])
def test_version_1_files_give_their_recorded_scores(method):
    model = load_model(FIXTURES / f"{method}.safetensors")
    recorded = np.loadtxt(FIXTURES / f"{method}.txt")
    assert np.allclose(model.predict_proba(people(6, 7)[0]), recorded, atol=0.01)


def test_a_version_1_sparse_pyramid_gives_its_recorded_scores():
    y, x = np.mgrid[:24, :24]
    stripes = [127 + 100 * np.sin((x, y)[k % 2] * (0.6 + 0.02 * k) + k) for k in range(12, 16)]
    model = load_model(FIXTURES / "sparse-pyramid.safetensors")
    recorded = np.loadtxt(FIXTURES / "sparse-pyramid.txt")
    assert np.allclose(model.predict_proba(np.array(stripes).astype(np.uint8)), recorded, atol=1e-3)


@given(seed=seeds)
def test_a_cut_or_altered_file_is_refused(tmp_path_factory, seed):
    content, path = bytearray(FOREST.read_bytes()), tmp_path_factory.mktemp("model") / "model"
    path.write_bytes(content[: seed % len(content)])
    with pytest.raises(InputError, match="cannot load"):
        load_model(path)
    content[seed % len(content)] ^= 0x11
    path.write_bytes(content)
    with pytest.raises(InputError, match="cannot load"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("nodes", (0, 2), 0),
        ("nodes", (0, 3), 2**30),
        ("nodes", (0, 3), -(2**30)),
        ("nodes", (0, 1), 2**30),
        ("roots", (0, 0), 2**30),
        ("rectangles", (0, 0, 0, 3), 121),
        ("weights", 0, np.nan),
    ],
)
def test_unsound_trees_are_refused_even_under_a_right_checksum(tmp_path, name, at, value):
    header, arrays = files.read_arrays(FOREST)
    arrays[name][at] = value
    files.write_arrays(tmp_path / "model", header, arrays)
    with pytest.raises(InputError, match=r"outside their arrays|malformed"):
        load_model(tmp_path / "model")


def test_a_forged_file_is_refused_or_gives_scores(tmp_path):
    settings(max_examples=150)(forgery_check(tmp_path / "model"))()


def test_a_newer_file_asks_for_an_upgrade(tmp_path, monkeypatch):
    header, arrays = files.read_arrays(FOREST)
    files.write_arrays(tmp_path / "method", replace(header, method="future"), arrays)
    with monkeypatch.context() as patch:
        patch.setattr(files, "FORMAT_VERSION", files.FORMAT_VERSION + 1)
        files.write_arrays(tmp_path / "format", header, arrays)
    for name in ("method", "format"):
        with pytest.raises(InputError, match="upgrade askance"):
            load_model(tmp_path / name)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(UsageError, match="depth, photo, photo-sparse"):
        load_model("dpeth")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def half_write(path, content):
        path.write_text("half")
        raise OSError("disk full")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half_write)
    with pytest.raises(OSError, match="disk full"):
        load_model(FOREST).save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
