"""Exporting the built-in kind to ONNX. The graphs only name their weights, so a model holds one copy of them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from stepgraph.files import write_file
from stepgraph.models.joint.eight_bits import probe, with_packed_weights
from stepgraph.models.joint.network import JointNetwork
from stepgraph.models.tracing import trace, without_weights
from stepgraph.progress import track
from stepgraph.runtime.folder import check_destination, read_config
from stepgraph.runtime.joint.shortlist import set_inputs
from stepgraph.runtime.joint.tokens import Tokens
from stepgraph.runtime.joint.weights import is_large
from stepgraph.runtime.joint.windows import link_inputs, reader_inputs


def _examples(network: JointNetwork) -> dict[str, tuple[dict[str, Any], dict[str, str]]]:
    """For each network an input, and a letter for each of its axes that may vary."""
    tokens, size = Tokens.of([[1, 2, 3], [4, 5], [6], [7, 8], [9], [3]]), network.words.embedding_dim
    rarity, guides = network.rarity.cpu().numpy(), [(tokens, True), (tokens, False)]
    vectors = np.full((len(tokens), size), size**-0.5, dtype=np.float32)
    lookups = ("sketch", "topics") if network.settings.topic_width else ("sketch",)
    return {
        **dict.fromkeys(lookups, ({"ids": tokens.flat}, {"ids": "U"})),
        "encoder": (network.vocabulary.padded(tokens), {"ids": "BT", "mask": "BT"}),
        "chooser": (
            set_inputs([(network.scorer().with_topics(vectors, tokens), tokens, 5)] * 2, rarity),
            {"vectors": "BN", "overlap": "BNN", "lengths": "BN", "sizes": "B"},
        ),
        "reader": (
            reader_inputs(guides, network.vocabulary),
            dict.fromkeys(("ids", "positions", "owners", "words"), "BT") | {"ordered": "B", "slots": "N"},
        ),
        "linker": (
            {"steps": np.stack([vectors[1:]] * 2), **link_inputs(guides, rarity)},
            {"steps": "BN", "overlap": "BNN", "counts": "B", "ordered": "B"},
        ),
    }


def export_graphs(network: JointNetwork, folder: Path) -> None:
    """Write sketch.onnx, encoder.onnx and the rest into `folder`."""
    stored = {id(tensor): name for name, tensor in network.tensors().items()}
    packed = {name for name, tensor in network.tensors().items() if is_large(tensor.shape)}
    for part, (inputs, axes) in track(_examples(network).items(), "Exporting"):
        module = network.get_submodule(part)
        traced = trace(module, network.tensors_for(inputs), axes)
        names = {name: stored[id(tensor)] for name, tensor in module.named_parameters()}
        write_variants(without_weights(traced, names), part, packed, folder)
    write_file(folder / "probe.onnx", probe().SerializeToString(), overwrite=True)


def write_variants(model: onnx.ModelProto, part: str, packed: set[str], folder: Path) -> None:
    variants = {part: False} | ({f"{part}.int8": True} if part in ("encoder", "reader") else {})
    for name, integers in variants.items():
        graph = with_packed_weights(model, packed, integers=integers)
        write_file(folder / f"{name}.onnx", graph.SerializeToString(), overwrite=True)


def export_model(folder: Path, out: Path, *, overwrite: bool = False) -> None:
    check_destination(out, overwrite=overwrite)
    config, network = read_config(folder), JointNetwork.load(folder)
    with TemporaryDirectory() as graphs:
        export_graphs(network, Path(graphs))
        network.save(out, config.decoding, config.training, graphs=Path(graphs), overwrite=overwrite)
