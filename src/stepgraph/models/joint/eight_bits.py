"""Rewriting an exported graph to take its large matrices as they are stored: in 8 bits, with a scale for each row."""

from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from stepgraph.models.tracing import add_weight
from stepgraph.runtime.joint.weights import SCALE

_CONSTANTS = {
    "last_axis": np.array([-1]),
    "step": np.array(1 / 127, dtype=np.float32),
    "middle": np.array(128, dtype=np.uint8),
    "tiny": np.array(1e-12, dtype=np.float32),
}


def with_packed_weights(source: onnx.ModelProto, packed: Collection[str], *, integers: bool) -> onnx.ModelProto:
    """With `integers` the products are taken in 8 bits as well. Otherwise the graph unpacks its matrices as it loads.

    Each token is scaled on its own, unlike in ONNX Runtime's dynamic quantisation, so batch mates change nothing.
    """
    model = onnx.ModelProto()
    model.CopyFrom(source)
    graph, nodes = model.graph, []
    large = {tensor.name: tensor for tensor in graph.initializer if tensor.name in packed}
    transposed = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "Transpose" and n.input[0] in large}
    made: set[str] = set()

    def emit(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{kind}({','.join(inputs)})"
        if output not in made:
            made.add(output)
            nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def unpacked(values: str, scale: str, output: str = "") -> str:
        return emit("Mul", emit("Cast", values, to=TensorProto.FLOAT), scale, output=output)

    for node in graph.node:
        if node.op_type == "Gather" and node.input[0] in large:
            table, ids = node.input
            unpacked(emit("Gather", table, ids), emit("Gather", table + SCALE, ids), node.output[0])
        elif integers and node.op_type == "MatMul" and node.input[1] in transposed:
            states, weight = node.input[0], transposed[node.input[1]]
            size = emit("Max", emit("ReduceMax", emit("Abs", states), "last_axis"), "tiny")
            small = emit("QuantizeLinear", emit("Div", states, size), "step", "middle")
            scale = emit("Reshape", weight + SCALE, "last_axis")
            inputs = (small, emit("Transpose", weight), "step", scale, "middle")
            emit("Mul", emit("MatMulIntegerToFloat", *inputs, domain="com.microsoft"), size, output=node.output[0])
        elif not (integers and node.output[0] in transposed):
            node.input[:] = [unpacked(name, name + SCALE) if name in large else name for name in node.input]
            nodes.append(node)
    model.graph.ClearField("node")
    graph.node.extend(nodes)
    for name, tensor in large.items():
        tensor.data_type = TensorProto.INT8
        add_weight(graph, name + SCALE, TensorProto.FLOAT, [tensor.dims[0], 1])
    if integers:
        graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in _CONSTANTS.items())
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def probe() -> onnx.ModelProto:
    """A graph that says whether this processor multiplies 8-bit matrices without overflow.

    x86 processors without VNNI add pairs of products in 16 bits, which saturate. They gain no speed from 8 bits either.
    """
    values: dict[str, Any] = {
        "weights": np.full((64, 16), 127, dtype=np.int8),
        "right": np.array(64 * 127 * 255, dtype=np.int32),
    }
    nodes = [
        helper.make_node("MatMulInteger", ["highest", "weights"], ["product"]),
        helper.make_node("Equal", ["product", "right"], ["exact"]),
    ]
    graph = helper.make_graph(
        nodes,
        "probe",
        [helper.make_tensor_value_info("highest", TensorProto.UINT8, [4, 64])],
        [helper.make_tensor_value_info("exact", TensorProto.BOOL, [4, 16])],
        [numpy_helper.from_array(value, name) for name, value in values.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
