"""What an encoder returns.

Shapes: n texts or pictures, K tokens or cells, w the encoder's width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Features:
    vectors: Tensor
    """[n, K, w], zero on padding."""
    valid: Tensor
    """[n, K]: False on padding."""
    marked: Tensor
    """[n, K]: the labelled words or regions."""
    summary: Tensor
    """[n, any width]: one unit vector each, for cosines."""


def working_type(device: torch.device) -> torch.dtype:
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work that is queued there."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
