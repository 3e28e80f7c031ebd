"""The network's second part: three stages of an ImageNet ResNet-18, which read a close-up."""

import torch
from close_up import resizing
from huggingface_hub import hf_hub_download
from light import SMALL, blurring, even_light
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from askance.labels import EXPRESSIONS

BACKBONE = "timm/resnet18.a1_in1k"
INPUT_SIZE, WIDTH = 64, 256


class Block(nn.Module):
    """A residual block, under the names that timm's weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class Reader(nn.Module):
    """From close-ups (n, 48, 48) of 0 to 255, to the features that `expression` reads."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, WIDTH), Block(WIDTH, WIDTH))
        # Faces are aligned, so where a feature lies says much: one branch keeps the layout.
        cells = (INPUT_SIZE // 16) ** 2
        self.layout = nn.Sequential(
            nn.Flatten(), nn.Linear(WIDTH * cells, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.pooled = nn.BatchNorm1d(WIDTH)
        self.expression = nn.Linear(2 * WIDTH, len(EXPRESSIONS))
        nn.init.zeros_(self.expression.weight)
        self.register_buffer("blur", blurring(torch.tensor(5.0)), persistent=False)
        self.register_buffer("enlarge", resizing(SMALL, INPUT_SIZE), persistent=False)

    def load_backbone(self) -> None:
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        # Batch norm makes their scale free, and smaller weights move further in a step.
        weights = {name: 0.3 * w if w.ndim == 4 else w for name, w in weights.items()}
        self.load_state_dict(weights, strict=False)

    def settle_early_layers(self) -> None:
        """Stop training the layers that see most pixels, which makes a step a third cheaper."""
        for layer in (self.conv1, self.bn1, self.layer1):
            layer.requires_grad_(False).eval()

    def forward(self, close_ups: Tensor) -> Tensor:
        x = self.enlarge @ even_light(close_ups, self.blur) @ self.enlarge.T
        x = x[..., None].permute(0, 3, 1, 2)  # channels last in memory, where PyTorch is fastest
        with torch.autocast(x.device.type, torch.bfloat16, self.training):
            x = functional.max_pool2d(self.bn1(self.conv1(x)), 3, 2, 1).relu()
            x = self.layer3(self.layer2(self.layer1(x)))
            return torch.cat([self.layout(x), self.pooled(x.mean((2, 3)))], 1).float()
