"""What `pulseline run` gives, to hold live results against."""

import json
from pathlib import Path

import numpy as np
from support.pipelines import write


def offline(pulseline, description, x, *flags, output=""):
    """What `pulseline run` makes of the signal. From a pipe, it keeps a live stream's pulse."""
    np.save("offline-in.npy", x)
    file = description if isinstance(description, str | Path) else write("offline.json", description)
    result = f"{output}{'=' * bool(output)}offline-out.npy"
    pulseline("run", file, "-", "-o", result, *flags, stdin=Path("offline-in.npy").read_bytes())
    return np.load("offline-out.npy")


def offline_events(pulseline, description, x, output):
    np.save("offline-in.npy", x)
    pulseline("run", write("offline.json", description), "offline-in.npy", "-o", f"{output}=offline.jsonl")
    return [json.loads(line) for line in Path("offline.jsonl").read_text().splitlines()]


def same_bits(a, b):
    return np.asarray(a, np.float32).tobytes() == np.asarray(b, np.float32).tobytes()
