"""Large matrices are stored in 8 bits, with one scale for each row."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Weights: TypeAlias = dict[str, NDArray[Any]]
SCALE = ".scale"


def is_large(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and shape[0] * shape[1] >= 50_000


def pack(weights: Mapping[str, NDArray[Any]], *, dither: bool = False) -> Weights:
    """Packing what `unpack` gave changes nothing, so a part that was not trained again keeps its exact values.

    A short fine-tuning moves each weight by less than half a level, which rounding to the nearest would undo.
    `dither` rounds up or down at random, by nearness, so that such changes survive on average.
    """
    packed: Weights = {}
    random = np.random.default_rng(0)
    for name, array in weights.items():
        if is_large(array.shape):
            # A scale with few significant bits makes each product exact in float32.
            mantissa, exponent = np.frexp(np.maximum(np.abs(array).max(1, keepdims=True), 1e-12) / 127)
            scale = np.ldexp(np.round(mantissa * 4096) / 4096, exponent).astype(np.float32)
            levels = np.floor(array / scale + random.random(array.shape)) if dither else np.round(array / scale)
            packed |= {name: levels.clip(-127, 127).astype(np.int8), name + SCALE: scale}
        else:
            packed[name] = array
    return packed


def unpack(packed: Mapping[str, NDArray[Any]], name: str) -> NDArray[Any]:
    scale = packed.get(name + SCALE)
    return packed[name] if scale is None else np.multiply(packed[name], scale, dtype=np.float32)


def names_for(packed: Mapping[str, NDArray[Any]], part: str) -> list[str]:
    """The weights of one network, with the word embeddings where it reads words."""
    owners = (part, "words") if part in ("sketch", "encoder", "reader") else (part,)
    return sorted(name for name in packed if name.partition(".")[0] in owners)


def fingerprint(packed: Mapping[str, NDArray[Any]]) -> str:
    """Names the encoder alone, so a library outlives teaching, which leaves the encoder as it is."""
    digest = hashlib.sha256()
    for name in names_for(packed, "encoder"):
        digest.update(packed[name].tobytes())
    return digest.hexdigest()[:16]
