"""A whole model: pretrained encoders, their projections to one width, and a network.

Shapes: B goals, N candidates, K tokens or cells, d width.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple, cast

import torch
from pydantic import ValidationError
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError, first_problem
from stepgraph.metrics.scores import Modality
from stepgraph.models.devices import mixed_precision
from stepgraph.models.encoders.features import Features, send
from stepgraph.models.encoders.text import TextEncoder
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.network import Inputs, find_network
from stepgraph.models.networks.parts import masked_mean
from stepgraph.models.own import OutputCheck, is_own
from stepgraph.models.projection import Projection
from stepgraph.models.settings import ModelSettings
from stepgraph.runtime.networks.reading import seen_as


class Candidates(NamedTuple):
    """Encoded steps, which serve any goal."""

    steps: Sequence[Step]
    seen: Sequence[Modality]
    """The modality by which this run sees each step."""
    parts: dict[Modality, Features]
    """[N, ...] for each modality in `seen`."""


class Model(nn.Module):
    """`cache` keeps frozen encoders' features on disk, which pays for a data set that is read more than once."""

    def __init__(self, settings: ModelSettings, device: torch.device, *, cache: bool = False) -> None:
        super().__init__()
        kind = find_network(settings.network)
        try:
            options = kind.Options.model_validate(settings.options)
        except ValidationError as error:
            raise StepgraphError(f"The options do not suit {settings.network}: {first_problem(error)}.") from None
        self.device, self.caching = device, cache
        self.float32 = False
        """Whether frozen encoders forgo bfloat16, as those of an exported model do."""
        self.network = kind(settings.width, options)
        if is_own(kind):
            self.network.register_forward_hook(OutputCheck(settings.network), with_kwargs=True)
        self.vision = settings.vision and VisionEncoder(settings.vision, device, cache=cache)
        self.text = TextEncoder(settings.text, device, cache=cache)
        self.goal = TextEncoder(settings.text, device, cache=cache)
        widths = {"goal": self.goal.width, "text": self.text.width} | (
            {"image": self.vision.width} if self.vision else {}
        )
        self.projections = nn.ModuleDict({name: Projection(own, settings.width) for name, own in widths.items()})
        resolved = {"options": options.model_dump(mode="json"), "vision": self.vision and self.vision.settings}
        self.settings = settings.model_copy(update=resolved)
        self.to(device)

    def encode(self, goals: Sequence[str], steps: Sequence[Step]) -> dict[Modality, Inputs]:
        return self.with_goals(goals, self.see(steps))

    def see(self, steps: Sequence[Step]) -> dict[Modality, Candidates]:
        runs = seen_as(steps, sees_pictures=self.vision is not None)
        rows: dict[Modality, list[int]] = {
            "image": [i for i, step in enumerate(steps) if step.image and self.vision],
            "text": [i for i, step in enumerate(steps) if step.text],
        }
        parts = {
            modality: _spread(
                self._project(modality, self._features(modality, [steps[i] for i in own])), own, len(steps)
            )
            for modality, own in rows.items()
            if own
        }
        return {
            modality: Candidates(steps, seen, {own: parts[own] for own in parts if own in seen})
            for modality, seen in runs.items()
        }

    def with_goals(self, goals: Sequence[str], runs: dict[Modality, Candidates]) -> dict[Modality, Inputs]:
        goal = self._project("goal", self._run(self.goal, goals))
        return {modality: self._inputs(goals, goal, candidates) for modality, candidates in runs.items()}

    def whole_goal(self, tokens: Tensor, valid: Tensor) -> Tensor:
        """[B, d] from [B, K, d]."""
        return tokens[:, 0] if self.settings.text.goal == "first" else masked_mean(tokens, valid)

    @torch.no_grad()
    def standardise(self, goals: Sequence[str], steps: Sequence[Step]) -> None:
        """Fix the projections' statistics from a sample of the training data."""
        self.eval()
        samples = {"goal": self._run(self.goal, goals)}
        if texts := [step for step in steps if step.text]:
            samples["text"] = self._features("text", texts)
        if self.vision and (pictures := [step for step in steps if step.image]):
            samples["image"] = self._features("image", pictures)
        for name, sample in samples.items():
            cast(Projection, self.projections[name]).standardise(sample.vectors[sample.valid])

    def _features(self, modality: Modality, steps: Sequence[Step]) -> Features:
        if self.vision and modality == "image":
            return self._run(self.vision, steps)
        return self._run(self.text, [step.text for step in steps], [step.spans for step in steps])

    def _run(self, encoder: TextEncoder | VisionEncoder, *arguments: object) -> Features:
        """A frozen encoder always works in the precision of its cached features, which the network was trained on."""
        as_cached = not (self.caching or self.float32 or encoder.settings.tune)
        with mixed_precision(self.device) if as_cached else nullcontext():
            features: Features = encoder(*arguments)
        return features

    def _project(self, name: str, features: Features) -> Features:
        return replace(features, vectors=self.projections[name](features.vectors))

    def _inputs(self, goals: Sequence[str], goal: Features, candidates: Candidates) -> Inputs:
        steps, seen, parts = candidates

        def mix(field: str) -> Tensor:
            if len(parts) == 1:
                whole: Tensor = getattr(parts[seen[0]], field)
                return whole
            return pad_sequence([getattr(parts[m], field)[i] for i, m in enumerate(seen)], batch_first=True)

        def cosine(texts: Sequence[str] | None = None) -> Tensor:
            def against(modality: Modality) -> Tensor:
                if self.vision and modality == "image":
                    queries = self.vision.describe(goals if texts is None else texts)
                else:
                    queries = goal.summary if texts is None else self._run(self.goal, texts).summary
                with torch.autocast(self.device.type, enabled=False):
                    return queries @ parts[modality].summary.T

            cosines = {modality: against(modality) for modality in parts}
            return (
                cosines[seen[0]] if len(parts) == 1 else torch.stack([cosines[m][:, i] for i, m in enumerate(seen)], 1)
            )

        labelled = [
            (step.spans if m == "text" else step.boxes) is not None for step, m in zip(steps, seen, strict=True)
        ]
        return Inputs(
            goals=goals,
            goal=self.whole_goal(goal.vectors, goal.valid),
            goal_tokens=goal.vectors,
            goal_valid=goal.valid,
            vectors=mix("vectors"),
            valid=mix("valid"),
            marked=mix("marked"),
            labelled=send(torch.tensor(labelled), self.device),
            modalities=seen,
            cosine=cosine,
        )


def distinct_runs(runs: dict[Modality, Inputs]) -> dict[Modality, Inputs]:
    """Where no step has both a text and a picture, the two runs are the same, and one is enough."""
    return dict({tuple(inputs.modalities): (modality, inputs) for modality, inputs in runs.items()}.values())


def _spread(features: Features, rows: list[int], size: int) -> Features:
    """Move the features to their `rows` among all candidates. The other rows repeat the first, and are never read."""
    if len(rows) == size:
        return features
    source = torch.zeros(size, dtype=torch.long).index_copy(0, torch.tensor(rows), torch.arange(len(rows)))
    return Features(*(value[source] for value in vars(features).values()))
