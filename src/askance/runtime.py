"""ONNX Runtime, which runs every network. Import it from here alone, so that it stays silent."""

import os

# Its official builds otherwise keep a device id in the home folder and report to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime import InferenceSession

onnxruntime.disable_telemetry_events()  # for Windows, and programs that imported it before us
_ERRORS_ONLY = 3


def inference_session(graph: bytes) -> InferenceSession:
    """A session for a serialised ONNX model, on one thread of the processor."""
    options = onnxruntime.SessionOptions()
    # One face is too little work to share, and many files are spread over processes.
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    return InferenceSession(graph, options, ["CPUExecutionProvider"])
