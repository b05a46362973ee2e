"""What a push of one frame costs in Python, over the same push in C++. scripts/bench-push runs it."""

import subprocess
import sys
import timeit
from typing import Any

import numpy as np

import pulseline

PUSHES = 1000


def main(program: str, path: str) -> None:
    pipeline = pulseline.load(path, pulse=1)
    (port,) = pipeline.inputs.values()
    frame = np.full((1, *port.shape), 0.25)
    chunks: dict[str, Any] = {
        "float32 array": frame.astype(np.float32),
        "float64 array": frame,
        "list": frame.tolist(),
    }
    native = float(subprocess.check_output([program, path, str(PUSHES)]))
    print(f"{'C++':22} {native:6.0f} ns")
    for name, chunk in chunks.items():
        timer = timeit.Timer("stream.push(chunk)", globals={"stream": pipeline.stream(), "chunk": chunk})
        nanoseconds = min(timer.repeat(200, PUSHES)) / PUSHES * 1e9
        print(f"{'Python, ' + name:22} {nanoseconds:6.0f} ns, {nanoseconds - native:.0f} ns more")


if __name__ == "__main__":
    main(*sys.argv[1:])
