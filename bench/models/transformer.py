"""A transformer of the Mimi codec's size, with random weights: once for whole clips, and once with caches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LAYERS, WIDTH, HEADS, HIDDEN, WINDOW = 8, 512, 8, 2048, 250
DEPTH = WIDTH // HEADS
CACHES = [f"{kind}{layer}" for layer in range(LAYERS) for kind in ("keys", "values")]
STATE = {name: f"{name}_out" for name in ("position", *CACHES)}
"""Each input of the export with caches that holds state, and the output that feeds it."""


class Writer:
    """Writes the model. With a `pulse`, it takes that many frames a call and carries its keys and values."""

    def __init__(self, pulse: int | None) -> None:
        self._pulse = pulse
        self._random = np.random.default_rng(0)
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def save(self, path: Path) -> None:
        queries, keys = self._positions()
        distance = self._op("Sub", self._op("Unsqueeze", queries, [1]), keys)
        in_band = self._op(
            "And", self._op("GreaterOrEqual", distance, 0.0), self._op("Less", distance, 1.0 * WINDOW)
        )
        seen = self._op("And", in_band, self._op("GreaterOrEqual", keys, 0.0))
        mask = self._op("Where", seen, 0.0, -np.inf)
        frequencies = np.tile(10_000.0 ** -(np.arange(0, DEPTH, 2) / DEPTH), 2)
        angles = self._op("Mul", self._op("Unsqueeze", queries, [1]), frequencies)
        rotation = self._op("Cos", angles), self._op("Sin", angles)

        x = "x"
        for layer in range(LAYERS):
            x = self._op("Add", x, self._attention(self._norm(x), layer, rotation, mask))
            hidden = self._op("Gelu", self._linear(self._norm(x), WIDTH, HIDDEN))
            x = self._op("Add", x, self._linear(hidden, HIDDEN, WIDTH))
        self._op("Identity", x, output="y")

        inputs: dict[str, Sequence[int | str]] = {"x": [1, self._pulse or "time", WIDTH]}
        if self._pulse:
            inputs["position"] = [1]
            for name in CACHES:
                inputs[name] = [1, HEADS, WINDOW - 1, DEPTH]
        graph = helper.make_graph(
            self._nodes,
            "transformer",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
            [helper.make_empty_tensor_value_info(STATE.get(name, "y")) for name in inputs],
            self._weights,
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), path)

    def _positions(self) -> tuple[str, str]:
        """The frame numbers of the queries and of the keys."""
        if self._pulse is None:
            length = self._op("Cast", self._op("Gather", self._op("Shape", "x"), 1), to=TensorProto.FLOAT)
            frames = self._op("Range", 0.0, length, 1.0)
            return frames, frames
        self._op("Add", "position", 1.0 * self._pulse, output=STATE["position"])
        keys = np.arange(1.0 - WINDOW, self._pulse)
        return self._op("Add", "position", keys[WINDOW - 1 :]), self._op("Add", "position", keys)

    def _attention(self, x: str, layer: int, rotation: tuple[str, str], mask: str) -> str:
        def heads() -> str:
            split = self._op("Reshape", self._linear(x, WIDTH, WIDTH), [1, -1, HEADS, DEPTH])
            return self._op("Transpose", split, perm=[0, 2, 1, 3])

        queries = self._rotate(heads(), *rotation)
        keys = self._after_cache(self._rotate(heads(), *rotation), f"keys{layer}")
        values = self._after_cache(heads(), f"values{layer}")
        products = self._op("MatMul", queries, self._op("Transpose", keys, perm=[0, 1, 3, 2]))
        weights = self._op("Softmax", self._op("Add", self._op("Mul", products, DEPTH**-0.5), mask), axis=-1)
        joined = self._op("Transpose", self._op("MatMul", weights, values), perm=[0, 2, 1, 3])
        return self._linear(self._op("Reshape", joined, [1, -1, WIDTH]), WIDTH, WIDTH)

    def _after_cache(self, x: str, cache: str) -> str:
        if self._pulse is None:
            return x
        joined = self._op("Concat", cache, x, axis=2)
        self._op("Slice", joined, [self._pulse], [WINDOW + self._pulse], [2], output=STATE[cache])
        return joined

    def _rotate(self, x: str, cosine: str, sine: str) -> str:
        first, second = (self._op("Slice", x, [at], [at + DEPTH // 2], [3]) for at in (0, DEPTH // 2))
        turned = self._op("Concat", self._op("Neg", second), first, axis=3)
        return self._op("Add", self._op("Mul", x, cosine), self._op("Mul", turned, sine))

    def _norm(self, x: str) -> str:
        return self._op("LayerNormalization", x, 1 + self._noise(WIDTH) / 8, self._noise(WIDTH) / 8)

    def _linear(self, x: str, inputs: int, outputs: int) -> str:
        return self._op("MatMul", x, self._noise(inputs, outputs) * inputs**-0.5)

    def _noise(self, *shape: int) -> Any:
        return 2 * self._random.random(shape, np.float32) - 1

    def _op(self, op: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs other than names become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{op}{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, names, [output], output, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"w{len(self._weights)}"
        self._weights.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
        )
        return name
