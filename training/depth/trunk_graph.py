"""Write the map network's graph. It holds no weights: each model file brings its own."""

import numpy as np
import onnx
from onnx import helper

from askance.features.map_trunk import (
    CONVOLUTIONS,
    GRAPH_FILE,
    IMAGE_SHAPE,
    graph_arrays,
    weight_shapes,
)

FLOAT = onnx.TensorProto.FLOAT


def main() -> None:
    nodes = [helper.make_node("Transpose", ["images"], ["relu_-1"], perm=[0, 3, 1, 2])]
    for n, (side, stride, _) in enumerate(CONVOLUTIONS):
        given = [f"relu_{n - 1}", f"convolution_{n}.weight", f"convolution_{n}.bias"]
        nodes.append(
            helper.make_node(
                "Conv", given, [f"sum_{n}"], strides=[stride] * 2, pads=[side // 2] * 4
            )
        )
        nodes.append(helper.make_node("Relu", [f"sum_{n}"], [f"relu_{n}"]))
    nodes += [
        helper.make_node("Transpose", nodes[-1].output, ["cells"], perm=[0, 2, 3, 1]),
        helper.make_node("Flatten", ["cells"], ["flat"]),
        helper.make_node("Gemm", ["flat", "dense.weight", "dense.bias"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["features"]),
    ]
    blank = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes().items()}
    constants = []
    for name, array in graph_arrays(blank).items():
        constants.append(onnx.TensorProto(name=name, dims=array.shape, data_type=FLOAT))
        constants[-1].data_location = onnx.TensorProto.EXTERNAL
        constants[-1].external_data.add(key="location", value="given-when-loaded")
    images = helper.make_tensor_value_info("images", FLOAT, [2, *IMAGE_SHAPE])
    features = helper.make_tensor_value_info("features", FLOAT, None)
    graph = helper.make_graph(nodes, "map trunk", [images], [features], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    GRAPH_FILE.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
