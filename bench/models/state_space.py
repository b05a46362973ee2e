"""A selective state-space layer, as in Mamba, with random weights. Its recurrence is an ONNX `Scan`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS, STATES, RANK = 256, 16, 16
"""The step size of each channel comes from the input through a bottleneck of RANK."""


def write(path: Path) -> None:
    """The model takes `x` of [1, CHANNELS, T], and gives `y` of the same shape."""
    random = np.random.default_rng(0)

    def noise(inputs: int, outputs: int) -> Any:
        return random.standard_normal((inputs, outputs)) * inputs**-0.5

    floats = {
        "to_rank": noise(CHANNELS, RANK),
        "to_step": noise(RANK, CHANNELS),
        "step_bias": np.log(np.expm1(np.geomspace(1e-3, 0.1, CHANNELS))),
        "to_b": noise(CHANNELS, STATES),
        "to_c": noise(CHANNELS, STATES),
        "a": -np.tile(np.arange(1, STATES + 1), (CHANNELS, 1)),
        "d": random.standard_normal(CHANNELS),
        "at_rest": np.zeros((CHANNELS, STATES)),
    }
    weights = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in floats.items()]
    weights += [numpy_helper.from_array(np.array([axis]), f"axis{axis}") for axis in range(3)]

    def node(op: str, inputs: str, outputs: str, **attributes: Any) -> onnx.NodeProto:
        return helper.make_node(op, inputs.split(), outputs.split(), outputs.split()[-1], **attributes)

    def tensors(**shapes: list[int | str]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()
        ]

    # All that has no axis for the states is computed for the whole clip at once, outside the scan.
    step = helper.make_graph(
        [
            node("Mul", "step_t a", "log_decay"),
            node("Exp", "log_decay", "decay"),
            node("Mul", "decay h", "kept"),
            node("MatMul", "drive_t b_t", "added"),
            node("Add", "kept added", "next_h"),
            node("MatMul", "next_h c_t", "y_t"),
        ],
        "step",
        tensors(
            h=[CHANNELS, STATES], step_t=[CHANNELS, 1], drive_t=[CHANNELS, 1], b_t=[1, STATES], c_t=[STATES]
        ),
        tensors(next_h=[CHANNELS, STATES], y_t=[CHANNELS]),
    )
    nodes = [
        node("Squeeze", "x axis0", "by_channel"),
        node("Transpose", "by_channel", "u"),
        node("MatMul", "u to_rank", "narrow"),
        node("MatMul", "narrow to_step", "wide"),
        node("Add", "wide step_bias", "biased"),
        node("Softplus", "biased", "step"),
        node("Mul", "step u", "drive"),
        node("MatMul", "u to_b", "b"),
        node("MatMul", "u to_c", "c"),
        node("Unsqueeze", "step axis2", "steps"),
        node("Unsqueeze", "drive axis2", "drives"),
        node("Unsqueeze", "b axis1", "bs"),
        node("Scan", "at_rest steps drives bs c", "last scanned", body=step, num_scan_inputs=4),
        node("Mul", "u d", "skipped"),
        node("Add", "scanned skipped", "sum"),
        node("Transpose", "sum", "result"),
        node("Unsqueeze", "result axis0", "y"),
    ]
    graph = helper.make_graph(
        nodes, "state-space", tensors(x=[1, CHANNELS, "T"]), tensors(y=[1, CHANNELS, "T"]), weights
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
