"""Step 9: calibrate the network, quantise it, and write it with its anchors."""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
import torch
from backbone import Backbone
from calibration import calibrate
from descent import trained
from layout import CROP_SIZE
from net import OUTPUTS, Net
from pose_network import PoseNetwork
from quantisation import quantised
from sources import Source, load_sources

from askance.labels import EXPRESSIONS
from askance.models.files import Header
from askance.models.graph import Graph, write_graph
from askance.models.last_layer import ANCHORS_FILE, LAST_BIAS, LAST_WEIGHT

TRAINED_ON = (
    "FER+, FairFace and Pointing'04 faces, as they are and rendered up to full profile on "
    "ICT-FaceKit heads with the skin and hair of London Set and FairFace people; started from "
    "photo 2, and taught by a fine-tuned DINOv2"
)
ANCHORS = {
    "ferplus": 250,
    "lifted": 700,
    "acted": 300,
    "real": 300,
    "fairface": 350,
    "pointing": 100,
}
QUANTISED_LAYERS = (
    "/backbone/conv1",
    "/backbone/MaxPool",
    "/backbone/Relu",
    "/backbone/layer",
    "/backbone/layout/layout.1",
    "/pose/layers",
)
N_TYPICAL = 40  # faces of each source, which set the range of each layer's integers


class RowByRow(torch.nn.Module):
    """A linear layer that sums in one order, which a matrix product changes with the batch."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x[:, None] * self.weight).sum(2) + self.bias


def to_onnx(net: Net) -> onnx.ModelProto:
    net.pose.head = RowByRow(net.pose.head)
    for name in ("expression", "units", "defects"):
        setattr(net.backbone, name, RowByRow(getattr(net.backbone, name)))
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
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "classes"
    nodes = [part for node in model.graph.node for part in in_double_precision(node)]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return model


def in_double_precision(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """A sine or root that rounds alike wherever its face is in a batch; any other node as it is.

    The runtime works out the last few of an array's numbers in another way than the rest.
    """
    if node.op_type not in ("Sin", "Sqrt", "Exp"):
        return [node]
    given, result = f"{node.name}/given", f"{node.name}/result"
    return [
        onnx.helper.make_node("Cast", node.input, [given], to=onnx.TensorProto.DOUBLE),
        onnx.helper.make_node(node.op_type, [given], [result], node.name),
        onnx.helper.make_node("Cast", [result], node.output, to=onnx.TensorProto.FLOAT),
    ]


def in_8_bits(model: onnx.ModelProto, crops: np.ndarray) -> onnx.ModelProto:
    """The model with 8-bit convolutions, but for its heads, which `Network.fit` may replace."""
    typical = ({"crops": part} for part in np.array_split(crops, len(crops) // 8))
    model = quantised(model, typical, QUANTISED_LAYERS)
    for tensor in model.graph.initializer:
        if tensor.name.startswith("backbone.expression"):
            name, tensor.name = tensor.name, tensor.name.removeprefix("backbone.")
            model.graph.node.insert(0, onnx.helper.make_node("Identity", [tensor.name], [name]))
    return model


def anchors_of(graph: Graph, net: Net, sources: dict[str, Source]) -> dict[str, np.ndarray]:
    """What `Network.fit` rehearses: features in 8 bits, their poses, and the last layer."""
    outputs = graph.outputs(np.vstack([sources[name]["crops"][:n] for name, n in ANCHORS.items()]))
    step = abs(outputs["features"]).max(axis=0) / 127 + 1e-9
    layer = net.backbone.expression
    return {
        "features": np.rint(outputs["features"] / step).astype(np.int8),
        "step": np.float32(step),
        "pose": np.float16(outputs["pose"][:, :2]),
        LAST_WEIGHT: layer.weight.detach().contiguous().numpy(),
        LAST_BIAS: layer.bias.detach().numpy(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path, help="the folder for photo.onnx and its anchors")
    args = parser.parse_args()
    pose, backbone = args.work / "pose.pt", args.work / "backbone.pt"
    net = Net(trained(PoseNetwork(), pose), trained(Backbone(), backbone)).eval()
    calibrate(net, load_sources(args.work, "validation"))
    for parameter in net.backbone.expression.parameters():  # scikit-learn keeps classes sorted
        parameter.data = parameter.data[np.argsort(EXPRESSIONS)]
    sources = load_sources(args.work, "train")
    typical = np.vstack([source["crops"][:N_TYPICAL] for source in sources.values()])
    content = in_8_bits(
        to_onnx(net), np.random.default_rng(0).permutation(typical)
    ).SerializeToString()
    header = Header(Graph.method, sorted(EXPRESSIONS), {}, "photo", "3", TRAINED_ON)
    write_graph(args.output / "photo.onnx", header, content)
    anchors = anchors_of(Graph(header, content), net, sources)
    (args.output / ANCHORS_FILE.name).write_bytes(safetensors.numpy.save(anchors))


if __name__ == "__main__":
    main()
