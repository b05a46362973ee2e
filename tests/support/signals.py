"""Pipelines and signal files for the command's tests, with plain NumPy for what they should give."""

import json
import os
import select
import subprocess
import time
from pathlib import Path

import numpy as np
from scipy.io import wavfile

TAPS = [0.25, -0.5, 1.0, 0.5, 0.125]


def save_pipeline(nodes, name="pipeline.json", rate=8000, channels=1, **top):
    port = {"channels": channels} | ({"rate": rate} if rate else {})
    Path(name).write_text(json.dumps({"version": 1, "inputs": {"x": port}, "nodes": nodes} | top))
    return name


def identity(**options):
    return save_pipeline([{"name": "y", "op": "mul", "value": 1}], **options)


def smoother(**options):
    """A centred filter, so that each end of the result needs padding. It gives `smoothed(x)`."""
    node = {"name": "y", "op": "conv", "weights": [[TAPS]], "bias": [0.01], "padding": [2, 2]}
    return save_pipeline([node], **options)


def smoothed(x):
    return np.stack([np.correlate(np.pad(channel, 2), TAPS, "valid") + 0.01 for channel in x.T], axis=1)


def noise(frames, *shape, seed=0):
    return np.random.default_rng(seed).uniform(-0.4, 0.4, (frames, *(shape or [1]))).astype(np.float32)


def save(name, x, rate=8000):
    """Saves a .npy or a .wav, and returns the signal."""
    Path(name).parent.mkdir(exist_ok=True)
    if name.endswith(".wav"):
        wavfile.write(name, rate, x)
    else:
        np.save(name, x)
    return x


def load_wav(name):
    rate, samples = wavfile.read(name)
    return rate, samples[:, None] if samples.ndim == 1 else samples


def tool(*words, stdin=None):
    """What ffmpeg or sox prints."""
    return subprocess.run([str(word) for word in words], input=stdin, capture_output=True, check=True).stdout


def decoded(name, channels=1):
    """An audio file as ffmpeg reads it."""
    return np.frombuffer(tool("ffmpeg", "-i", name, "-f", "f32le", "-"), "<f4").reshape(-1, channels)


def files():
    return sorted(path.name for path in Path().iterdir())


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def receive(process, size):
    """The next `size` bytes of a running command's output."""
    data = b""
    while len(data) < size:
        assert select.select([process.stdout], [], [], 20)[0], f"only {len(data)} of {size} bytes came"
        more = os.read(process.stdout.fileno(), size - len(data))
        assert more, process.stderr.read()
        data += more
    return data


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
