"""Converting a checkpoint that the SGAN authors' training code wrote. Only its weights are read."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.models.encoders.resnext import shape_of
from stepgraph.models.model import Model
from stepgraph.models.settings import BERT, RESNEXT, ModelSettings, TextSettings, VisionSettings
from stepgraph.models.store import save_model
from stepgraph.models.tensor_files import read_tensors
from stepgraph.runtime.folder import check_destination

PREFIX = "baseline.module."
PAPER_DECODING = Decoding(relevance=0.45)
"""The paper's λ_r. Its λ_d belongs to another decoder, so pairs keep the threshold 0.5."""

_EXPECTED = {"no_norm": True, "graph_head_num": 1, "backbone_source": "wsl"}
_RENAMED = {
    "goal_enc.bert.": "goal.tuned.",
    "cap_enc.bert.": "text.tuned.",
    "img_enc.backbone.resnet.": "vision.kept.",
    "goal_enc.linear.": "projections.goal.",
    "cap_enc.linear.": "projections.text.",
    "img_enc.image_encoder.fc.": "projections.image.",
    "graph_enc.Wg.": "network.start.",  # The paper's W_g is `_multimodal_features_projection_layer`.
    "graph_enc.end_node_feat.": "network.end.",
    "graph_enc.img_att._image_features_projection_layer.weight": "network.attention.image.keys",
    "graph_enc.cap_att._caption_features_projection_layer.weight": "network.attention.text.keys",
    "graph_enc.img_att._multimodal_features_projection_layer.weight": "network.attention.image.query",
    "graph_enc.cap_att._multimodal_features_projection_layer.weight": "network.attention.text.query",
    "graph_enc.img_att._attention_layer.weight": "network.attention.image.score",
    "graph_enc.cap_att._attention_layer.weight": "network.attention.text.score",
}
_UNUSED = re.compile(r"\.bert\.(pooler\.|embeddings\.position_ids)|\.resnet\.fc\.")
_STACKED = {
    "left": "lin_l.weight",
    "left_bias": "lin_l.bias",
    "right": "lin_r.weight",
    "right_bias": "lin_r.bias",
    "gamma": "att",
    "bias": "bias",
}


def import_checkpoint(path: Path, out: Path, *, text: str = BERT, overwrite: bool = False) -> None:
    """`text` names the encoder whose shape and tokenizer the checkpoint's two BERTs have."""
    check_destination(out, overwrite=overwrite)
    checkpoint = read_tensors(path)
    try:
        theirs = {name.removeprefix(PREFIX): value for name, value in checkpoint["model"].items()}
        options = vars(checkpoint["opt"]) if "opt" in checkpoint else {}
        _check_variant(path, theirs, options)
        weights = _renamed(theirs)
        layers, width = weights["network.bias"].shape
        resnext = shape_of({name.removeprefix("vision.kept."): value for name, value in weights.items()})
    except (KeyError, AttributeError, TypeError, RuntimeError) as error:
        raise StepgraphError(
            f"{path} is not in the layout of SGAN's checkpoints ({error}): name another file."
        ) from None
    settings = ModelSettings(
        network="sgan",
        options={"layers": layers},
        width=width,
        text=TextSettings(name=text, tune=True, augment=True),
        vision=VisionSettings(name=RESNEXT, resnext=resnext, tune=True, augment=True),
    )
    model = Model(settings, torch.device("cpu"))
    statistics = dict(model.projections.named_buffers("projections"))
    try:
        model.load_state_dict(statistics | weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip().rstrip(".")[:160]
        raise StepgraphError(f"{path} does not fit SGAN on {text} ({cause}): check --text-encoder.") from None
    origin = {"imported_from": path.name, "trained_on_closure": bool(options.get("extend_graph", True))}
    save_model(model, out, PAPER_DECODING, origin, overwrite=overwrite)


def _check_variant(path: Path, weights: dict[str, Tensor], options: dict[str, Any]) -> None:
    wrong = [f"{name} = {options[name]!r}" for name, value in _EXPECTED.items() if options.get(name, value) != value]
    if any(".img_conv_list." in name and name.endswith(".gamma") for name in weights):
        wrong.append("cosine-scored edges")
    if wrong:
        raise StepgraphError(
            f"{path} was trained with {wrong[0]}, a variant that stepgraph does not have: "
            "use a checkpoint from the authors' published command."
        )


def _renamed(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    """`img_conv_list` serves both modalities: the authors' code never calls `cap_conv_list`."""
    ours = {
        new + name.removeprefix(old): value
        for name, value in theirs.items()
        for old, new in _RENAMED.items()
        if name.startswith(old) and not _UNUSED.search(name)
    }
    layers = range(sum(bool(re.fullmatch(r"graph_enc\.img_conv_list\.\d+\.att", name)) for name in theirs))
    for new, old in _STACKED.items():
        ours[f"network.{new}"] = torch.stack([theirs[f"graph_enc.img_conv_list.{layer}.{old}"] for layer in layers])
    return ours | {"network.gamma": ours["network.gamma"].flatten(1, 2)}
