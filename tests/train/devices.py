"""Devices to learn from, and small models to train."""

import json
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from scipy.signal import lfilter

SAMPLES = Path(__file__).with_name("samples")
FILTER = [0.3, -0.6, 0.9, 0.2, -0.1]


def shaped(*shape):
    return {"shape": list(shape)}


def filtered(x):
    return lfilter(FILTER, 1, x, axis=0).astype(np.float32)


def lagged(y, frames):
    return np.pad(y, [(frames, 0), (0, 0)]) if frames >= 0 else y[-frames:]


def load_tensors(path):
    """A .safetensors file, read by the format's own description."""
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(
            data[start:][slice(*entry["data_offsets"])], {"F32": "<f4", "F64": "<f8"}[entry["dtype"]]
        ).reshape(entry["shape"])
        for name, entry in json.loads(data[8:start]).items()
    }


def save_onnx(stem, head=(0.2, 0.3)):
    """A causal conv called front, a tanh, and a 1x1 conv called head."""
    weights = {
        "front.weight": [[[0.5, -1, 2]], [[1.5, 0.5, -1]]],
        "front.bias": [0.1, -0.2],
        "head.weight": np.reshape(head, (1, 2, 1)),
        "head.bias": [0.05],
    }
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "front.weight", "front.bias"], ["a"], "front", pads=[2, 0]),
            helper.make_node("Tanh", ["a"], ["b"]),
            helper.make_node("Conv", ["b", "head.weight", "head.bias"], ["y"], "head"),
        ],
        stem,
        *([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, "time"])] for name in "xy"),
        [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in weights.items()],
    )
    save(helper.make_model(graph), f"{stem}.onnx")
    return f"{stem}.onnx"


def save_nam(stem, head=(0.2, 0.3)):
    """A WaveNet of two layers and two channels."""
    array = {"input_size": 1, "condition_size": 1, "head_size": 1, "channels": 2, "kernel_size": 2}
    array |= {"dilations": [1, 2], "activation": "Tanh", "gated": False, "head_bias": True}
    layers = np.random.default_rng(4).uniform(-1, 1, 2 + 2 * 18).round(2).tolist()
    model = {"version": "0.5.0", "architecture": "WaveNet", "config": {"layers": [array], "head_scale": 1}}
    Path(f"{stem}.nam").write_text(json.dumps(model | {"weights": [*layers, *head, 0.05, 1]}))
    return f"{stem}.nam"
