"""A photo network: an ONNX graph with askance's header and checksum in its metadata.

The `onnx` package takes longer to import than a photo takes to read, so only writing uses it.
"""

from pathlib import Path
from typing import Any, Self

import numpy as np

from askance.errors import InputError
from askance.io.outputs import replacing
from askance.labels import ACTION_UNITS, DEFECTS
from askance.models.files import Arrays, Header
from askance.runtime import InferenceSession, inference_session
from askance.workers import batches

CROP_SIZE = 96  # the most detail that a graph uses, if it takes crops of any size
_BATCH = 16
_OPTIONAL = {"units": len(ACTION_UNITS), "defects": len(DEFECTS)}  # outputs, and their widths
# The metadata is written last, and begins with this key after a tag and a length of one byte each.
_FIRST_KEY = b"\n\x0easkance_format"


class Graph:
    """Maps grey uint8 crops to named outputs.

    Every graph gives `logits`; `pose`, which is yaw, pitch, and the cosine and sine of roll;
    `clarity`; and `features`. Newer ones also give `units` and `defects`.
    """

    method, reads = "network", "crops"

    def __init__(
        self, header: Header, content: bytes, session: InferenceSession | None = None
    ) -> None:
        self.header, self.content = header, content
        self.classes_, self.name_, self.version_ = header.class_array(), header.name, header.version
        self._session = session or inference_session(content)
        self._names = [output.name for output in self._session.get_outputs()]
        size = self._session.get_inputs()[0].shape[-1]
        self.crop_size: int = size if isinstance(size, int) else CROP_SIZE

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.header, self.content)

    @classmethod
    def read(cls, path: Path) -> Self:
        """The graph in a file that `write_graph` wrote, verified before it is run."""
        whole = path.read_bytes()
        content = whole[: whole.rfind(_FIRST_KEY) - 2]
        try:
            session = inference_session(whole)
            metadata = session.get_modelmeta().custom_metadata_map
            header = Header.from_metadata(metadata, [content])
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise _refusal(whole, error) from error
        if header.method != cls.method:
            raise InputError(f"its method '{header.method}' is unknown: upgrade askance")
        try:
            graph = cls(header, content, session)
            outputs = graph.outputs(np.zeros((1, graph.crop_size, graph.crop_size), np.uint8))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"its network does not run: {error}") from error
        wanted = {"scores": len(graph.classes_), "pose": 4, "clarity": 1}
        wanted |= {name: size for name, size in _OPTIONAL.items() if name in outputs}
        if any(np.shape(outputs.get(name, ())) != (1, size) for name, size in wanted.items()):
            raise InputError("its network's outputs do not match its header")
        return graph

    def outputs(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """A row of each output for each crop, and `scores`, the probabilities of the classes."""
        if not len(batch):
            blank = self.outputs(np.zeros((1, *batch.shape[1:]), np.uint8))
            return {name: output[:0] for name, output in blank.items()}
        parts = [self._session.run(None, {"crops": part}) for part in batches(batch, _BATCH)]
        columns = (np.concatenate(column, dtype=float) for column in zip(*parts, strict=True))
        outputs = dict(zip(self._names, columns, strict=True))
        odds = np.exp(outputs["logits"] - outputs["logits"].max(axis=1, keepdims=True))
        return outputs | {"scores": odds / odds.sum(axis=1, keepdims=True)}


def angles_deg(pose: np.ndarray) -> np.ndarray:
    """Yaw, pitch and roll (n, 3) from a graph's `pose`."""
    return np.column_stack([pose[:, :2], np.degrees(np.arctan2(pose[:, 3], pose[:, 2]))])


def write_graph(path: Path, header: Header, content: bytes) -> None:
    """Write a serialised ONNX model that has no metadata of its own, atomically."""
    import onnx

    metadata = onnx.ModelProto()
    onnx.helper.set_model_props(metadata, header.to_metadata([content]))
    with replacing(path) as partial:
        partial.write_bytes(content + metadata.SerializeToString())  # joined messages are merged


def with_arrays(content: bytes, arrays: Arrays) -> bytes:
    """A serialised ONNX model with the constants of these names replaced."""
    import onnx

    model = onnx.load_from_string(content)
    for tensor in model.graph.initializer:
        if tensor.name in arrays:
            tensor.CopyFrom(onnx.numpy_helper.from_array(arrays[tensor.name], tensor.name))
    return model.SerializeToString()


def _refusal(whole: bytes, error: Exception) -> InputError:
    """Why a file did not load, in plain words."""
    import onnx

    try:
        tensors = onnx.load_from_string(whole).graph.initializer
    except Exception:
        return InputError("it is cut off or is not a model file")
    if any(map(onnx.external_data_helper.uses_external_data, tensors)):
        return InputError(
            "it keeps its weights in a separate file (ONNX's external data), so askance did not "
            "write it: give the single file that `askance train` wrote"
        )
    return error if isinstance(error, InputError) else InputError("it is damaged, or is no network")
