"""Which models an experiment trains on which faces, and which faces each of them reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from askance.datasets.dataset import Dataset
from askance.datasets.ferplus import with_usage
from askance.datasets.overlap import overlap_notes
from askance.errors import InputError, UsageError
from askance.evaluation.experiment import Experiment
from askance.evaluation.inputs import is_photo_set
from askance.evaluation.protocols import Protocol
from askance.evaluation.selection import (
    Face,
    balanced,
    levels_of,
    posed_within,
    quick_sample,
    select_faces,
)
from askance.geometry.pose import HeadPose
from askance.labels import EXPRESSIONS

N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Variant:
    """One of the models of each fold: its own settings, and its one intensity if not all."""

    settings: Mapping[str, int]
    level: int | None = None

    def takes(self, face: Face) -> bool:
        """Whether it learns from and reads such a face."""
        return self.level is None or (face.level in (None, self.level) and not face.mirrored)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model to train: `variants[variant]`, for the test subjects of a fold."""

    fold: int
    variant: int
    faces: list[Face]


@dataclass(frozen=True, eq=False)
class Plan:
    """`folds` gives each tested subject's fold. `notes` tell the reader what to bear in mind."""

    classes: list[str]
    variants: list[Variant]
    fits: list[Fit]
    tested: list[Face]
    folds: dict[str, int]
    notes: list[str]

    def variants_of(self, face: Face) -> list[int]:
        """The variants that read a face."""
        return [number for number, variant in enumerate(self.variants) if variant.takes(face)]


def make_plan(experiment: Experiment) -> Plan:
    """Lay out an experiment. The same experiment always gives the same plan."""
    if experiment.protocol.training == "none":
        return _plan_without_training(experiment)
    protocol = experiment.protocol
    tested = _faces(experiment, experiment.test, protocol)
    if protocol.trains_on_views or (protocol.training == "folds" and len(protocol.views) == 1):
        training = tested
    else:
        training = _faces(experiment, experiment.dataset, replace(protocol, views=(HeadPose(),)))
    classes = _ordered({face.sample.expression for face in training})
    notes = list(_notes(experiment, training, tested, classes))
    tested = [face for face in tested if face.sample.expression in classes]
    if not tested:
        raise InputError(f"no test face is of a class that is trained: {', '.join(classes)}")
    folds, variants = _folds(training, tested), _variants(protocol, training)
    fits = []
    for fold, (number, variant) in product(sorted({*folds.values()}), enumerate(variants)):
        faces = [f for f in training if folds.get(f.subject) != fold and variant.takes(f)]
        _require_two_classes(faces, protocol, fold)
        fits.append(Fit(fold, number, balanced(faces) if protocol.balanced else faces))
    if (n_kept := len(balanced(training))) < len(training) and protocol.balanced:
        notes.append(
            "Each class is trained with as many faces as the rarest has: "
            f"{n_kept / len(training):.0%} of all."
        )
    return Plan(classes, variants, fits, tested, folds, notes)


def _plan_without_training(experiment: Experiment) -> Plan:
    dataset, notes = experiment.test, []
    if (photos := is_photo_set(dataset)) != (experiment.model.reads == "crops"):
        held, wanted = ("photos", "3D faces") if photos else ("3D faces", "photos")
        raise UsageError(f"the model reads {wanted}, but {dataset.name} holds {held}")
    if dataset.database in ("FER+", "FER2013"):
        dataset = with_usage(dataset, "PublicTest", "PrivateTest")
        notes.append("The Training split is left out.")
    tested = select_faces(dataset, experiment.protocol, turnable=False)
    if experiment.quick:
        tested = quick_sample(tested, experiment.protocol, N_FOLDS)
    known = {str(label) for label in experiment.model.classes_}
    labels = {face.sample.expression for face in tested}
    if not labels & known:
        raise InputError(
            f"the model's classes ({', '.join(_ordered(known))}) include none of the dataset's "
            f"({', '.join(_ordered(labels))})"
        )
    if unknown := _ordered(labels - known):
        notes.append(f"The model has no class {', '.join(unknown)}: such faces count as wrong.")
    notes += overlap_notes(experiment.model.seen_, [face.sample for face in tested])
    folds = {face.subject: 0 for face in tested}
    return Plan(_ordered(known | labels), [Variant({})], [], tested, folds, notes)


def _faces(experiment: Experiment, dataset: Dataset, protocol: Protocol) -> list[Face]:
    photos = is_photo_set(dataset)
    if photos and experiment.model.reads == "clouds":
        raise UsageError(
            f"{experiment.model.method} reads scans and depth frames, but {dataset.name} holds "
            "photos: give --method sparse-pyramid or network"
        )
    faces = select_faces(dataset, protocol, turnable=not (photos or protocol.own_poses))
    if photos and not protocol.own_poses:
        faces = posed_within(faces, protocol.views)
    return quick_sample(faces, protocol, N_FOLDS) if experiment.quick else faces


def _folds(training: list[Face], tested: list[Face]) -> dict[str, int]:
    """Subjects dealt out at random; one fold if none of them is trained on."""
    subjects = sorted({face.subject for face in tested})
    if {face.subject for face in training}.isdisjoint(subjects):
        return dict.fromkeys(subjects, 0)
    places = np.random.default_rng(0).permutation(len(subjects))
    return {subject: int(place) % N_FOLDS for subject, place in zip(subjects, places, strict=True)}


def _variants(protocol: Protocol, training: list[Face]) -> list[Variant]:
    levels = levels_of(training)
    apart = levels[len(levels) - protocol.n_levels_apart :] if len(levels) > 1 else []
    return [
        Variant(dict(zip(protocol.sweep, values, strict=True)), level)
        for values in product(*protocol.sweep.values())
        for level in (None, *apart)
    ]


def _require_two_classes(faces: list[Face], protocol: Protocol, fold: int) -> None:
    if len(classes := _ordered({face.sample.expression for face in faces})) < 2:
        raise InputError(
            f"{protocol.name} needs two classes to train on, from other subjects than it tests; "
            f"fold {fold + 1} has {classes[0] if classes else 'none'}"
        )


def _notes(
    experiment: Experiment, training: list[Face], tested: list[Face], classes: list[str]
) -> Iterator[str]:
    if any(face.sample.subject is None for face in (*training, *tested)):
        yield (
            "Some faces name no subject, and each of them counts as a person of its own. If one "
            "person shows in several, they may be on both sides of a fold, and accuracy too high."
        )
    if is_photo_set(experiment.test) and not experiment.protocol.own_poses:
        yield "Photos cannot be turned: those within the protocol's poses are used as they are."
    if unknown := _ordered({face.sample.expression for face in tested} - {*classes}):
        yield f"No training face shows {', '.join(unknown)}: such test faces are left out."
    shared = {face.sample.subject for face in training} & {face.sample.subject for face in tested}
    if experiment.protocol.training == "cross" and shared - {None}:
        yield "The datasets share subject names, so folds keep each test subject out of training."


def _ordered(labels: set[str]) -> list[str]:
    return [name for name in EXPRESSIONS if name in labels] + sorted(labels - {*EXPRESSIONS})
