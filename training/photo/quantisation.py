"""Turning a network's convolutions into 8-bit ones."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx


def quantised(
    model: onnx.ModelProto,
    typical: Iterable[dict[str, np.ndarray]],
    layers: tuple[str, ...],
    averaged: bool = True,
) -> onnx.ModelProto:
    """The model with 8 bits in the nodes whose names begin as `layers` do.

    `typical` inputs set each layer's range: their extremes, or those of an `averaged` batch.
    Weights keep to 7 bits, so that no processor's sums saturate and all give the same numbers.
    """
    from onnxruntime import quantization  # only after askance has turned its telemetry off

    batches = iter(typical)

    class Typical(quantization.CalibrationDataReader):
        def get_next(self) -> dict | None:
            return next(batches, None)

    with TemporaryDirectory() as folder:
        quantization.quantize_static(
            model,
            path := Path(folder, "quantised.onnx"),
            Typical(),
            nodes_to_quantize=[
                node.name for node in model.graph.node if node.name.startswith(layers)
            ],
            op_types_to_quantize=["Conv", "Gemm", "Add", "Relu", "MaxPool"],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": averaged, "CalibMovingAverageConstant": 0.05},
        )
        model = onnx.load(path)
    model.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    return model
