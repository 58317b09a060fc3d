"""A PyTorch model behind the NumPy interfaces of the planner and the evaluator."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from stepgraph.data.pools import Pool
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.metrics.scores import Modality, Scores, StepAttention
from stepgraph.models.model import Model, distinct_runs
from stepgraph.models.network import Inputs
from stepgraph.runtime.networks.reading import Tokens
from stepgraph.runtime.networks.scorer import NetworkScorer, Run

_turn = threading.RLock()  # Models share their tokenizers, which serve one thread at a time.


class TorchScorer(NetworkScorer):
    def __init__(self, model: Model, decoding: Decoding) -> None:
        self.model, self.decoding = model, decoding
        self.sees_pictures = model.vision is not None

    def score_pool(self, pool: Pool) -> dict[Modality, Scores]:
        found = {}
        with self._scoring():
            runs = self.model.encode([procedure.goal for procedure in pool.procedures], pool.steps)
            owners = torch.from_numpy(pool.owners).to(self.model.device)
            for modality, inputs in runs.items():
                outputs = self.model.network(inputs, True)
                attention = None
                if (alpha := outputs.own_attention(owners)) is not None:
                    parts = (alpha, inputs.valid, inputs.marked, inputs.labelled)
                    attention = StepAttention(*(part.cpu().numpy() for part in parts))
                edges = outputs.probabilities().transpose(0, 1).cpu().numpy()
                found[modality] = Scores(edges, attention, ranks_only=self.model.network.ranks_only)
        return found

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        with self._scoring():
            return self.model.text.tokenize(texts)

    def runs(self, goals: Sequence[str], steps: Sequence[Step], *, pairs: bool) -> list[list[Run]]:
        self.refuse_ranker()
        if self.model.vision and any(step.image for step in steps):
            _ = self.model.vision.trunk  # Loaded before the turn is taken, so that plans from text do not wait.

        def run(inputs: Inputs) -> Run:
            answer = self.model.network(inputs, pairs).for_planning(pairs)
            return Run(inputs.modalities, *(part.cpu().numpy() for part in (inputs.valid, *answer)))

        with self._scoring():
            seen = self.model.see(steps)
            return [list(map(run, distinct_runs(self.model.with_goals([goal], seen)).values())) for goal in goals]

    @contextmanager
    def _scoring(self) -> Iterator[None]:
        with _turn, torch.no_grad():
            yield

    def refuse_ranker(self) -> None:
        if self.model.network.ranks_only:
            raise StepgraphError(
                f"A {self.model.settings.network} model only ranks steps, so it can be evaluated "
                "but cannot plan: name another model."
            )
