"""`askance.features.map_trunk` as PyTorch trains it, with batch normalisation and both heads."""

import numpy as np
import torch
from precision import low_precision
from torch import Tensor, nn

from askance.features.map_trunk import CONVOLUTIONS, N_OUTPUTS, weight_shapes
from askance.labels import ACTION_UNITS, EXPRESSIONS
from askance.models.experts import CONSTANT


class Network(nn.Module):
    """From slope images to the logits of the expressions, and those of the action units."""

    def __init__(self) -> None:
        super().__init__()
        widths = [3, *(outputs for _, _, outputs in CONVOLUTIONS)]
        layers = [
            nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
            for inputs, (side, stride, outputs) in zip(widths, CONVOLUTIONS, strict=False)
        ]
        # The dense layer is kept as a convolution of one cell, so that it is trained like the rest.
        layers.append(nn.Conv2d(weight_shapes()["dense"][0] - 1, N_OUTPUTS, 1, bias=False))
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.out_channels) for layer in layers)
        self.expression = nn.Linear(N_OUTPUTS, len(EXPRESSIONS))
        self.units = nn.Linear(N_OUTPUTS, len(ACTION_UNITS))
        nn.init.constant_(self.units.bias, -2.0)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        x = images.permute(0, 3, 1, 2)
        with low_precision():
            for layer, norm in zip(self.layers[:-1], self.norms, strict=False):
                x = norm(layer(x)).relu_()
            x = x.permute(0, 2, 3, 1).flatten(1) @ self.layers[-1].weight.flatten(1).T
        features = self.norms[-1](x.float()[..., None, None]).relu().flatten(1)
        return self.expression(features), self.units(features)

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """The layers as a model file keeps them, with the normalisation folded in."""
        layers = map(nn.utils.fuse_conv_bn_eval, self.layers, self.norms)
        pairs = [(layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias) for layer in layers]
        pairs += [(head.weight, head.bias / CONSTANT) for head in (self.expression, self.units)]
        matrices = (torch.vstack([weight.T, bias]).cpu().numpy() for weight, bias in pairs)
        return dict(zip([*weight_shapes(), "last_layer", "unit_layer"], matrices, strict=True))
