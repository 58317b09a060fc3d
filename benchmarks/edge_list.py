"""SGAN on dense tensors beside SGAN built as its authors build it: one goal at a time, on an edge list.

python benchmarks/edge_list.py [--goals 16 --steps 6 --tokens 32 --width 1024 --repeats 3] [--device cuda]

Both have the same weights and the same second-stage loss, and their outputs and gradients are checked to be equal.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure
from stepgraph.graph.targets import allowed_edges
from stepgraph.models.devices import choose_device, fast_bfloat16, mixed_precision
from stepgraph.models.losses import sgan_losses
from stepgraph.models.network import Inputs, Labels, LossSettings, Outputs
from stepgraph.models.networks.sgan import SLOPE, Sgan, SganOptions
from stepgraph.models.tensors import FORBIDDEN


class GraphLayer(MessagePassing):
    """A GATv2 convolution with a sigmoid for its softmax. It updates every node."""

    def __init__(self) -> None:
        super().__init__(aggr="add")

    def forward(self, left: Tensor, right: Tensor, gamma: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.edge_updater(edges, left=left, right=right, gamma=gamma)
        weights = logits.sigmoid()
        weights = weights / (scatter(weights, edges[1], dim_size=len(left))[edges[1]] + 1e-16)
        return self.propagate(edges, left=left, weights=weights), logits

    def edge_update(self, left_j: Tensor, right_i: Tensor, gamma: Tensor) -> Tensor:
        return (F.leaky_relu(left_j + right_i, SLOPE) * gamma).sum(-1)

    def message(self, left_j: Tensor, weights: Tensor) -> Tensor:
        return left_j * weights[:, None]


class EdgeListSgan(Sgan):
    """The same parameters, used in the authors' way."""

    def __init__(self, dense: Sgan) -> None:
        super().__init__(dense.bias.shape[1], dense.options)
        self.load_state_dict(dense.state_dict())
        self.layer = GraphLayer()
        self.to(dense.bias.device).train(dense.training)

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        edges = torch.from_numpy(allowed_edges(len(inputs.vectors))).nonzero().T.to(self.bias.device)
        layers = list(zip(self.left, self.left_bias, self.right, self.right_bias, self.gamma, self.bias, strict=True))
        results = [self._one(goal, inputs, edges, layers) for goal in inputs.goal]
        logits, alpha = (torch.stack(part, 1) for part in zip(*results, strict=True))
        return Outputs(
            start=logits[..., 0, 1:-1],
            pairs=logits[..., 1:-1, 1:-1],
            end=logits[..., 1:-1, -1],
            loop=logits[..., -1, -1],
            attention=alpha,
        )

    def _one(
        self, goal: Tensor, inputs: Inputs, edges: Tensor, layers: list[tuple[Tensor, ...]]
    ) -> tuple[Tensor, Tensor]:
        attention, vectors = self.attention[inputs.modalities[0]], inputs.vectors
        start, end, matrices, alphas = self.start(goal), self.end(goal), [], []
        for w_left, b_left, w_right, b_right, gamma, bias in layers:
            scores = torch.tanh(vectors @ attention.keys.T + attention.query @ start) @ attention.score[0]
            alphas.append(scores.masked_fill(~inputs.valid, -torch.inf).softmax(1))
            nodes = torch.cat([start[None], (alphas[-1][:, None] @ vectors)[:, 0], end[None]])
            messages, logits = self.layer(
                F.linear(nodes, w_left, b_left), F.linear(nodes, w_right, b_right), gamma, edges
            )
            states = self._update(nodes + messages + bias)
            start, end = states[0], states[-1]
            matrices.append(logits.new_full((len(nodes),) * 2, FORBIDDEN).index_put(tuple(edges), logits))
        return torch.stack(matrices), torch.stack(alphas)


def chains(
    goals: int, steps: int, step: Callable[[int, int], object] = lambda goal, number: "a step"
) -> list[Procedure]:
    edges = [(number, number + 1) for number in range(steps - 1)]
    return [
        Procedure(id=str(goal), goal=f"How to do task {goal}", steps=[step(goal, n) for n in range(steps)], edges=edges)
        for goal in range(goals)
    ]


def print_timings(rows: dict[str, Callable[[], object]], repeats: int, device: torch.device) -> None:
    """Medians after one untimed run, the rows taking turns. The first row is the baseline."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in rows}
    for _ in range(repeats + 1):
        for name, work in rows.items():
            wall, cpu = time.perf_counter(), time.process_time()
            work()
            if device.type != "cpu":
                torch.accelerator.synchronize()
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    medians = {
        name: [statistics.median(part) for part in zip(*taken[1:], strict=True)] for name, taken in times.items()
    }
    base_wall, base_cpu = next(iter(medians.values()))
    print(f"{device}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}\n")
    print("| Path | Wall ms | CPU ms | Faster (wall) | Faster (CPU time) |\n|---|---|---|---|---|")
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall * 1000:.0f} | {cpu * 1000:.0f} | {base_wall / wall:.1f}x | {base_cpu / cpu:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"goals": 16, "steps": 6, "tokens": 32, "width": 1024, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device")
    asked = parser.parse_args()
    device, size = choose_device(asked.device), asked.goals * asked.steps
    torch.manual_seed(0)
    dense = Sgan(asked.width, SganOptions()).to(device).eval()
    baseline, labels = EdgeListSgan(dense), Labels.of(Pool(chains(asked.goals, asked.steps)), device)
    with device:
        goal = torch.randn(asked.goals, asked.width, requires_grad=True)
        inputs = Inputs(
            goals=[],
            goal=goal,
            goal_tokens=goal[:, None],
            goal_valid=torch.ones(asked.goals, 1, dtype=torch.bool),
            vectors=torch.randn(size, asked.tokens, asked.width, requires_grad=True),
            valid=torch.ones(size, asked.tokens, dtype=torch.bool),
            marked=torch.rand(size, asked.tokens) < 0.3,
            labelled=torch.ones(size, dtype=torch.bool),
            modalities=["text"] * size,
            cosine=lambda texts=None: goal.new_zeros(asked.goals, size),
        )
    scores = {}

    def step(network: Sgan, half: bool = False) -> None:
        network.zero_grad()
        with mixed_precision(device, half):
            outputs = network(inputs, True)
            loss = sum(sgan_losses(inputs, outputs, labels, LossSettings()).values())
        loss.backward()
        scores[network, half] = outputs.probabilities().detach()

    rows = {"edge list, float32": partial(step, baseline), "dense, float32": partial(step, dense)}
    if fast_bfloat16(device.type):
        rows["dense, bfloat16"] = partial(step, dense, True)
    print_timings(rows, asked.repeats, device)
    step(dense)
    torch.testing.assert_close(scores[dense, False], scores[baseline, False], atol=1e-4, rtol=0)
    pairs = [
        (a.grad, b.grad) for a, b in zip(dense.parameters(), baseline.parameters(), strict=True) if b.grad is not None
    ]
    error = max(float((ours - theirs).norm() / theirs.norm()) for ours, theirs in pairs)
    assert error < 1e-2, error
    gap = float((scores[dense, False] - scores[baseline, False]).abs().max())
    print(f"\nIn float32, P differs by at most {gap:.0e}, and any gradient by {error:.0e} of its norm.")


if __name__ == "__main__":
    main()
