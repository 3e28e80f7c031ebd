"""The experiments of both papers, as data: which faces, which views, what varies, what is shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from askance.geometry.pose import HeadPose


@dataclass(frozen=True)
class Breakdown:
    """One table or figure: accuracy for each value of the columns `by`, in the rows `where`.

    Of all that a protocol varies, it takes the first value unless `by` names that column. Curves
    and maps have `by[0]` along x. `with_mean` adds a curve over all values of `by[1]`.
    """

    title: str
    kind: Literal["table", "curves", "map", "confusion", "f1", "calibration", "reliability"]
    by: tuple[str, ...] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    with_mean: bool = False


@dataclass(frozen=True)
class Protocol:
    """An experiment. The defaults are those of Vieriu et al. (2015), section V.

    In `description`, `{poses}` stands for the poses that a run really tests.
    """

    name: str
    description: str
    breakdowns: tuple[Breakdown, ...]
    method: str | None = "patch-forest"  # None for the network that suits the data
    # Models come from folds of the DATASET, from all of it for a second one, or from a file.
    training: Literal["folds", "cross", "none"] = "folds"
    views: tuple[HeadPose, ...] = (HeadPose(),)
    trains_on_views: bool = False  # else on the frontal view alone
    own_poses: bool = False  # each face as it was recorded, in place of `views`
    balanced: bool = True
    with_neutral: bool = True
    n_levels: int | None = 2  # the strongest intensities, which are pooled; None for all
    n_levels_apart: int = 0  # the strongest intensities, each also trained and tested alone
    weightings: tuple[str, ...] = ()
    eye_noises: tuple[float, ...] = (0.0,)
    sweep: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # settings of the method
    quick_faces: int = 1400
    quick_views: int = 16


def _grid(yaw: int, pitch: int, step: int) -> tuple[HeadPose, ...]:
    pitches, yaws = range(-pitch, pitch + 1, step), range(-yaw, yaw + 1, step)
    return tuple(HeadPose(yaw, pitch) for pitch in pitches for yaw in yaws)


SET1, SET2 = _grid(45, 30, 5), _grid(90, 60, 5)
_WEIGHTINGS = ("performance", "equal")
_BY_CLASS = (
    Breakdown("Confusion matrix", "confusion"),
    Breakdown("Precision, recall and F1", "f1"),
    Breakdown("Reliability diagram", "reliability"),
    Breakdown("Class by view", "table", ("expression", "view")),
    Breakdown("Confusion matrix for each view", "confusion", ("view",)),
)
_BY_POSES = Breakdown("Frontal and turned views", "table", ("trained_on", "poses"))
_BY_RELIABLE = Breakdown("Reliable readings, and the others", "calibration", ("reliable",))
_OVER_POSES = (
    *_BY_CLASS,
    Breakdown("Yaw × pitch, in blocks of 15°", "map", ("yaw_block", "pitch_block")),
    Breakdown("Yaw at zero pitch", "curves", ("yaw_deg", "trained_on"), {"pitch_deg": 0}),
    _BY_RELIABLE,
)
_AS_RECORDED = (
    Breakdown("By class", "table", ("expression",)),
    *_BY_CLASS,
    Breakdown("By view, to the nearest 15°", "table", ("yaw_near", "pitch_near")),
    Breakdown("By intensity", "table", ("intensity",)),
    _BY_RELIABLE,
)
_PROTOCOLS = (
    Protocol(
        "frontal",
        "Frontal faces, with performance and with equal patch weights "
        "(Vieriu et al. 2015, table I and figure 3c).",
        (Breakdown("Patch weights", "table", ("weighting",)), *_BY_CLASS),
        weightings=_WEIGHTINGS,
        quick_faces=420,
    ),
    Protocol(
        "set1",
        "Trained on frontal views, tested at {poses} "
        "(Vieriu et al. 2015, table III and figure 3b).",
        (_BY_POSES, *_OVER_POSES),
        views=SET1,
        n_levels_apart=2,
    ),
    Protocol(
        "set2",
        "Trained on frontal views, tested at {poses} "
        "(Vieriu et al. 2015, table III and figures 4 and 5).",
        (_BY_POSES, replace(_BY_POSES, title="SET1 alone", where={"in_set1": True}), *_OVER_POSES),
        views=SET2,
        n_levels_apart=2,
    ),
    Protocol(
        "eye-noise",
        "Each coordinate of both eyes of a test face is moved at random, by up to a share of the "
        "eye distance, at {poses} (Vieriu et al. 2015, table II).",
        (
            Breakdown("Eye noise", "table", ("weighting", "poses", "eye_noise")),
            Breakdown("Accuracy as eye noise grows", "curves", ("eye_noise", "poses")),
        ),
        views=SET1,
        weightings=_WEIGHTINGS,
        eye_noises=(0.0, 0.04, 0.08, 0.12),
        quick_views=8,
    ),
    Protocol(
        "patch-grid",
        "Frontal faces, for each patch size and stride (Vieriu et al. 2015, figure 3a).",
        (
            Breakdown("Patch size and stride", "table", ("stride", "patch_size")),
            Breakdown("Accuracy by patch size", "curves", ("patch_size", "stride")),
        ),
        sweep={"patch_size": (40, 20, 30, 50, 60), "stride": (5, 10, 15)},
        quick_faces=280,
    ),
    Protocol(
        "cross",
        "Trained on the frontal views of one dataset, tested on another at {poses} "
        "(Vieriu et al. 2015, section V-B).",
        (_BY_POSES, *_OVER_POSES),
        training="cross",
        views=SET1,
    ),
    Protocol(
        "multiview",
        "One classifier for {poses}, without neutral faces. Pan is yaw, and tilt is pitch "
        "(Tariq et al. 2012, tables 1 and 2 and figures 3 to 6).",
        (
            Breakdown("All intensities, and the strongest alone", "table", ("trained_on",)),
            *_BY_CLASS,
            *(
                Breakdown(f"{name}, for each {curve}", "curves", (x, curve), with_mean=True)
                for name, x, curve in (
                    ("Intensity", "intensity", "expression"),
                    ("Pan", "yaw_deg", "expression"),
                    ("Tilt", "pitch_deg", "expression"),
                    ("Pan", "yaw_deg", "intensity"),
                    ("Tilt", "pitch_deg", "intensity"),
                )
            ),
            Breakdown("Pan × tilt", "map", ("yaw_deg", "pitch_deg")),
        ),
        method="sparse-pyramid",
        views=_grid(45, 30, 15),
        trains_on_views=True,
        balanced=False,
        with_neutral=False,
        n_levels=None,
        n_levels_apart=1,
        quick_faces=720,
        quick_views=3,
    ),
    Protocol(
        "kfold",
        "Cross-validation by subject, with every class and every face at its own pose.",
        _AS_RECORDED,
        method=None,
        trains_on_views=True,
        own_poses=True,
        balanced=False,
        n_levels=None,
    ),
    Protocol(
        "model",
        "A trained model reads each file as askance predict does.",
        _AS_RECORDED,
        training="none",
        own_poses=True,
        n_levels=None,
        quick_faces=300,
    ),
)
PROTOCOLS = {protocol.name: protocol for protocol in _PROTOCOLS}
