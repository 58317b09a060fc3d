"""Tracing a module into an ONNX graph that only names its weights, so that a model holds one copy of them."""

import logging
import warnings
from collections.abc import Mapping

import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn


def trace(module: nn.Module, inputs: Mapping[str, Tensor], axes: Mapping[str, str]) -> onnx.ModelProto:
    """`axes` has a letter for each axis of an input that may vary, and a dot for one before it that may not."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    shapes = {name: {axis: letter for axis, letter in enumerate(axes[name]) if letter != "."} for name in inputs}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.eval(), kwargs=dict(inputs), dynamic_shapes=shapes, optimize=False, verbose=False
        )
    assert program is not None
    return program.model_proto


def add_weight(graph: onnx.GraphProto, name: str, kind: int, shape: list[int]) -> None:
    """Name a weight that the engine will supply."""
    tensor = graph.initializer.add(name=name, data_type=kind, dims=shape, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.safetensors")


def without_weights(model: onnx.ModelProto, names: Mapping[str, str]) -> onnx.ModelProto:
    """`names` leads from the traced module's name for each weight to the name under which it is stored."""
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
