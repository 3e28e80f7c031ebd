"""ONNX Runtime, which runs every network. Import it from here alone, so that it stays silent."""

import os
from collections.abc import Mapping
from typing import Any

# Its official builds otherwise keep a device id in the home folder and report to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime import InferenceSession

onnxruntime.disable_telemetry_events()  # for Windows, and programs that imported it before us
_FATAL_ONLY = 4  # errors are raised, and then put in plain words


def inference_session(graph: bytes, constants: Mapping[str, Any] | None = None) -> InferenceSession:
    """A session for a serialised ONNX model, on one thread of the processor.

    `constants` are the arrays that the model names as external data.
    """
    options = onnxruntime.SessionOptions()
    # One face is too little work to share, and many files are spread over processes.
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    values = {
        name: onnxruntime.OrtValue.ortvalue_from_numpy(a) for name, a in (constants or {}).items()
    }
    if values:
        options.add_external_initializers(list(values), list(values.values()))
    session = InferenceSession(graph, options, ["CPUExecutionProvider"])
    session.constants = values  # the runtime may not have copied them
    return session
