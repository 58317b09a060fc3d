"""Attention labels without annotators: key phrases from a tagger, and their boxes from an open-vocabulary detector.

The SGAN paper does this with GLIP (its table IX). Shapes: Q phrases, K candidate boxes, one for each patch.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from stepgraph.data.phrases import key_phrases
from stepgraph.data.pictures import open_picture
from stepgraph.data.records import Box, Procedure, Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.orders import Floats
from stepgraph.models.devices import choose_device, fast_bfloat16
from stepgraph.models.encoders.pretrained import load_config, load_model, load_tokenizer

DETECTOR = "google/owlvit-base-patch32"
LEAST_SCORE = 0.01
"""A phrase whose best box scores below this gets none."""
SHARE_OF_BEST = 0.5
"""A phrase keeps the boxes that score at least this share of its best one."""
MOST_BOXES = 8
"""For one phrase."""
LARGEST_BOX = 0.7
"""A box over more of the picture than this says nothing of where to look. Vague phrases get such boxes."""


class BoxSource(Protocol):
    name: str

    def find(self, picture: Path, phrases: Sequence[str]) -> list[tuple[Box, int | None]]:
        """Boxes, each with the position of the phrase that names it, if one does."""


class CentralBox:
    """The heuristic: whatever the step says, the middle of the picture matters."""

    name = "the central quarter of each picture"

    def find(self, picture: Path, phrases: Sequence[str]) -> list[tuple[Box, int | None]]:
        open_picture(picture, at_least=1)
        return [((0.25, 0.25, 0.75, 0.75), None)]


class Detector:
    """An OWL-ViT or OWLv2 model. `side` is the size in pixels at which it sees pictures, by default its own."""

    def __init__(self, name: str = DETECTOR, *, side: int | None = None, device: str | None = None) -> None:
        self.name = name
        self.device = choose_device(device)
        if load_config(name).model_type not in ("owlvit", "owlv2"):
            raise StepgraphError(f"{name} is not an OWL-ViT or OWLv2 model: name one, such as {DETECTOR}.")
        self.model = load_model(name, self.device, "AutoModelForZeroShotObjectDetection").eval()
        if self.device.type == "cpu":
            self.model.set_attn_implementation("eager")  # A fifth faster there than the fused kernel.
        self.tokenizer = load_tokenizer(name)
        vision = self.model.config.vision_config
        self.side = side or vision.image_size
        if self.side % vision.patch_size:
            raise StepgraphError(f"{name} needs a picture size that is a multiple of {vision.patch_size}.")
        self.resized = self.side != vision.image_size
        self.dtype = torch.bfloat16 if fast_bfloat16(self.device.type) else torch.float32
        for part in (self.model.base_model, self.model.layer_norm):
            part.to(self.dtype)  # The heads stay in float32, as boxes need the precision.

    def find(self, picture: Path, phrases: Sequence[str]) -> list[tuple[Box, int | None]]:
        if not phrases:
            return []
        boxes, scores = self.detect(picture, phrases)
        return [(box, phrase) for phrase, row in enumerate(scores) for box in choose_boxes(boxes, row)]

    @torch.inference_mode()
    def detect(self, picture: Path, phrases: Sequence[str]) -> tuple[Floats, Floats]:
        """Boxes [K, 4] as fractions of the picture, and their scores [Q, K] from 0 to 1."""
        from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

        pixels = np.asarray(open_picture(picture, at_least=self.side).resize((self.side, self.side)), np.float32)
        normal = (torch.from_numpy(pixels) / 255 - torch.tensor(OPENAI_CLIP_MEAN)) / torch.tensor(OPENAI_CLIP_STD)
        tokens = self.tokenizer(
            [f"a photo of a {phrase}" for phrase in phrases],
            padding=True,
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        ).to(self.device)
        grid, _ = self.model.image_embedder(normal.permute(2, 0, 1)[None].to(self.device, self.dtype), self.resized)
        queries = self.model.base_model.get_text_features(**tokens).pooler_output
        patches = grid.flatten(1, 2).float()
        logits, _ = self.model.class_predictor(patches, queries[None].float())
        centres, sizes = self.model.box_predictor(patches, grid, self.resized)[0].split(2, dim=-1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).clamp(0, 1)
        return corners.cpu().numpy(), logits[0].T.sigmoid().cpu().numpy()


def choose_boxes(boxes: Floats, scores: Floats) -> list[Box]:
    """The best boxes [K, 4] for one phrase, without those that lie mostly inside a better one."""
    kept: list[Box] = []
    if scores.max() < LEAST_SCORE:
        return kept
    for index in np.argsort(-scores, kind="stable")[: int((scores >= SHARE_OF_BEST * scores.max()).sum())]:
        left, top, right, bottom = (round(float(edge), 4) for edge in boxes[index])
        area = (right - left) * (bottom - top)
        shared = (
            max(0, min(right, box[2]) - max(left, box[0])) * max(0, min(bottom, box[3]) - max(top, box[1]))
            for box in kept
        )
        if area > 0 and all(part < 0.7 * area for part in shared):
            kept.append((left, top, right, bottom))
    return [box for box in kept[:MOST_BOXES] if (box[2] - box[0]) * (box[3] - box[1]) <= LARGEST_BOX]


def ground_step(step: Step, source: BoxSource | None, *, replace: bool = False) -> Step:
    """Fill in the labels that the step lacks, or all of them if `replace`."""
    if replace:
        step = step.model_copy(update={"spans": None, "boxes": None, "links": None})
    if step.text and step.spans is None:
        phrases = key_phrases(step.text)
        step = step.model_copy(update={"spans": [(phrase.start, phrase.end) for phrase in phrases]})
        things = [number for number, phrase in enumerate(phrases) if phrase.kind == "noun"]
    else:
        things = list(range(len(step.spans or ())))
    if step.image is None or step.boxes is not None or source is None:
        return step
    names = [(step.text or "")[start:end] for start, end in step.spans or ()]
    found = source.find(step.image, [names[number] for number in things])
    if not found:
        return step  # Finding nothing does not show that nothing matters, so the picture stays unlabelled.
    links = [(things[phrase], number) for number, (_, phrase) in enumerate(found) if phrase is not None]
    return step.model_copy(update={"boxes": [box for box, _ in found], "links": links})


def ground(procedures: Iterable[Procedure], source: BoxSource | None, *, replace: bool = False) -> Iterator[Procedure]:
    """Records that gain labels say so in their field `attention_labels`."""
    for procedure in procedures:
        steps = [ground_step(step, source, replace=replace) for step in procedure.steps]
        pairs = list(zip(procedure.steps, steps, strict=True))
        made = []
        if any(new.spans is not old.spans for old, new in pairs):
            made.append("spans from parts of speech")
        if source and any(new.boxes is not old.boxes for old, new in pairs):
            made.append(f"boxes from {source.name}")
        mark = {"attention_labels": f"model-labelled: {', '.join(made)}"} if made else {}
        yield procedure.model_copy(update={"steps": steps, **mark})
