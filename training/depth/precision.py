"""Arithmetic in bfloat16, which trains two to three times as fast where the hardware has it."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HAS_BFLOAT16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()


def low_precision(wanted: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE, torch.bfloat16, wanted and HAS_BFLOAT16)
