"""The methods and the shipped models, by name."""

import json
import pkgutil
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from askance.errors import InputError, UsageError
from askance.limits import MAX_FILE_BYTES, check_limit

if TYPE_CHECKING:
    from askance.models.base import ExpressionModel

METHODS = {
    "patch-forest": "askance.models.patch_forest:PatchForest",
    "map-experts": "askance.models.map_experts:MapExperts",
    "map-network": "askance.models.map_network:MapNetwork",
    "sparse-pyramid": "askance.models.sparse_pyramid:SparsePyramid",
    "network": "askance.models.network:Network",
}
WEIGHTS = Path(__file__).with_name("weights")
SHIPPED = {
    "depth": WEIGHTS / "depth.safetensors",
    "photo": WEIGHTS / "photo.onnx",
    "photo-sparse": WEIGHTS / "photo-sparse.safetensors",
}


class Predictor(Protocol):
    """What an analysis needs of a model. It `reads` either `crops` or `clouds`."""

    reads: Any
    classes_: Any
    name_: str
    version_: str

    def outputs(self, batch: Any) -> dict[str, Any]:
        """Arrays by name, with a row for each crop or cylinder map. `scores` is always there."""


def new_model(method: str, settings: Iterable[str] = ()) -> "ExpressionModel":
    """An unfitted estimator of a method, with settings given as `NAME=VALUE`."""
    if method not in METHODS:
        raise UsageError(f"the method must be one of {', '.join(METHODS)}; got '{method}'")
    model: ExpressionModel = pkgutil.resolve_name(METHODS[method])()
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not equals or name not in model.get_params():
            names = ", ".join(model.get_params())
            raise UsageError(f"a setting is NAME=VALUE, with NAME one of {names}; got '{setting}'")
        try:
            value = json.loads(text.lower().replace("none", "null"))
        except ValueError:
            value = text
        model.set_params(**{name: value})
    model.check_settings()
    return model


def load_model(model: str | PathLike[str]) -> "ExpressionModel":
    """The fitted estimator in a model file, or a shipped one: `depth`, `photo`, `photo-sparse`."""
    loaded: Any = load_predictor(model)
    if loaded.method == "network":
        return pkgutil.resolve_name(METHODS["network"]).around(loaded)
    return loaded


def load_predictor(model: str | PathLike[str]) -> Predictor:
    """A model for prediction alone: of a network its bare graph, which needs no scikit-learn."""
    path = SHIPPED[model] if isinstance(model, str) and model in SHIPPED else Path(model)
    if not path.is_file():
        raise UsageError(f"a model is a file or one of {', '.join(SHIPPED)}; got '{model}'")
    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        return _read_model(path)
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"cannot load the model {path}: {error}") from error


shipped_predictor = cache(load_predictor)


def _read_model(path: Path) -> Predictor:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"  # the length of its JSON header comes first
    if not is_safetensors:
        from askance.models.graph import Graph

        return Graph.read(path)
    from askance.models.files import read_arrays

    header, arrays = read_arrays(path)
    if header.method not in METHODS.keys() - {"network"}:
        raise InputError(f"its method '{header.method}' is unknown: upgrade askance")
    return pkgutil.resolve_name(METHODS[header.method]).restore(header, arrays)
