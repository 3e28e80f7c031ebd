"""Running the network that reads expression and head pose from a face crop in one pass."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from askance.errors import InputError
from askance.models.classifier import Classifier
from askance.models.crops import as_crops
from askance.models.files import Arrays, checked
from askance.models.onnx_files import read_graph
from askance.runtime import InferenceSession, inference_session
from askance.workers import in_lots

# The graph maps `crops` to these. `pose` is yaw, pitch, and the cosine and sine of roll.
OUTPUTS = ("logits", "pose", "clarity", "features")
CROP_SIZE = 96  # the most detail that a graph uses, if it takes crops of any size
_BATCH = 16


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    """For each crop: class probabilities; yaw, pitch and roll in degrees; and its `clarity`.

    That is the chance that the face is neither blurred nor half covered.
    """

    probabilities: np.ndarray
    angles_deg: np.ndarray
    clarity: np.ndarray


class FittedNetwork(Classifier):
    """A network from a model file; `graph_` is its serialised ONNX model."""

    method = "network"
    reads = "crops"

    @property
    def crop_size(self) -> int:
        """The pixels a side that each face is brought to."""
        size = self._session.get_inputs()[0].shape[-1] if hasattr(self, "graph_") else None
        return size if isinstance(size, int) else CROP_SIZE

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""
        return self.predict_with_pose(X).probabilities

    def predict_with_pose(self, X: Any) -> NetworkOutput:
        """All that the network reads from each crop."""
        self._require_fit()
        logits, pose, clarity, _ = self._run(as_crops(X, self.crop_size))
        roll = np.degrees(np.arctan2(pose[:, 3], pose[:, 2]))
        angles = np.column_stack([pose[:, :2], roll])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return NetworkOutput(odds / odds.sum(axis=1, keepdims=True), angles, clarity[:, 0])

    @classmethod
    def read(cls, path: Path) -> Self:
        """The fitted model in a file that `save` wrote."""
        header, graph = read_graph(path)
        if header.method != cls.method:
            raise InputError(f"its method '{header.method}' is unknown: upgrade askance")
        return cls.restore(header, {"graph": np.frombuffer(graph, np.uint8)})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def _set_arrays(self, arrays: Arrays) -> None:
        self._use(checked(arrays, "graph", np.uint8, None).tobytes())
        try:
            outputs = self._run(np.zeros((1, self.crop_size, self.crop_size), np.uint8))
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise InputError(f"its network does not run: {error}") from error
        if [output.shape for output in outputs[:3]] != [(1, len(self.classes_)), (1, 4), (1, 1)]:
            raise InputError("its network's outputs do not match its header")

    def _use(self, graph: bytes) -> None:
        self.graph_ = graph
        self.__dict__.pop("_session", None)

    @cached_property
    def _session(self) -> InferenceSession:
        return inference_session(self.graph_)

    def _run(self, crops: np.ndarray) -> list[np.ndarray]:
        """The graph's `OUTPUTS`, a row for each crop."""
        if not len(crops):
            return [output[:0] for output in self._run(np.zeros((1, *crops.shape[1:]), np.uint8))]
        batches = [self._session.run(OUTPUTS, {"crops": lot}) for lot in in_lots(crops, _BATCH)]
        return [np.concatenate(column, dtype=float) for column in zip(*batches, strict=True)]
