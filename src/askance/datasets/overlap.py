"""Whether a model is being tested on what it was trained on.

A model file keeps a short digest of each training file's content and of each subject's name, from
which neither can be read back.
"""

import hashlib
import pickle
from collections.abc import Mapping, Sequence

from askance.datasets.dataset import Sample

_FILE_DIGITS, _PERSON_DIGITS = 12, 8


def digests_of(samples: Sequence[Sample]) -> dict[str, str]:
    """What a model keeps of its training data."""
    people = {_person_digest(sample.subject) for sample in samples if sample.subject}
    return {
        "files": " ".join(sorted(set(map(_file_digest, samples)))),
        "people": " ".join(sorted(people)),
    }


def overlap_notes(seen: Mapping[str, str], tested: Sequence[Sample]) -> list[str]:
    """A warning that says how many test files and people the model was trained on, if any."""
    files, people = (set(str(seen.get(name, "")).split()) for name in ("files", "people"))
    if not files:
        return []
    trained = [sample for sample in tested if _file_digest(sample) in files]
    subjects = {sample.subject for sample in tested if sample.subject}
    known = {subject for subject in subjects if _person_digest(subject) in people}
    known |= {sample.subject for sample in trained if sample.subject}
    if not (trained or known):
        return []
    of_people = f" and on {len(known):,} of its {len(subjects):,} people (going by their names)"
    return [
        f"The model was trained on {len(trained):,} of the {len(tested):,} test files"
        f"{of_people if subjects else ''}, so these figures are too high for new people. "
        "`askance evaluate kfold` gives fair ones."
    ]


def _file_digest(sample: Sample) -> str:
    if sample.read:
        return hashlib.sha256(pickle.dumps(vars(sample.read()), 4)).hexdigest()[:_FILE_DIGITS]
    with sample.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_FILE_DIGITS]


def _person_digest(subject: str) -> str:
    return hashlib.sha256(subject.casefold().encode(errors="replace")).hexdigest()[:_PERSON_DIGITS]
