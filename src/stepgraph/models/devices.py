"""Choosing the device, and using bfloat16 where it is fast."""

from functools import cache

import torch

from stepgraph.errors import StepgraphError


def choose_device(name: str | None = None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise StepgraphError(f"The device {name!r} is not available here: use `cpu`, or name none.") from None


@cache
def fast_bfloat16(kind: str) -> bool:
    """Without instructions for it bfloat16 is emulated, and slower than float32."""
    if kind == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return kind == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and fast_bfloat16(device.type))
