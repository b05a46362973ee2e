"""Writes ONNX models with random weights."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper


class Network:
    """An ONNX graph under construction, from `x` of [1, channels, T]. A value is its name."""

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        self._weights.append(numpy_helper.from_array(np.asarray(value, dtype), f"w{len(self._weights)}"))
        return str(self._weights[-1].name)

    def noise(self, *shape: int, scale: float, mean: float = 0) -> str:
        return self.constant(mean + scale * self._random.standard_normal(shape, np.float32))

    def conv(
        self,
        x: str,
        inputs: int,
        outputs: int,
        taps: int,
        stride: int = 1,
        dilation: int = 1,
        group: int = 1,
        padding: Literal["causal", "same", "valid"] = "causal",
    ) -> str:
        weights = self.noise(outputs, inputs // group, taps, scale=(inputs // group * taps) ** -0.5)
        reach = (taps - 1) * dilation + 1 - stride
        pads = {"causal": [reach, 0], "same": [reach // 2, reach // 2], "valid": [0, 0]}[padding]
        bias = self.noise(outputs, scale=0.1)
        return self.add(
            "Conv", x, weights, bias, pads=pads, strides=[stride], dilations=[dilation], group=group
        )

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.add("MatMul", x, self.noise(inputs, outputs, scale=inputs**-0.5))
        return self.add("Add", product, self.noise(outputs, scale=0.1))

    def layer_norm(self, x: str, channels: int) -> str:
        scale, shift = self.noise(channels, scale=0.1, mean=1), self.noise(channels, scale=0.1)
        return self.add("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def gelu(self, x: str) -> str:
        """As PyTorch exports it before opset 20."""
        gate = self.add("Add", self.add("Erf", self.add("Div", x, self.constant(2**0.5))), self.constant(1))
        return self.add("Mul", self.add("Mul", x, gate), self.constant(0.5))

    def recurrent(self, op: str, x: str, size: int, **attributes: Any) -> str:
        """From [T, 1, size] to the same."""
        rows = {"GRU": 3, "LSTM": 4}[op] * size
        weights = [self.noise(1, rows, size, scale=size**-0.5) for _ in range(2)]
        y = self.add(op, x, *weights, self.noise(1, 2 * rows, scale=0.1), hidden_size=size, **attributes)
        return self.add("Squeeze", y, self.constant([1], np.int64))

    def transpose(self, x: str, *order: int) -> str:
        return self.add("Transpose", x, perm=order)

    def save(self, y: str, path: Path) -> None:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, self._channels, "T"])
        output = helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [1, None, None])
        graph = helper.make_graph(self._nodes, path.stem, [x], [output], self._weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
