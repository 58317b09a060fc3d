"""Any Transformers vision model, or the paper's ResNeXt, as a grid of cells.

A picture is stretched to a square and never cropped, so the grid covers all of it.

Shapes: n pictures, K cells row by row, w the encoder's width, S pixels a side.
"""

import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from stepgraph.data.pictures import open_picture
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.models.devices import mixed_precision
from stepgraph.models.encoders.cache import Arrays, Compute, FeatureCache
from stepgraph.models.encoders.features import Features, send, working_type
from stepgraph.models.encoders.pretrained import fetch, frozen_model, load_config, load_model, load_tokenizer, revision
from stepgraph.models.encoders.regions import View, mark_cells
from stepgraph.models.encoders.resnext import ResNeXt, load_resnext
from stepgraph.models.settings import RESNEXT, VisionSettings
from stepgraph.runtime.networks.reading import PICTURES_AT_ONCE, Framing

IMAGENET = {"size": 256, "image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class VisionEncoder(nn.Module):
    """Only `kept` is stored with a model: a whole ResNeXt, which no hub could supply, or a fine-tuned last stage."""

    def __init__(self, settings: VisionSettings, device: torch.device, *, cache: bool = False) -> None:
        super().__init__()
        self.settings, self.device, self.caching = settings, device, cache and not settings.tune
        self.kept: nn.Module | None = None
        self._own: list[Any] = []  # In a list, so that it is not a submodule.
        if settings.name == RESNEXT:
            self.kept = _resnext(settings).to(device).requires_grad_(False)
            self.kept.layer4.requires_grad_(settings.tune)
            self.settings = settings.model_copy(update={"resnext": self.kept.shape, "weights": None})
            self._own.append(self.kept.eval())
        elif settings.tune:
            self._own.append(load_model(settings.name, device).eval().requires_grad_(False))
            tower = getattr(self.trunk, "vision_model", self.trunk)
            stages = next(module for module in tower.modules() if isinstance(module, nn.ModuleList))
            self.kept = stages[-1].requires_grad_(True)
        self.thawed = True
        """Whether gradients reach a fine-tuned stage."""

    def train(self, mode: bool = True) -> Self:
        """Batch-norm statistics never change."""
        self.training = mode
        return self

    @property
    def trunk(self) -> Any:
        return self._own[0] if self._own else frozen_model(self.settings.name, self.device)

    @cached_property
    def width(self) -> int:
        if isinstance(self.kept, ResNeXt):
            return self.kept.width
        config = load_config(self.settings.name)
        config = getattr(config, "vision_config", config)
        if stated := (getattr(config, "hidden_sizes", None) or [getattr(config, "hidden_size", 0)])[-1]:
            return int(stated)
        with torch.no_grad():
            return self.look(self.pixels(Image.new("RGB", (8, 8)))[None].to(self.device))[0].shape[-1]

    def forward(self, steps: Sequence[Step]) -> Features:
        """The steps' pictures, with the cells under their boxes marked."""
        paths = [step.image for step in steps if step.image]
        augment = self.training and self.settings.augment
        views = [View.random() if augment else View() for _ in paths]
        if self.caching and not augment:
            rows = self._cache.get(*self._lookup(paths))
            vectors, summary = (
                send(torch.from_numpy(np.stack([row[part] for row in rows])), self.device).to(kind)
                for part, kind in (("vectors", working_type(self.device)), ("summary", torch.float32))
            )
            sizes = [tuple(row["size"].tolist()) for row in rows]
        else:
            with torch.set_grad_enabled(torch.is_grad_enabled() and self.thawed):
                vectors, summary, sizes = self._encode(paths, views)
        grid = math.isqrt(vectors.shape[1])
        marked = np.zeros((len(steps), grid, grid), dtype=bool)
        for row, step, size, view in zip(marked, steps, sizes, views, strict=True):
            if step.boxes:
                row[:] = mark_cells(tuple(step.boxes), size, grid, view, self.settings.probe)
        valid = torch.ones(vectors.shape[:2], dtype=torch.bool)
        if self.training and self.settings.drop_cells:
            severity = torch.rand(len(steps), 1)
            valid = (torch.rand(valid.shape) >= 0.2 * severity) | (severity <= 0.2)
            valid[:, 0] |= ~valid.any(1)
        marks = torch.from_numpy(marked).flatten(1) & valid
        return Features(vectors, send(valid, self.device), send(marks, self.device), summary)

    def prefetch(self, paths: Sequence[Path]) -> None:
        if self.caching and not self.settings.augment:
            self._cache.fill(*self._lookup(paths))

    def describe(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors for texts, comparable with the pictures' summaries."""
        if isinstance(self.kept, ResNeXt) or not hasattr(load_config(self.settings.name), "text_config"):
            raise StepgraphError(
                f"{self.settings.name} cannot compare pictures with text: set vision.name to a model such as SigLIP."
            )
        keys = [f"text {text}" for text in texts]
        rows = self._cache.get(keys, self._descriptions) if self.caching else self._descriptions(keys)
        return send(torch.from_numpy(np.stack([row["summary"] for row in rows])), self.device)

    def pixels(self, picture: Image.Image) -> Tensor:
        """[3, S, S]"""
        return torch.from_numpy(self.framing.pixels(picture))

    @cached_property
    def framing(self) -> Framing:
        from transformers import ImageProcessingMixin

        stated: dict[str, Any] = IMAGENET
        if not isinstance(self.kept, ResNeXt):
            stated = IMAGENET | fetch(ImageProcessingMixin.get_image_processor_dict, self.settings.name)[0]
        size = stated.get("crop_size") if stated.get("do_center_crop", True) else None
        size = size or stated["size"]
        side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
        return Framing(side, stated["image_mean"], stated["image_std"])

    @cached_property
    def _cache(self) -> FeatureCache:
        if not isinstance(self.kept, ResNeXt):
            return FeatureCache(f"vision/1 {revision(self.settings.name)} {self.settings.grid}")
        digest = hashlib.sha256()
        for value in self.kept.state_dict().values():
            digest.update(value.cpu().numpy().tobytes())
        return FeatureCache(f"vision/1 {digest.hexdigest()} {self.settings.grid}")

    def _lookup(self, paths: Sequence[Path]) -> tuple[list[str], Compute]:
        keys = [_key(path) for path in paths]
        return keys, lambda missing: self._cacheable([paths[keys.index(key)] for key in missing])

    def _encode(self, paths: Sequence[Path], views: Sequence[View]) -> tuple[Tensor, Tensor, list[Any]]:
        least = self.framing.decoded_side

        def read(path: Path, view: View) -> tuple[Tensor, tuple[int, int]]:
            picture = open_picture(path, at_least=least)
            return self.pixels(view.show(picture)), picture.size

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            pixels, sizes = zip(*threads.map(read, paths, views), strict=True)
        batches = send(torch.stack(pixels), self.device).split(PICTURES_AT_ONCE if self.device.type == "cpu" else 256)
        vectors, summary = (torch.cat(parts) for parts in zip(*map(self.look, batches), strict=True))
        return vectors, summary, list(sizes)

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """[n, K, w] cells and a summary from [n, 3, S, S]."""
        pooled = None
        if isinstance(self.trunk, ResNeXt):
            cells = self.trunk(pixels)
        else:
            output = getattr(self.trunk, "get_image_features", self.trunk)(pixel_values=pixels)
            cells, pooled = output.last_hidden_state, getattr(output, "pooler_output", None)
        if cells.ndim == 3:  # Class and register tokens come before the patches.
            side = math.isqrt(cells.shape[1])
            cells = cells[:, -side * side :].mT.unflatten(2, (side, side))
        cells = F.adaptive_avg_pool2d(cells.float(), self.settings.grid or cells.shape[-1]).flatten(2).mT
        return cells, F.normalize(cells.mean(1) if pooled is None else pooled.float().flatten(1), dim=-1)

    def _cacheable(self, paths: Sequence[Path]) -> list[Arrays]:
        with torch.no_grad(), mixed_precision(self.device):
            vectors, summary, sizes = self._encode(paths, [View()] * len(paths))
        return [
            {"vectors": np.ascontiguousarray(cells), "summary": whole, "size": np.array(size)}
            for cells, whole, size in zip(vectors.half().cpu().numpy(), summary.cpu().numpy(), sizes, strict=True)
        ]

    def _descriptions(self, keys: list[str]) -> list[Arrays]:
        # SigLIP was trained on lower-case text, padded to full length and without a mask. CLIP is indifferent.
        length = self.trunk.config.text_config.max_position_embeddings
        texts = [key.removeprefix("text ").lower() for key in keys]
        ids = load_tokenizer(self.settings.name)(
            texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )["input_ids"]
        with torch.no_grad(), mixed_precision(self.device, self.caching):
            vectors = [self.trunk.get_text_features(input_ids=part.to(self.device)) for part in ids.split(32)]
        unit = F.normalize(torch.cat([part.pooler_output for part in vectors]).float(), dim=-1)
        return [{"summary": row} for row in unit.cpu().numpy()]


def _resnext(settings: VisionSettings) -> ResNeXt:
    if settings.weights:
        return load_resnext(settings.weights)
    if settings.resnext is None:
        raise StepgraphError(
            "The paper's vision encoder needs its weights: set vision.weights to a ResNeXt-101 32x8d file, "
            "or vision.name to a Transformers model."
        )
    return ResNeXt(settings.resnext)


def _key(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return f"picture {path}"  # Opening it will say what is wrong.
    return f"picture {_real(path.absolute())} {status.st_size} {status.st_mtime_ns}"


_real = lru_cache(maxsize=1 << 14)(Path.resolve)
