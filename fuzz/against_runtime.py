"""Gives random ONNX models to pulseline and to onnxruntime. Ours must refuse each, or agree."""

import argparse
import multiprocessing
import resource
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random

import numpy as np
import onnx
import onnxruntime
from random_nodes import Array, Draft, NodeMaker

import pulseline

OPS = (Path(__file__).parents[1] / "tests/compatibility/names/onnx_ops.txt").read_text().split()
# Half of all nodes are these, since they move time about.
SHAPING = ["Concat", "Conv", "ConvTranspose", "Gather", "Pad", "Reshape", "Resize", "Slice", "Transpose"]
TIME = -1
SHAPES = [(1, 2, TIME), (1, 4, TIME), (1, TIME, 3), (TIME, 2, 4), (1, 2, TIME, 4), (TIME, 2), (1, TIME)]
LENGTHS = (24, 37, 60)
TRIES = 24


def by_runtime(model: bytes, clips: list[Array]) -> list[Array | None]:
    """The result for each clip, if the model is valid for it and rounding does not sway it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    results: list[Array | None] = [None] * len(clips)
    try:
        session = onnxruntime.InferenceSession(model, options)
        for place, clip in enumerate(clips):
            result, nudged = (session.run(None, {"x": x})[0] for x in (clip, clip * np.float32(1.00001)))
            results[place] = result if is_tame(result) and agree(nudged.reshape(1, -1), result) else None
    except Exception:  # Its errors have no common base.
        pass
    return results


def is_tame(result: Array) -> bool:
    return 0 < result.size < 50_000 and bool((abs(result.astype(float)) < 1e4).all())


def load(model: bytes, axis: int, pulse: int, window: int | None) -> pulseline.Pipeline | None:
    try:
        files = {"m.onnx": model}
        return pulseline.load("m.onnx", files=files, axis=axis, pulse=pulse, window=window, hop=window)
    except pulseline.Error:
        return None


def agree(found: Array, wanted: Array) -> bool:
    """Whether `found` is `wanted` with time first, wherever in it time may be: outer x frames x inner."""
    if found.size != wanted.size:
        return False
    wanted = wanted.astype(float)
    tolerance = 2e-4 * max(1, abs(wanted).max())
    frame = found.size // len(found)
    layouts = (
        wanted.reshape(n, len(found), -1).swapaxes(0, 1) for n in range(1, frame + 1) if frame % n == 0
    )
    return any((abs(layout.ravel() - found.ravel()) <= tolerance).all() for layout in layouts)


def trials(seed: int) -> Iterator[tuple[str, bytes]]:
    """Grows one model. Says who is about to run each draft, and how each comparison went."""
    random = Random(seed)
    shape = random.choice(SHAPES)
    axis = shape.index(TIME)
    noise = np.random.default_rng(seed)
    clips = [noise.uniform(-2, 2, [n if s == TIME else s for s in shape]).astype("f4") for n in LENGTHS]
    declared = tuple("T" if size == TIME else size for size in shape)
    draft = Draft(random.choice([11, 13, 17, 18, 19, 21]), declared, {"x": clips[0]})
    for _ in range(TRIES):
        op = random.choice(SHAPING if random.random() < 0.5 else OPS)
        # Before opset 12, onnxruntime's Dropout gives a mask that keeps nothing.
        if not onnx.defs.has(op, draft.opset) or (op == "Dropout" and draft.opset < 12):
            continue
        grown, result = NodeMaker(draft, onnx.defs.get_schema(op, draft.opset), random).extended()
        model = grown.serialized(result)
        yield "theirs", model
        wanted = by_runtime(model, clips)
        yield "ours", model
        pulse = random.choice([1, 3, 8])
        windowed, streamed = (load(model, axis, pulse, window) for window in (LENGTHS[0], None))
        for pipeline, clip, right in [(windowed, clips[0], wanted[0]), *zip(repeat(streamed), clips, wanted)]:
            found = np.asarray(pipeline.run(np.moveaxis(clip, axis, 0))) if pipeline else None
            if found is None or right is None:
                yield "refused" if found is None else "invalid", model
            elif op == "Reshape" and found.size < right.size:
                return  # Where frames are grouped, a stream drops the leftover by design.
            elif agree(found, right):
                yield "agreed", model
            else:
                yield "differed", model
                return
        if wanted[0] is not None and (streamed or random.random() < 0.2):
            draft = replace(grown, values={**draft.values, result: wanted[0]})
            clips = [clip for clip, right in zip(clips, wanted) if right is not None]


def report_trials(seed: int, connection: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    signal.alarm(60)
    for trial in trials(seed):
        connection.send(trial)


def try_seed(seed: int, tally: Counter[str]) -> tuple[str, bytes] | None:
    """A finding, if there is one. It runs in a process of its own, since either side may crash."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report_trials, args=(seed, writer))
    child.start()
    writer.close()
    last, model = "", b""
    try:
        while True:
            last, model = reader.recv()
            tally[last] += 1
    except EOFError:
        child.join()
    if child.exitcode != 0 and last != "theirs":
        return "crashed", model
    return (last, model) if last == "differed" else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("findings", type=Path, help="the folder for models that crash or differ")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    arguments = parser.parse_args()
    arguments.findings.mkdir(parents=True, exist_ok=True)
    onnxruntime.set_default_logger_severity(4)

    tally: Counter[str] = Counter()
    seed, deadline, failed = arguments.seed, time.monotonic() + arguments.seconds, False
    while time.monotonic() < deadline:
        if finding := try_seed(seed, tally):
            kind, model = finding
            path = arguments.findings / f"{kind}-{seed}.onnx"
            path.write_bytes(model)
            print(path, *(node.op_type for node in onnx.load_from_string(model).graph.node), flush=True)
            failed = True
        seed += 1
    outcomes = ", ".join(f"{tally[kind]} {kind}" for kind in ("agreed", "differed", "refused", "invalid"))
    print(f"{tally['ours']} models, up to seed {seed}. Runs: {outcomes}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
