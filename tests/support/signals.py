"""Signals, and files of them."""

import io
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from support.command import tool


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


def npy_bytes(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def load_wav(name):
    rate, samples = wavfile.read(name)
    return rate, samples[:, None] if samples.ndim == 1 else samples


def decoded(name, channels=1):
    """An audio file as ffmpeg reads it."""
    return np.frombuffer(tool("ffmpeg", "-i", name, "-f", "f32le", "-"), "<f4").reshape(-1, channels)


def files():
    return sorted(path.name for path in Path().iterdir())
