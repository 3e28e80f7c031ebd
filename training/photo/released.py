"""Taking up training from a released network, whose batch norms were folded into its filters."""

from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

FILTER_SCALE = 0.025  # the root mean square at which the learning rates suit a filter


def released_arrays(path: Path) -> tuple[dict[str, Tensor], list[onnx.NodeProto]]:
    """A graph's constants by name, and its convolutions in order."""
    graph = onnx.load(path).graph
    arrays = {
        tensor.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(tensor)).float()
        for tensor in graph.initializer
    }
    return arrays, [node for node in graph.node if node.op_type == "Conv"]


@torch.no_grad()
def take_up(net: nn.Module, path: Path, part: str, run: Callable[[], object]) -> None:
    """Make `net` compute what the graph's `part` does. `run` shows it some typical faces."""
    arrays, convolutions = released_arrays(path)
    for name, own in net.state_dict().items():
        given = arrays.get(f"{part}.{name}")
        if given is not None:
            rows = min(len(given), len(own)) - name.startswith("head.")  # all but its clarity
            own[:rows] = given[:rows]
        elif name.startswith("expression."):
            own.copy_(arrays[name])
    layers = (
        [layer for layer in net.modules() if isinstance(layer, kind)]
        for kind in (nn.Conv2d, nn.BatchNorm2d)
    )
    nodes = [node for node in convolutions if node.name.startswith(f"/{part}/")]
    hooks = []
    for conv, norm, node in zip(*layers, nodes, strict=True):
        weight, bias = (arrays[name] for name in node.input[1:])
        gain = FILTER_SCALE / weight.square().mean((1, 2, 3)).sqrt().clamp(min=1e-12)
        conv.weight.copy_(weight * gain[:, None, None, None])

        def unfold(norm: nn.BatchNorm2d, inputs: tuple[Tensor], gain=gain, bias=bias) -> None:
            variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
            norm.running_mean.copy_(mean), norm.running_var.copy_(variance)
            norm.weight.copy_((variance + norm.eps).sqrt() / gain)
            norm.bias.copy_(mean / gain + bias)

        hooks.append(norm.register_forward_pre_hook(unfold))
    net.eval()
    run()
    for hook in hooks:
        hook.remove()
    net.train()
