"""Models with the shapes of today's codecs, vocoders and denoisers. They are causal, with random weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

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
        self, x: str, inputs: int, outputs: int, taps: int, stride: int = 1, dilation: int = 1, group: int = 1
    ) -> str:
        weights = self.noise(outputs, inputs // group, taps, scale=(inputs // group * taps) ** -0.5)
        pads = [(taps - 1) * dilation + 1 - stride, 0]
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


def convnext(net: Network) -> str:
    """Vocos's backbone, 54 MB: 8 blocks of 512 channels, each 1,536 wide inside."""
    x = net.layer_norm(net.transpose(net.conv("x", 100, 512, 7), 0, 2, 1), 512)
    x = net.transpose(x, 0, 2, 1)
    for _ in range(8):
        y = net.layer_norm(net.transpose(net.conv(x, 512, 512, 7, group=512), 0, 2, 1), 512)
        y = net.linear(net.gelu(net.linear(y, 512, 1536)), 1536, 512)
        y = net.add("Mul", y, net.noise(512, scale=0.01, mean=1 / 8))
        x = net.add("Add", x, net.transpose(y, 0, 2, 1))
    return net.transpose(net.linear(net.layer_norm(net.transpose(x, 0, 2, 1), 512), 512, 1026), 0, 2, 1)


def snake_block(net: Network) -> str:
    """Three of DAC's residual units, of 32 channels, with x + sin(ax)^2 / a before each conv."""

    def snake(x: str) -> str:
        alpha = net.noise(1, 32, 1, scale=0.1, mean=1)
        wave = net.add("Pow", net.add("Sin", net.add("Mul", alpha, x)), net.constant(2))
        return net.add("Add", x, net.add("Mul", net.add("Reciprocal", alpha), wave))

    x = "x"
    for dilation in (1, 3, 9):
        x = net.add("Add", x, net.conv(snake(net.conv(snake(x), 32, 32, 7, dilation=dilation)), 32, 32, 1))
    return x


def codec_convs(net: Network) -> str:
    """EnCodec's encoder at 24 kHz as far as its LSTMs: strides of 2, 4, 5 and 8."""
    x, channels = net.conv("x", 1, 32, 7), 32
    for stride in (2, 4, 5, 8):
        y = net.conv(net.add("Elu", x), channels, channels // 2, 3)
        y = net.conv(net.add("Elu", y), channels // 2, channels, 1)
        x = net.add("Add", net.conv(x, channels, channels, 1), y)
        x = net.conv(net.add("Elu", x), channels, 2 * channels, 2 * stride, stride)
        channels *= 2
    return x


def codec_encoder(net: Network) -> str:
    """All of that encoder, 30 MB: the convs, and then two LSTMs of 512."""
    x = codec_convs(net)
    frames = net.transpose(x, 2, 0, 1)
    y = net.add("Add", net.recurrent("LSTM", net.recurrent("LSTM", frames, 512), 512), frames)
    return net.conv(net.add("Elu", net.transpose(y, 1, 2, 0)), 512, 128, 7)


def two_grus(net: Network) -> str:
    """NSNet2's shape: a dense layer, two GRUs of 400, and three more dense layers."""
    x = net.linear(net.transpose("x", 2, 0, 1), 161, 400)
    for _ in range(2):
        x = net.recurrent("GRU", x, 400, linear_before_reset=1)
    x = net.add("Relu", net.linear(net.add("Relu", net.linear(x, 400, 600)), 600, 600))
    return net.transpose(net.add("Sigmoid", net.linear(x, 600, 161)), 1, 2, 0)


MODELS: dict[str, tuple[int, Callable[[Network], str]]] = {
    "convnext": (100, convnext),
    "snake-block": (32, snake_block),
    "codec-convs": (1, codec_convs),
    "codec-encoder": (1, codec_encoder),
    "two-grus": (161, two_grus),
}
"""Each model's input channels, and its layers."""


def build(name: str, folder: Path) -> Path:
    """Saves the model in the folder, unless it is there already."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        channels, layers = MODELS[name]
        net = Network(channels)
        net.save(layers(net), path)
    return path
