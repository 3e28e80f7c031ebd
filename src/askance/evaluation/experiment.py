"""One call of `askance evaluate`: a protocol, its data and its model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from askance.datasets.dataset import Dataset
from askance.datasets.load import load_dataset
from askance.errors import UsageError
from askance.evaluation.inputs import is_photo_set
from askance.evaluation.protocols import PROTOCOLS, Protocol
from askance.models.base import ExpressionModel
from askance.models.registry import SHIPPED, load_model, new_model


@dataclass(frozen=True, eq=False)
class Experiment:
    """`model` is unfitted, unless it came from `model_file`. `test` is what is scored."""

    protocol: Protocol
    model: ExpressionModel
    dataset: Dataset
    test: Dataset
    quick: bool = False
    model_file: Path | None = None
    detector: Path | None = None
    inputs: tuple[Path, ...] = ()  # the files that the call names

    @property
    def settings(self) -> dict[str, Any]:
        """The method's settings, but for the one that belongs to the machine."""
        return {name: value for name, value in self.model.get_params().items() if name != "n_jobs"}


def new_experiment(
    name: str,
    dataset: Path,
    *,
    method: str | None = None,
    settings: Sequence[str] = (),
    test: Path | None = None,
    model: str | None = None,
    quick: bool = False,
    cropped: bool = False,
    detector: Path | None = None,
) -> Experiment:
    """Check that the options suit the protocol, and load what they name."""
    if name not in PROTOCOLS:
        raise UsageError(f"the protocol must be one of {', '.join(PROTOCOLS)}; got '{name}'")
    protocol = PROTOCOLS[name]
    if (test is None) == (protocol.training == "cross"):
        raise UsageError("the protocol `cross` needs --test DATASET, and no other takes it")
    if (model is None) == (protocol.training == "none"):
        raise UsageError("the protocol `model` needs --model NAME|FILE, and no other takes it")

    @cache
    def load(path: Path) -> Dataset:
        return load_dataset(path.absolute(), cropped)  # a cluster's workers start in other folders

    if model is None:
        method = method or protocol.method
        if method is None:
            method = "network" if is_photo_set(load(dataset)) else "map-network"
        estimator, model_file = new_model(method, settings), None
        protocol = _fitted_to(protocol, estimator, settings)
    elif method or settings:
        raise UsageError("the protocol `model` trains nothing, so it takes no --method or --set")
    else:
        estimator, model_file = load_model(model), SHIPPED.get(model, Path(model))
    if detector and not detector.is_file():
        raise UsageError(f"the detector must be a YuNet ONNX file; there is no {detector}")
    data, test_data = load(dataset), load(test or dataset)
    detector = detector and detector.absolute()
    inputs = tuple(filter(None, (dataset, test, model_file, detector)))
    return Experiment(protocol, estimator, data, test_data, quick, model_file, detector, inputs)


def _fitted_to(protocol: Protocol, model: ExpressionModel, settings: Sequence[str]) -> Protocol:
    """The protocol, no longer varying a setting that the user fixed or that the method lacks."""
    if lacking := [name for name in protocol.sweep if name not in model.get_params()]:
        raise UsageError(f"{protocol.name} varies {lacking[0]}, which {model.method} does not have")
    if any(protocol.eye_noises) and model.reads != "clouds":
        raise UsageError(f"{protocol.name} moves the eyes, which {model.method} does not use")
    fixed = {setting.partition("=")[0].strip().replace("-", "_") for setting in settings}
    free = model.get_params().keys() - fixed
    return replace(
        protocol,
        sweep={name: values for name, values in protocol.sweep.items() if name in free},
        weightings=protocol.weightings if "weighting" in free else (),
        # The methods over the cylinder map see every pose as a frontal face with holes.
        trains_on_views=protocol.own_poses or (protocol.trains_on_views and model.reads == "crops"),
    )
