"""Exporting a model, so that it plans on ONNX Runtime. `runtime/networks/exported.py` describes what is written."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor, nn

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.files import atomic
from stepgraph.models.encoders.text import TextEncoder
from stepgraph.models.joint.export import export_model as export_joint
from stepgraph.models.model import Model
from stepgraph.models.networks.gpo import Gpo
from stepgraph.models.scorer import TorchScorer
from stepgraph.models.store import load_torch_scorer
from stepgraph.models.traceable import Looking, Reading, Scoring
from stepgraph.models.tracing import trace, without_weights
from stepgraph.progress import track
from stepgraph.runtime import folder as files
from stepgraph.runtime.networks.exported import Export, ExportedScorer
from stepgraph.runtime.networks.scorer import NetworkScorer

TOLERANCE = 1e-3
"""The most by which a probability or an attention weight may differ between the engines."""
LONGEST_TABLE = 2048
"""Tokens or cells. GPO's table grows with the square of this."""


class _Part(NamedTuple):
    modules: dict[str, nn.Module]
    """By the name of their graph. They differ only in their weights, so one trace serves them all."""
    inputs: dict[str, Tensor]
    axes: dict[str, str]


def export_model(folder: str | Path, out: str | Path, *, overwrite: bool = False) -> None:
    """The copy keeps the model's own files as they are, so PyTorch opens it as it does the original."""
    folder, out = Path(folder), Path(out)
    config = files.read_config(folder)
    if config.network == "joint":
        return export_joint(folder, out, overwrite=overwrite)
    files.check_destination(out, overwrite=overwrite)
    scorer = load_torch_scorer(folder, config, "cpu")
    scorer.refuse_ranker()
    scorer.model.float32 = True
    if scorer.sees_pictures and scorer.model.settings.options.get("cosine"):
        raise StepgraphError(
            f"{folder} cannot be exported, because its cosine term for pictures needs the vision encoder's text half: "
            "train it with options.cosine=false or vision=none."
        )
    with atomic(out, overwrite=overwrite) as draft:
        draft.mkdir()
        for name in (files.CONFIG, files.WEIGHTS, files.CARD, "curves.jsonl"):
            if (folder / name).exists():
                shutil.copyfile(folder / name, draft / name)
        try:
            _write_export(scorer.model, draft)
            gap = _gap(scorer, ExportedScorer(draft, config))
        except (StepgraphError, OSError):
            raise
        except Exception as error:  # A network or an encoder of the user's may fail under tracing in any way.
            raise _untraceable(folder, _root_cause(error)) from None
        if not gap <= TOLERANCE:
            raise _untraceable(folder, f"its scores would be off by {gap:.2g}")


@torch.no_grad()
def _write_export(model: Model, folder: Path) -> None:
    stored = {id(tensor): name for name, tensor in model.state_dict(keep_vars=True).items()}
    graphs, frozen = dict[str, list[str]](), dict[str, Any]()
    for part in track(list(_parts(model)), "Exporting"):
        traced = trace(next(iter(part.modules.values())), part.inputs, part.axes)
        for graph, module in part.modules.items():
            tensors = module.state_dict(keep_vars=True)
            names = {name: stored.get(id(tensor), name) for name, tensor in tensors.items()}
            (copy := onnx.ModelProto()).CopyFrom(traced)
            bare = without_weights(copy, names)
            (folder / f"{graph}.onnx").write_bytes(bare.SerializeToString())
            graphs[graph] = [tensor.name for tensor in bare.graph.initializer if tensor.external_data]
            frozen |= {name: tensors[name] for name in set(graphs[graph]).difference(stored.values())}
    content, checksum = files.as_file({name: tensor.detach().numpy() for name, tensor in frozen.items()})
    (folder / files.ENCODERS).write_bytes(content)
    (folder / files.TOKENIZER).write_text(_tokenizer(model.text).to_str(), encoding="utf-8")
    export = Export(
        graphs=graphs,
        checksum=checksum,
        padding=model.text.tokenizer.pad_token_id or 0,
        unknown=model.text.tokenizer.unk_token_id or 0,
        framing=model.vision.framing if model.vision else None,
    )
    (folder / files.EXPORT).write_text(export.model_dump_json() + "\n", encoding="utf-8")


def _parts(model: Model) -> Iterator[_Part]:
    mask = (torch.arange(7) < torch.tensor([[7], [4], [5]])).long()
    texts = {"text": model.text, "goal": model.goal}
    yield _Part(
        {name: Reading(encoder, model.projections[name]) for name, encoder in texts.items()},
        {"ids": torch.ones_like(mask), "mask": mask},
        {"ids": "NK", "mask": "NK"},
    )
    longest = model.text.most_tokens
    if model.vision:
        pixels = torch.zeros(2, 3, model.vision.framing.side, model.vision.framing.side)
        yield _Part({"image": Looking(model.vision, model.projections["image"])}, {"pixels": pixels}, {"pixels": "N"})
        longest = max(longest, model.vision.look(pixels)[0].shape[1])
    for pooling in (module for module in model.network.modules() if isinstance(module, Gpo)):
        if longest > LONGEST_TABLE:
            raise StepgraphError(
                f"GPO pooling cannot be exported for an encoder of more than {LONGEST_TABLE:,} tokens or cells: "
                "train it on another."
            )
        pooling.tabulate(longest)
    inputs = {
        "goal": torch.ones(1, 5, model.settings.width),
        "vectors": torch.ones(*mask.shape, model.settings.width),
        "valid": mask.bool(),
        "pictured": torch.zeros(len(mask), dtype=torch.bool),
        "cosine": torch.zeros(1, len(mask)),
    }
    axes = {"goal": ".T", "vectors": "NK", "valid": "NK", "pictured": "N", "cosine": ".N"}
    yield _Part({"relevance": Scoring(model, pairs=False)}, inputs, axes)
    yield _Part({"pairs": Scoring(model, pairs=True)}, inputs, axes)


def _tokenizer(encoder: TextEncoder) -> Any:
    tokenizer = Tokenizer.from_str(encoder.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(encoder.most_tokens, direction=encoder.tokenizer.truncation_side)
    return tokenizer


def _gap(original: TorchScorer, exported: NetworkScorer) -> float:
    """How far the two differ on other sizes than the traced ones. A trace may have turned a size into a constant."""
    texts = ["Fill the kettle with cold water, and put it on.", "Wait", "Warm the pot", "Pour it over the leaves"]
    steps, gaps = [Step(text=text) for text in texts], []
    with TemporaryDirectory() as folder:
        if original.sees_pictures:
            Image.radial_gradient("L").save(picture := Path(folder) / "picture.png")
            steps += [Step(image=picture), Step(text="Serve the tea", image=picture)]
        for pool, pairs in ((steps, False), (steps, True), (steps[1:2], True)):
            [ours], [theirs] = (one.runs(["Make a pot of tea"], pool, pairs=pairs) for one in (original, exported))
            for run, other in zip(ours, theirs, strict=True):
                gaps.append(np.abs(run.chances - other.chances).max())
                if run.attention is not None and other.attention is not None:
                    gaps.append(np.abs(run.attention[run.valid] - other.attention[other.valid]).max())
    return float(np.max(gaps))


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:160]


def _untraceable(folder: Path, cause: str) -> StepgraphError:
    return StepgraphError(
        f"The network or an encoder of {folder} cannot be traced for inputs of every size ({cause}): "
        "plan with it on PyTorch."
    )
