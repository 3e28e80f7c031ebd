from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from portraits import portrait, scene

from askance import analyze
from askance.analysis.crops import load_crops
from askance.datasets.dataset import Dataset, Sample
from askance.errors import InputError
from askance.models.graph import CROP_SIZE


def sample(folder, name, pixels):
    Image.fromarray(pixels).save(folder / name)
    return Sample(folder / name, "neutral")


def test_training_gets_the_crops_that_prediction_reads(tmp_path):
    photo = np.ascontiguousarray(np.rot90(scene((portrait(), 100))))
    samples = sample(tmp_path, "sideways.png", photo), sample(tmp_path, "empty.png", scene())
    crops, found = load_crops(Dataset("mine", samples), CROP_SIZE)
    assert found.tolist() == [True, False]
    assert next(analyze(crops[0], cropped=True)).probabilities == next(analyze(photo)).probabilities
    cropped = replace(sample(tmp_path, "crop.png", crops[0]), cropped=True)
    assert np.array_equal(load_crops(Dataset("mine", (cropped,)), CROP_SIZE)[0], crops[:1])


def test_every_unreadable_file_is_named(tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    samples = tuple(Sample(tmp_path / name, "anger") for name in ("broken.jpg", "absent.jpg"))
    with pytest.raises(InputError, match=r"(?s)broken\.jpg.*absent\.jpg"):
        load_crops(Dataset("mine", samples), 48)
