"""A whole model: pretrained encoders, their projections to one width, and a network.

Shapes: B goals, N candidates, K tokens or cells, d width.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import ValidationError
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError, first_problem
from stepgraph.metrics.scores import MODALITIES, Modality
from stepgraph.models.encoders.features import Features, send
from stepgraph.models.encoders.text import TextEncoder
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.network import Inputs, find_network
from stepgraph.models.networks.parts import masked_mean
from stepgraph.models.projection import Projection
from stepgraph.models.settings import ModelSettings


class Model(nn.Module):
    """`cache` keeps frozen encoders' features on disk, which pays for a data set that is read more than once."""

    def __init__(self, settings: ModelSettings, device: torch.device, *, cache: bool = False) -> None:
        super().__init__()
        kind = find_network(settings.network)
        try:
            options = kind.Options.model_validate(settings.options)
        except ValidationError as error:
            raise StepgraphError(f"The options do not suit {settings.network}: {first_problem(error)}.") from None
        self.device = device
        self.network = kind(settings.width, options)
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
        """A run for each modality that some step has. In it, a step that lacks the modality is seen by its other.

        Where no step has both, the two runs are one and the same object.
        """
        has: dict[Modality, list[bool]] = {
            "text": [step.text is not None for step in steps],
            "image": [bool(self.vision and step.image) for step in steps],
        }
        for step in steps:
            if step.text is None and not self.vision:
                raise StepgraphError(f"This model reads only text, and the step with {step.image} has none: add some.")
        own = {m: [step for step, there in zip(steps, has[m], strict=True) if there] for m in MODALITIES}
        parts = {m: self._project(m, self._features(m, own[m])) for m in MODALITIES if own[m]}
        goal = self._project("goal", self.goal(goals))
        runs: dict[tuple[Modality, ...], Inputs] = {}
        found = {}
        for modality in parts:
            other: Modality = "text" if modality == "image" else "image"
            seen = tuple(modality if there else other for there in has[modality])
            if seen not in runs:
                rows = {m: [i for i, there in enumerate(has[m]) if there] for m in dict.fromkeys(seen)}
                runs[seen] = self._inputs(
                    goals, goal, steps, seen, {m: _spread(parts[m], rows[m], len(steps)) for m in rows}
                )
            found[modality] = runs[seen]
        return found

    @torch.no_grad()
    def standardise(self, goals: Sequence[str], steps: Sequence[Step]) -> None:
        """Fix the projections' statistics from a sample of the training data."""
        self.eval()
        samples = {"goal": self.goal(goals)}
        if texts := [step for step in steps if step.text]:
            samples["text"] = self._features("text", texts)
        if self.vision and (pictures := [step for step in steps if step.image]):
            samples["image"] = self._features("image", pictures)
        for name, sample in samples.items():
            self.projections[name].standardise(sample.vectors[sample.valid])

    def _features(self, modality: Modality, steps: Sequence[Step]) -> Features:
        features: Features
        if self.vision and modality == "image":
            features = self.vision(steps)
        else:
            features = self.text([step.text for step in steps], [step.spans for step in steps])
        return features

    def _project(self, name: str, features: Features) -> Features:
        return replace(features, vectors=self.projections[name](features.vectors))

    def _inputs(
        self,
        goals: Sequence[str],
        goal: Features,
        steps: Sequence[Step],
        seen: Sequence[Modality],
        parts: dict[Modality, Features],
    ) -> Inputs:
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
                    queries = goal.summary if texts is None else self.goal(texts).summary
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
            goal=goal.vectors[:, 0] if self.settings.text.goal == "first" else masked_mean(goal.vectors, goal.valid),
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
    return dict({id(inputs): (modality, inputs) for modality, inputs in runs.items()}.values())


def _spread(features: Features, rows: list[int], size: int) -> Features:
    """Move the features to their `rows` among all candidates. The other rows repeat the first, and are never read."""
    if len(rows) == size:
        return features
    source = torch.zeros(size, dtype=torch.long).index_copy(0, torch.tensor(rows), torch.arange(len(rows)))
    return Features(*(value[source] for value in vars(features).values()))
