"""linear_cost.py PULSELINE [CASE...]

Runs each job at a usual size and at ten times that, and compares their CPU time, less that of starting the
command. Linear growth is 10.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Node = dict[str, Any]
CONV: Node = {"op": "conv", "weights": [[[0.25, 0.5, 0.25]]], "padding": "causal"}
LOWPASS: Node = {"op": "iir", "frequency": 100}


def run(pipeline: str, frames: int = 64, channels: int = 1) -> list[str]:
    np.save("in.npy", np.random.default_rng(0).random((frames, channels), np.float32))
    return ["run", pipeline, "in.npy", "-o", "out.npy"]


def pipeline(nodes: list[Node], channels: int = 1) -> str:
    inputs = {"x": {"channels": channels, "rate": 48000}}
    Path("p.json").write_text(json.dumps({"inputs": inputs, "nodes": nodes}))
    return "p.json"


def fan(branches: list[Node], join: str) -> str:
    nodes = [branch | {"name": f"n{i}", "inputs": ["x"]} for i, branch in enumerate(branches)]
    return pipeline([*nodes, {"op": join, "inputs": [node["name"] for node in nodes]}])


def model(nodes: list[onnx.NodeProto], channels: int = 1) -> str:
    """Its nodes may read the input v0 and the weights w."""
    signal = helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, [1, channels, "T"])
    result = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    weights = numpy_helper.from_array(np.full((1, 1, 3), 0.3, np.float32), "w")
    graph = helper.make_graph(nodes, "cost", [signal], [result], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")
    return "m.onnx"


def onnx_conv(source: int, result: int, pads: tuple[int, int] = (2, 0)) -> onnx.NodeProto:
    return helper.make_node("Conv", [f"v{source}", "w"], [f"v{result}"], pads=pads)


def onnx_fan(count: int) -> str:
    branches = [onnx_conv(0, i + 1) for i in range(count)]
    return model([*branches, helper.make_node("Concat", [n.output[0] for n in branches], ["y"], axis=1)])


def onnx_split(count: int) -> list[str]:
    parts = [f"p{i}" for i in range(count)]
    nodes = [helper.make_node("Split", ["v0"], parts, axis=1), helper.make_node("Sum", parts, ["y"])]
    return run(model(nodes, count), channels=count)


def json_split(count: int) -> list[str]:
    parts = [{"op": "select", "channels": [i], "name": f"n{i}", "inputs": ["all"]} for i in range(count)]
    inputs = [{"op": "mul", "value": i, "name": f"m{i}", "inputs": ["x"]} for i in range(count)]
    joined = {"op": "concat", "name": "all", "inputs": [node["name"] for node in inputs]}
    return run(pipeline([*inputs, joined, *parts, {"op": "add", "inputs": [node["name"] for node in parts]}]))


def one_archive(count: int) -> str:
    entries = {
        f"w{i}": {"dtype": "F32", "shape": [1], "data_offsets": [4 * i, 4 * i + 4]} for i in range(count)
    }
    header = json.dumps(entries).encode()
    Path("w.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + b"\1" * 4 * count)
    return pipeline([{"op": "add", "value": f"w.safetensors#{key}"} for key in entries])


def many_files(count: int) -> str:
    for i in range(count):
        np.save(f"w{i}.npy", [0.5])
    return pipeline([{"op": "add", "value": f"w{i}.npy"} for i in range(count)])


# Each has its usual size, and gives the command's words for any size.
CASES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "json-chain": (1000, lambda n: run(pipeline([CONV, {"op": "tanh"}] * (n // 2)))),
    "json-activations": (1000, lambda n: run(pipeline([CONV, *[{"op": "tanh"}] * n]))),
    "json-filters": (1000, lambda n: run(pipeline([LOWPASS] * n))),
    "json-lookahead": (1000, lambda n: run(pipeline([CONV | {"padding": [1, 1]}] * n))),
    "json-fan-add": (1000, lambda n: run(fan([CONV] * n, "add"))),
    "json-fan-concat": (1000, lambda n: run(fan([CONV] * n, "concat"))),
    "json-fan-crops": (1000, lambda n: run(fan([{"op": "crop", "end": i} for i in range(n)], "add"), 10_000)),
    "json-split": (500, json_split),
    "json-models": (500, lambda n: run(pipeline([{"op": "model", "file": model([onnx_conv(0, 1)])}] * n))),
    "json-files": (1000, lambda n: run(many_files(n))),
    "json-safetensors": (1000, lambda n: run(one_archive(n))),
    "onnx-chain": (1000, lambda n: run(model([onnx_conv(i, i + 1) for i in range(n)]))),
    "onnx-fan": (1000, lambda n: run(onnx_fan(n))),
    "onnx-split": (500, onnx_split),
    "length": (500_000, lambda n: run(pipeline([CONV, LOWPASS] * 4), frames=n)),
    "channels": (100, lambda n: run(pipeline([LOWPASS, {"op": "fir", "taps": [1, 2]}], n), 40_000, n)),
    "streams": (100, lambda n: run(pipeline([CONV, LOWPASS]), 10_000, n)),
}


def cpu_seconds(words: list[str]) -> float:
    """The least of two runs."""
    seconds = []
    for _ in range(2):
        _, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ), 0)
        if status != 0:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
        seconds.append(usage.ru_utime + usage.ru_stime)
    return min(seconds)


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        start = cpu_seconds([binary, *run(pipeline([]))])
        print("| Case | Usual size | CPU s | At ten times | Growth |\n|---|---:|---:|---:|---:|")
        for name in sys.argv[2:] or CASES:
            size, make = CASES[name]
            usual, large = (cpu_seconds([binary, *make(n)]) - start for n in (size, 10 * size))
            print(f"| {name} | {size:,} | {usual:.3f} | {large:.3f} | {large / usual:.1f} |", flush=True)


if __name__ == "__main__":
    main()
