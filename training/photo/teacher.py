"""A vision transformer that reads the same close-ups: too slow to ship, but it errs elsewhere.

It starts from DINOv2-small (Oquab et al. 2024, Apache-2.0), less its last two blocks.
"""

import torch
from light import SMALL
from precision import low_precision
from spatial_transformer import resizing
from torch import Tensor, nn
from torch.nn import functional

from askance.labels import ACTION_UNITS, EXPRESSIONS

WIDTH, N_HEADS, N_BLOCKS, N_FROZEN = 384, 6, 10, 3
PATCH, N_PATCHES = 14, 6  # pixels a side, and patches a side
RATE_PER_BLOCK = 0.88  # each block learns this much more slowly than the next
HEAD_RATE = 6.0


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.qkv, self.dense = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, N_HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = (q @ k.mT * (WIDTH / N_HEADS) ** -0.5).softmax(-1) @ v
        x = x + self.scale1 * self.dense(attended.transpose(1, 2).flatten(2))
        return x + self.scale2 * self.fc2(functional.gelu(self.fc1(self.norm2(x))))


class Teacher(nn.Module):
    """From close-ups (n, 48, 48) of 0 to 255, to the features that its two heads read."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(1, WIDTH, PATCH, PATCH).requires_grad_(False)
        self.register_buffer("places", torch.zeros(1 + N_PATCHES**2, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(N_BLOCKS)))
        self.blocks[:N_FROZEN].requires_grad_(False)
        self.norm = nn.LayerNorm(WIDTH)
        self.features = nn.BatchNorm1d(2 * WIDTH, affine=False)
        self.expression = nn.Linear(2 * WIDTH, len(EXPRESSIONS))
        self.units = nn.Linear(2 * WIDTH, len(ACTION_UNITS))
        for head in self.expression, self.units:
            nn.init.zeros_(head.weight)
        nn.init.constant_(self.units.bias, -2.0)
        self.register_buffer("enlarge", resizing(SMALL, PATCH * N_PATCHES), persistent=False)

    def forward(self, close_ups: Tensor) -> Tensor:
        x = close_ups - close_ups.mean((1, 2), keepdim=True)
        x = 0.85 * x / (x.square().mean((1, 2), keepdim=True) + 16).sqrt()
        x = self.patches((self.enlarge @ x @ self.enlarge.T)[:, None]).flatten(2).mT
        with low_precision():
            x = self.norm(self.blocks(functional.pad(x, (0, 0, 1, 0)) + self.places)).float()
        return self.features(torch.cat([x[:, 0], x[:, 1:].mean(1)], 1))

    def rate_of(self, name: str) -> float:
        """How fast a parameter learns, beside those of the last block."""
        kind, number, *_ = name.split(".")
        return RATE_PER_BLOCK ** (N_BLOCKS - 1 - int(number)) if kind == "blocks" else HEAD_RATE

    @torch.no_grad()
    def take_up(self, dino: dict[str, Tensor]) -> None:
        """Start from DINOv2's weights, as Hugging Face names them."""
        filters = "embeddings.patch_embeddings.projection"
        self.patches.weight.copy_(dino[f"{filters}.weight"].sum(1, keepdim=True))
        self.patches.bias.copy_(dino[f"{filters}.bias"])
        first, *rest = dino["embeddings.position_embeddings"][0]
        shrink = resizing(side := round(len(rest) ** 0.5), N_PATCHES)
        grid = shrink @ torch.stack(rest, 1).view(WIDTH, side, side) @ shrink.T
        self.places[0], self.places[1:] = first + dino["embeddings.cls_token"], grid.flatten(1).T
        sources = {
            "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
            "dense": ["attention.output.dense"],
            "fc1": ["mlp.fc1"],
            "fc2": ["mlp.fc2"],
        }
        for name, parameter in self.blocks.named_parameters():
            number, layer, *kind = name.split(".")
            parts = [f"{source}.{kind[0]}" for source in sources.get(layer, [layer]) if kind]
            parts = parts or [f"layer_{layer}.lambda1"]
            parameter.copy_(torch.cat([dino[f"encoder.layer.{number}.{part}"] for part in parts]))
