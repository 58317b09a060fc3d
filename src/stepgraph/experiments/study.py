"""A data set, some seeds and a folder: trains and scores each variant once, however many tables show it."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from stepgraph import __version__
from stepgraph.data.datasets import find_split, read_procedures, write_procedures
from stepgraph.data.pools import Pools, reported_pools
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.evaluation import decoded
from stepgraph.evaluation.pooled import Evaluation, Measure
from stepgraph.evaluation.provenance import describe_file, versions
from stepgraph.evaluation.report import Gaps, evaluate_beside_trivial
from stepgraph.experiments.variants import KEEP_ALL, OUR_DECODER, THRESHOLDS, Kind, Variant, algorithm1_at
from stepgraph.files import write_file
from stepgraph.models.scorer import TorchScorer
from stepgraph.models.store import load_scorer_from
from stepgraph.progress import log, track
from stepgraph.training.recipes import RECIPES, Recipe, get_recipe
from stepgraph.training.run import train


class Result(BaseModel):
    about: dict[str, Any]
    """The data, the split, the config and the versions."""
    parts: dict[str, Evaluation]


@dataclass(frozen=True)
class Splits:
    train: Path
    dev: Path
    report: Path

    @classmethod
    def find(cls, folder: Path) -> "Splits":
        """Choose on dev or val, and report on test if there is one."""
        names = {
            name for name in ("dev", "val", "test") for end in ("", ".gz") if (folder / f"{name}.jsonl{end}").is_file()
        }
        if not folder.is_dir():
            raise StepgraphError(f"{folder} is not a folder: name one that holds train.jsonl and dev.jsonl.")
        dev = find_split(folder, "val" if "val" in names and "dev" not in names else "dev")
        return cls(find_split(folder, "train"), dev, find_split(folder, "test") if "test" in names else dev)


@dataclass(kw_only=True)
class Study:
    """A run's folder is named after its whole config and its data, so nothing stale is ever reused."""

    splits: Splits
    folder: Path
    seeds: Sequence[int] = (0, 1, 2)
    small: bool = True
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Made to the recipes."""
    other_labels: Path | None = None
    papers_pools: bool = False
    device: str | None = None
    used: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each result that was asked for rests on, by its file."""
    _results: dict[Path, Result] = field(default_factory=dict)
    _files: dict[Path, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def procedures(self) -> list[Procedure]:
        return read_procedures(self.splits.report)

    @cached_property
    def training(self) -> list[Procedure]:
        return read_procedures(self.splits.train)

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps.of(self.procedures)

    @cached_property
    def pools(self) -> Pools:
        return reported_pools(self.procedures, str(self.splits.report), papers=self.papers_pools)

    @cached_property
    def second_labels(self) -> Path:
        """A detector's labels where people made the data's own, and otherwise a heuristic's."""
        if self.other_labels:
            return find_split(self.other_labels, "train")
        from stepgraph.models.grounding import CentralBox, Detector, ground

        path = self.folder / "labels" / f"train-{self._describe(self.splits.train)['sha256'][:12]}.jsonl.gz"
        if not path.exists():
            by_people = "image" in Gaps.of(self.training).labels and not label_sources(self.training)
            source = Detector(device=self.device) if by_people else CentralBox()
            write_procedures(path, ground(track(self.training, "Labelling"), source, replace=True))
        return path

    def recipe(self, variant: Variant, seed: int) -> Recipe:
        recipe = get_recipe(variant.recipe + "-small" * self.small, _suited(self.changes, variant))
        # Every model marks the same cells for a box, or their attention figures could not be compared.
        vision = {"probe": "centre"} if recipe.vision and "image" in self.gaps.modalities else None
        return recipe.changed({**variant.changes, "vision": vision, "schedule.seed": seed})

    def evaluations(self, variant: Variant) -> list[Evaluation]:
        """One for each seed, or one in all where the seed changes nothing."""
        seeds = self.seeds if variant.trained and variant.kind != "trivial" else self.seeds[:1]
        results = [self._result(variant, seed).parts for seed in seeds]
        return [parts[variant.part or list(parts)[-1]] for parts in results]

    def _result(self, variant: Variant, seed: int) -> Result:
        recipe = self.recipe(variant, seed)
        data = self.second_labels if variant.other_labels else self.splits.train
        inputs = {"train": self._describe(data), "dev": self._describe(self.splits.dev)}
        config = recipe.model_dump(mode="json")
        name = _digest(config | {"schedule": config["schedule"] | {"seed": 0}}, *(f["sha256"] for f in inputs.values()))
        run = self.folder / "runs" / f"{variant.recipe}-{name}" / f"seed-{seed}"
        scored_on: dict[str, Any] = {
            "report": self._describe(self.splits.report),
            "pools": "paper" if self.papers_pools else "corrected",
        }
        path = run / f"{variant.kind}-{_digest(scored_on['report']['sha256'], scored_on['pools'], __version__)}.json"
        if path not in self._results:
            result = _read(path)
            if result is None:
                log.info("%s, seed %d: %s", variant.label, seed, run)
                model = train(recipe, data, run / "model", dev=self.splits.dev, device=self.device)
                parts = _SCORINGS[variant.kind](load_scorer_from(model, self.device, cache=True), self.pools)
                result = Result(about={**inputs, **scored_on, "config": config, "versions": versions()}, parts=parts)
                write_file(path, result.model_dump_json(), overwrite=True)
            self._results[path] = result
        self.used[path.relative_to(self.folder).as_posix()] = self._results[path].about
        return self._results[path]

    def _describe(self, path: Path) -> dict[str, str]:
        if path not in self._files:
            self._files[path] = describe_file(path)
        return self._files[path]


def label_sources(procedures: Sequence[Procedure]) -> list[str]:
    """What `stepgraph data ground` wrote about its own labels."""
    marks = {(procedure.model_extra or {}).get("attention_labels") for procedure in procedures}
    return sorted((str(mark) for mark in marks if mark), key=lambda mark: (-len(mark), mark))


def _suited(changes: Mapping[str, Any], variant: Variant) -> dict[str, Any]:
    """A key such as "seq:schedule.epochs" is for the recipes whose names start so, and a plain key is for all that
    are trained. The others keep their encoders, as they need a vision encoder that also reads text.
    """
    suited = {}
    for name, value in changes.items():
        prefix, _, key = name.rpartition(":")
        if not any(recipe.startswith(prefix) for recipe in RECIPES):
            raise StepgraphError(f"No recipe's name starts with {prefix!r}: write a prefix such as sgan or seq.")
        if variant.recipe.startswith(prefix) and (prefix or variant.trained):
            suited[key] = value
    return suited


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def _read(path: Path) -> Result | None:
    """A damaged result is worked out again from its model."""
    try:
        return Result.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _score_layers(scorer: TorchScorer, pools: Pools) -> dict[str, Evaluation]:
    layers: dict[str, Evaluation] = {}
    for pool in track(pools, "Scoring pools"):
        scores = scorer.score_pool(pool)
        for layer in range(next(iter(scores.values())).edges.shape[1]):
            layers.setdefault(str(layer + 1), Evaluation()).add(pool, scores, layer)
    return layers


def _score_decoders(scorer: TorchScorer, pools: Pools) -> dict[str, Evaluation]:
    decoders: dict[str, Measure] = {
        **{algorithm1_at(d, r).label: partial(decoded.by_algorithm1, dependency=d, relevance=r) for d, r in THRESHOLDS},
        OUR_DECODER.label: partial(decoded.by_our_decoder, decoding=scorer.decoding),
        KEEP_ALL.label: decoded.by_keeping_all,
    }
    evaluations = {name: Evaluation() for name in decoders}
    for pool in track(pools, "Decoding"):
        scores = scorer.score_pool(pool)
        for name, decoder in decoders.items():
            evaluations[name].add(pool, scores, by=decoder)
    return evaluations


_SCORINGS: dict[Kind, Callable[[TorchScorer, Pools], dict[str, Evaluation]]] = {
    "layers": _score_layers,
    "decoders": _score_decoders,
    "trivial": lambda scorer, pools: evaluate_beside_trivial({"model": scorer}, pools, None),
}
