"""Exporting the five networks to ONNX. The graphs only name their weights, so a model holds one copy of them."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import optimizer

from stepgraph.files import write_file
from stepgraph.models.joint.eight_bits import add_weight, probe, with_packed_weights
from stepgraph.models.joint.network import JointNetwork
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
    return {
        "sketch": ({"ids": tokens.flat}, {"ids": "U"}),
        "encoder": (network.vocabulary.padded(tokens), {"ids": "BT", "mask": "BT"}),
        "chooser": (
            set_inputs([(vectors, tokens, 5)] * 2, rarity),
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
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    for part, (inputs, axes) in track(_examples(network).items(), "Exporting"):
        module = network.get_submodule(part).eval()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                module,
                kwargs=network.tensors_for(inputs),
                dynamic_shapes={name: dict(enumerate(axes[name])) for name in inputs},
                optimize=False,
                verbose=False,
            )
        assert program is not None
        names = {name: stored[id(tensor)] for name, tensor in module.named_parameters()}
        write_variants(_without_weights(program.model_proto, names), part, packed, folder)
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


def _without_weights(model: onnx.ModelProto, names: dict[str, str]) -> onnx.ModelProto:
    graph = model.graph
    weights = {
        tensor.name: (tensor.data_type, list(tensor.dims)) for tensor in graph.initializer if tensor.name in names
    }
    # While the optimiser runs the weights are inputs, so that none of their values is folded into the graph.
    others = [tensor for tensor in graph.initializer if tensor.name not in weights]
    real_inputs = len(graph.input)
    del graph.initializer[:]
    graph.initializer.extend(others)
    graph.input.extend(onnx.helper.make_tensor_value_info(name, *kind) for name, kind in weights.items())
    model = optimizer.optimize(model)
    graph = model.graph
    del graph.input[real_inputs:]
    del graph.value_info[:]
    used = {name for node in graph.node for name in node.input}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that exported.
    for holder in (graph, *graph.input, *graph.output, *graph.initializer):
        del holder.metadata_props[:]
    for name in sorted(used & weights.keys()):
        add_weight(graph, names[name], *weights[name])
    return model
