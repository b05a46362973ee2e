"""fit_step.py BIN [--threads N] [--batch N] [--segment N] [--rounds N] [--no-compile]

Times one training step of examples/wavenet.json (forward, backward and Adam) in `pulseline fit` and in each
way of writing it in PyTorch, and checks that their gradients agree. BIN holds `pulseline` and `gradients`.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

NETWORK = Path(__file__).resolve().parent.parent / "examples/wavenet.json"
NODES = json.loads(NETWORK.read_text())["nodes"]
CONTEXT = sum(2 * node.get("dilation", 0) for node in NODES)
STEPS_A_ROUND = 20

Weights = dict[str, Any]


def load_tensors(path: str) -> Weights:
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        numbers = np.frombuffer(
            data[start:][slice(*entry["data_offsets"])], "<f" + str(int(entry["dtype"][1:]) // 8)
        )
        tensors[name] = torch.tensor(numbers, dtype=torch.float32).reshape(entry["shape"])
    return tensors


def conv1d(x: Any, weights: Any, bias: Any, dilation: int) -> Any:
    return functional.conv1d(x, weights, bias, dilation=dilation)


def conv2d_channels_last(x: Any, weights: Any, bias: Any, dilation: int) -> Any:
    image = x[:, :, None].contiguous(memory_format=torch.channels_last)
    return functional.conv2d(image, weights[:, :, None], bias, dilation=(1, dilation))[:, :, 0]


def matmul(x: Any, weights: Any, bias: Any, dilation: int) -> Any:
    taps = weights.shape[2]
    frames = x.shape[2] - (taps - 1) * dilation
    patches = [x[:, :, k * dilation : k * dilation + frames].transpose(1, 2) for k in range(taps)]
    rows = torch.cat(patches, 2) if taps > 1 else patches[0]
    return functional.linear(rows, weights.transpose(1, 2).flatten(1), bias).transpose(1, 2)


def forward(layer: Callable[..., Any], weights: Weights, x: Any) -> Any:
    """[batch, 1, time] in, and CONTEXT frames fewer out. As in `fit`, no work is spent on padding."""
    values: dict[str, Any] = {}
    for number, node in enumerate(NODES, 1):
        name = node.get("name", f"{node['op']}#{number}")
        if node["op"] == "mul":
            x = x * weights[f"{name}.value"]
        elif node["op"] == "tanh":
            x = torch.tanh(x)
        elif node["op"] == "add":
            frames = min(values[term].shape[2] for term in node["inputs"])
            first, *others = [values[term][:, :, -frames:] for term in node["inputs"]]
            x = sum(others, first)
        else:
            kernel = weights[f"{name}.weights"]
            kernel = kernel if node["op"] == "conv" else kernel[:, :, None]
            x = layer(x, kernel, weights.get(f"{name}.bias"), node.get("dilation", 1))
        values[name] = x
    return x


def contenders(compiles: bool) -> dict[str, Callable[..., Any]]:
    def using(layer: Callable[..., Any]) -> Callable[..., Any]:
        return lambda weights, x: forward(layer, weights, x)

    ways = {layer.__name__: using(layer) for layer in (conv1d, conv2d_channels_last, matmul)}
    if compiles and hasattr(torch, "compile"):
        ways["conv1d, compiled"] = torch.compile(using(conv1d))
    return ways


def trainable() -> Weights:
    return {name: tensor.requires_grad_() for name, tensor in load_tensors("trained.safetensors").items()}


def gradient_distance(binaries: Path, network: Callable[..., Any], x: Any) -> float:
    """The largest difference in any tensor's gradient, as a fraction of that gradient's peak."""
    weights = trainable()
    y = network(weights, x)
    dy = torch.zeros_like(y)
    dy[0].normal_()
    y.backward(dy)
    np.save("segment.npy", x[0, 0, :, None].numpy())
    np.save("dy.npy", np.pad(dy[0, 0].numpy(), (CONTEXT, 0)))
    words = [binaries / "gradients", "trained.json", "segment.npy", "dy.npy", "ours.safetensors"]
    subprocess.run([str(word) for word in words], check=True)
    ours = load_tensors("ours.safetensors")
    return max(float((ours[name] - w.grad).abs().max() / w.grad.abs().max()) for name, w in weights.items())


def torch_timer(network: Callable[..., Any], x: Any) -> Callable[[], float]:
    weights = trainable()
    try:
        adam = torch.optim.Adam(weights.values(), fused=True)
    except RuntimeError:  # Older versions fuse it only on a GPU.
        adam = torch.optim.Adam(weights.values(), foreach=True)
    target = torch.tanh(20 * x[:, :, CONTEXT:])

    def seconds_a_step() -> float:
        start = time.perf_counter()
        for _ in range(STEPS_A_ROUND):
            adam.zero_grad(set_to_none=True)
            functional.mse_loss(network(weights, x), target).backward()
            adam.step()
        return (time.perf_counter() - start) / STEPS_A_ROUND

    return seconds_a_step


def main(options: argparse.Namespace) -> None:
    def fit(steps: int) -> float:
        words = [options.bin / "pulseline", "fit", NETWORK, "--input", "x.npy", "--target", "y.npy"]
        words += ["-o", "trained.json", "--steps", steps, "--patience", steps, "--held-out", 0.01]
        words += ["--batch", options.batch, "--segment", options.segment, "--threads", options.threads]
        start = time.perf_counter()
        subprocess.run([str(word) for word in words], check=True, capture_output=True)
        return time.perf_counter() - start

    signal = np.random.default_rng(0).uniform(-0.1, 0.1, 200_000).astype(np.float32)
    np.save("x.npy", signal)
    np.save("y.npy", np.tanh(20 * signal))
    fit(STEPS_A_ROUND)

    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    x = torch.rand(options.batch, 1, CONTEXT + options.segment) / 5 - 0.1
    ways = contenders(not options.no_compile)
    distance = max(gradient_distance(options.bin, network, x) for network in ways.values())
    print(f"The gradients agree to {distance:.1e} of their peaks.")
    if not distance < 1e-4:
        raise SystemExit("That is more than rounding.")

    # Ours is the whole command's time, with its start, its checks and its files.
    steps = 10 * STEPS_A_ROUND
    timers: dict[str, Callable[[], float]] = {"pulseline": lambda: fit(steps) / steps}
    timers |= {f"PyTorch, {name}": torch_timer(network, x) for name, network in ways.items()}
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(options.rounds)]
    best = {name: min(times[name] for times in rounds) for name in timers}
    print(f"{options.batch} segments of {options.segment} frames, {options.threads} threads, ", end="")
    print(f"PyTorch {torch.__version__}, the best of {options.rounds} rounds\n")
    for name, seconds in best.items():
        print(f"{name:32}{1000 * seconds:7.2f} ms{seconds / best['pulseline']:7.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("bin", type=lambda path: Path(path).resolve())
    for flag, default in (
        ("threads", len(os.sched_getaffinity(0))),
        ("batch", 4),
        ("segment", 1024),
        ("rounds", 5),
    ):
        parser.add_argument(f"--{flag}", type=int, default=default)
    parser.add_argument("--no-compile", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(arguments)
