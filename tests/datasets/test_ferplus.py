import numpy as np
import pytest

from askance.datasets.ferplus import with_usage
from askance.datasets.load import load_dataset
from askance.errors import InputError

VOTE_COLUMNS = "neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
ROWS = [  # picture, FER2013's label, usage, votes
    (0, 0, "Training", "0,6,4,0,0,0,0,0,0,0"),
    (1, 6, "Training", "5,5,0,0,0,0,0,0,0,0"),  # no majority
    (2, 1, "Training", "0,0,0,0,0,0,0,9,1,0"),  # contempt
    (0, 3, "Training", "0,9,1,0,0,0,0,0,0,0"),  # a copy
    (1, 4, "PrivateTest", "0,0,0,10,0,0,0,0,0,0"),  # repeats a training picture
    (3, 5, "PrivateTest", "0,0,0,0,1,2,7,0,0,0"),
]


def picture(number):
    return np.random.default_rng(number).integers(0, 256, (48, 48))


@pytest.fixture
def folder(tmp_path):
    pictures = [f"{old},{' '.join(map(str, picture(n).flat))},{use}" for n, old, use, _ in ROWS]
    (tmp_path / "fer2013.csv").write_text("\n".join(["emotion,pixels,Usage", *pictures]))
    votes = [f"{use},fer.png,{votes}" for _, _, use, votes in ROWS]
    header = f"Usage,Image name,{VOTE_COLUMNS}"
    (tmp_path / "fer2013new.csv").write_text("\r\n".join([header, *votes]), "utf-8-sig")
    return tmp_path


@pytest.mark.parametrize("name", ["", "fer2013.csv", "fer2013new.csv"])
def test_keeps_clear_majorities_and_no_leaked_test_picture(folder, name):
    dataset = load_dataset(folder / name)
    assert dataset.database == "FER+"
    assert dataset.labels.tolist() == ["happiness", "happiness", "fear"]
    assert dataset.subjects.tolist() == ["fer0000000", "fer0000000", "fer0000005"]
    (face,) = with_usage(dataset, "PrivateTest").samples
    assert face.cropped
    np.testing.assert_array_equal(face.read().pixels, picture(3))


def test_without_votes_the_older_labels_serve(folder):
    (folder / "fer2013new.csv").unlink()
    labels = ["anger", "neutral", "disgust", "happiness", "surprise"]
    assert load_dataset(folder).labels.tolist() == labels


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("fer2013.csv", lambda text: text[:-100], "row 7: usage"),
        ("fer2013.csv", lambda text: text.replace("\n0,", "\n0,7 "), "row 2: pixels must be 2,304"),
        ("fer2013.csv", lambda text: text.replace("\n6,", "\n-1,"), "row 3: emotion"),
        ("fer2013.csv", lambda text: "", "empty"),
        ("fer2013new.csv", lambda text: text.rsplit("\n", 1)[0], "row for row"),
        ("fer2013new.csv", lambda text: text.replace(",", ";"), "comma-separated"),
    ],
)
def test_damage_is_named(folder, name, damage, cause):
    (folder / name).write_text(damage((folder / name).read_text("utf-8")), "utf-8")
    with pytest.raises(InputError, match=cause):
        load_dataset(folder)


def test_votes_alone_are_refused(folder):
    (folder / "fer2013.csv").unlink()
    with pytest.raises(InputError, match="need their pictures"):
        load_dataset(folder)


def test_kaggles_other_table_is_read_too(tmp_path):
    rows = [f"{emotion},Training,{' '.join([str(emotion)] * 2304)}" for emotion in (3, 6)]
    (tmp_path / "icml_face_data.csv").write_text("\n".join(["emotion, Usage, pixels", *rows]))
    assert list(load_dataset(tmp_path).labels) == ["happiness", "neutral"]
