"""Model files that were changed and then given a right checksum, as only a program could."""

from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import numpy as np
from heads import people
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype
from portraits import portrait

from askance import InputError, load_model
from askance.models import files

ORIGINALS = sorted((Path(__file__).parent / "models/version_1").glob("*.safetensors"))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 130)
    | st.integers()
    | st.floats()
    | st.text(max_size=3),
    lambda values: st.lists(values, max_size=4),
    max_leaves=4,
)
read_original = cache(files.read_arrays)


@st.composite
def forgeries(draw):
    header, arrays = read_original(draw(st.sampled_from(ORIGINALS)))
    arrays = dict(arrays)
    for change in draw(st.lists(st.sampled_from("fsvvvlt"), min_size=1, max_size=3)):
        name = draw(st.sampled_from(sorted(arrays)))
        array = arrays[name].copy()
        if change == "f":
            header = replace(header, **{draw(st.sampled_from(fields(header))).name: draw(VALUES)})
        elif change == "s" and isinstance(header.settings, dict):
            setting = draw(st.sampled_from(sorted(header.settings)))
            header = replace(header, settings=header.settings | {setting: draw(VALUES)})
        elif change == "v" and array.size:
            array.flat[draw(st.integers(0, array.size - 1))] = draw(from_dtype(array.dtype))
        elif change == "l":
            array = array[: draw(st.integers(0, len(array)))]
        elif change == "t":
            array = np.zeros_like(array, draw(st.sampled_from(["u1", "i4", "f4", "f8"])))
        arrays[name] = array
    return header, arrays


def forgery_check(path):
    """A Hypothesis test that each forgery, written to `path`, is refused or gives scores."""

    @given(forgeries())
    def check(forgery):
        files.write_arrays(path, *forgery)
        with suppress(InputError), np.errstate(all="ignore"):
            model = load_model(path)
            faces = [portrait()] if model.reads == "crops" else people(6, 7)[0][:1]
            assert model.predict_proba(faces).shape == (1, len(model.classes_))

    return check
