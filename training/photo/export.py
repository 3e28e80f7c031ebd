"""Step 6: calibrate the trained network on the validation faces and write it as ONNX."""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from calibration import calibrate
from descent import trained
from finder import Finder
from net import Net
from reader import BACKBONE, Reader

from askance.labels import EXPRESSIONS
from askance.models.files import Header
from askance.models.fitted_network import CROP_SIZE, OUTPUTS, FittedNetwork
from askance.models.onnx_files import write_graph

TRAINED_ON = (
    "FER+ training faces, as they are and rendered up to full profile on ICT-FaceKit heads with "
    f"the skin and hair of 29 people of the London Set; started from {BACKBONE}"
)


def to_onnx(net: Net) -> bytes:
    """The graph, with its large weights stored as float16 and widened when it is loaded."""
    written = io.BytesIO()
    torch.onnx.export(
        net,
        (torch.zeros(3, CROP_SIZE, CROP_SIZE, dtype=torch.uint8),),
        written,
        input_names=["crops"],
        output_names=list(OUTPUTS),
        dynamic_axes={name: {0: "faces"} for name in OUTPUTS}
        | {"crops": {0: "faces", 1: "side", 2: "side"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(written.getvalue())
    graph = model.graph
    graph.output[0].type.tensor_type.shape.dim[1].dim_param = "classes"
    for tensor in graph.initializer:
        name, values = tensor.name, onnx.numpy_helper.to_array(tensor)
        if name.startswith("reader.expression"):  # the layer that `Network.fit` replaces
            tensor.name = name.removeprefix("reader.")
            graph.node.insert(0, onnx.helper.make_node("Identity", [tensor.name], [name]))
        elif values.size > 30_000:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    args = parser.parse_args()
    net = Net(
        trained(Finder(), args.work / "finder.pt"), trained(Reader(), args.work / "reader.pt")
    )
    net.eval()
    calibrate(net, args.work)
    for parameter in net.reader.expression.parameters():  # scikit-learn keeps classes sorted
        parameter.data = parameter.data[np.argsort(EXPRESSIONS)]
    header = Header(FittedNetwork.method, sorted(EXPRESSIONS), {}, "photo", "2", TRAINED_ON)
    write_graph(args.output, header, to_onnx(net))


if __name__ == "__main__":
    main()
