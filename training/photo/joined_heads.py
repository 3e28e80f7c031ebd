"""A YuNet graph that gives the same numbers with a third of the layers in its heads.

Its four heads have sixteen channels between them, which the runtime works on all at once.
"""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node, make_tensor_value_info

from askance.detection.yunet import HEADS, STRIDES

WIDTHS = (1, 1, 4, 10)


def with_joined_heads(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with one output for each head, which holds the cells of all strides."""
    graph = model.graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    source_of = {node.input[1]: node.input[0] for node in graph.node if node.op_type == "Conv"}
    graph.initializer.append(numpy_helper.from_array(np.array([1, -1, sum(WIDTHS)]), "rows"))
    depthwise = {"group": sum(WIDTHS), "pads": [1] * 4}
    for level in range(len(STRIDES)):
        given = source_of[f"bbox_head.multi_level_cls.{level}.conv1.weight"]
        for layer, options in ((f"{level}.conv1", {}), (f"{level}.conv2", depthwise)):
            names = [f"{layer}.weight", f"{layer}.bias"]
            for name in names:
                parts = [arrays[f"bbox_head.multi_level_{head}.{name}"] for head in HEADS]
                graph.initializer.append(numpy_helper.from_array(np.concatenate(parts), name))
            graph.node.append(make_node("Conv", [given, *names], [layer], **options))
            given = layer
        graph.node.append(make_node("Transpose", [given], [f"{level}.last"], perm=[0, 2, 3, 1]))
        graph.node.append(make_node("Reshape", [f"{level}.last", "rows"], [f"{level}.cells"]))
    levels = [f"{level}.cells" for level in range(len(STRIDES))]
    logits = [f"{head}_logits" for head in HEADS[:2]]
    graph.node.append(make_node("Concat", levels, ["cells"], axis=1))
    graph.node.append(make_node("Split", ["cells"], [*logits, *HEADS[2:]], axis=2, split=WIDTHS))
    graph.node.extend(make_node("Sigmoid", [f"{head}_logits"], [head]) for head in HEADS[:2])
    graph.output.extend(
        make_tensor_value_info(head, onnx.TensorProto.FLOAT, [1, "cells", width])
        for head, width in zip(HEADS, WIDTHS, strict=True)
    )
    return onnx.utils.Extractor(model).extract_model([graph.input[0].name], list(HEADS))
