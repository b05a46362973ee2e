"""One real run past 2^32 frames. It takes about a minute, so only scripts/test-long-run collects it."""

import os
import pty
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from support.pipelines import save_pipeline

RATE = 48_000
LENGTH = 2**32 + 2**20
STRIDE = 16
# The frames at which the signal leaves its floor of -1, for two strides.
BURSTS = [1024, 2**31 - STRIDE, 2**32 - STRIDE, LENGTH - 1024]
CHANGE = 2**32 + 4096


def write_sparse_wav(path):
    """Of 8 bits and with no stated length, as a recorder leaves it. Its holes take no room."""
    fields = (b"RIFF", 0xFFFFFFFF, b"WAVEfmt ", 16, 1, 1, RATE, RATE, 1, 8, b"data", 0xFFFFFFFF)
    with open(path, "wb") as file:
        header = file.write(struct.pack("<4sI8sIHHIIHH4sI", *fields))
        file.truncate(header + LENGTH)
        for frame in BURSTS:
            file.seek(header + frame)
            file.write(bytes([192]) * 2 * STRIDE)


def expected_levels(first, count):
    """Each is the last input frame of its stride, less half of the one a stride before."""
    t = np.arange(first - 1, first + count) * STRIDE
    x = np.where(t < 0, 0, -1).astype(np.float32)
    for frame in BURSTS:
        x[slice(*np.searchsorted(t, [frame, frame + 2 * STRIDE]))] = 0.5
    return (x[1:] - x[:-1] / 2) * np.where(t[1:] < CHANGE, 1, 2)


def all_that_is_shown(screen):
    shown = b""
    with suppress(OSError):  # The terminal's other end has closed.
        while more := os.read(screen, 65536):
            shown += more
    return shown.decode()


def test_a_run_past_2_to_the_32_frames(pulseline):
    write_sparse_wav("long.wav")
    nodes = [
        {"op": "conv", "weights": [[[-0.5, 1]]], "stride": STRIDE, "dilation": STRIDE, "padding": [1, 0]},
        {"name": "level", "op": "mul", "value": "$gain"},
        {"name": "bursts", "op": "segments", "on": 0},
    ]
    pipeline = save_pipeline(
        nodes, rate=RATE, pulse=4096, parameters={"gain": 1}, outputs=["level", "bursts"]
    )
    flags = ["-o", "level=-", "--output-format", "f32le", "-o", "bursts=b.csv", "--set", f"gain=2@{CHANGE}"]
    screen, terminal = pty.openpty()
    with (
        pulseline.start("run", pipeline, "long.wav", *flags, stderr=terminal) as run,
        ThreadPoolExecutor() as pool,
    ):
        os.close(terminal)
        shown = pool.submit(all_that_is_shown, screen)
        frames = 0
        with run.stdout:
            while (levels := np.frombuffer(run.stdout.read(1 << 20), "<f4")).size:
                assert np.array_equal(levels, expected_levels(frames, len(levels))), frames
                frames += len(levels)
    assert run.returncode == 0, shown.result()[-500:]
    assert frames == LENGTH // STRIDE

    events = np.loadtxt("b.csv", delimiter=",", skiprows=1)
    assert events[:, 0].tolist() == BURSTS
    np.testing.assert_allclose(events[:, 1], np.divide(BURSTS, RATE), rtol=0, atol=1e-6)

    percents, seconds = np.float64(re.findall(r"(\d+)%  ([\d.]+) s of signal", shown.result())).T
    assert seconds[-1] > 2**31 / RATE and (np.diff(seconds) > 0).all()
    np.testing.assert_allclose(percents, 100 * seconds * RATE / LENGTH, atol=0.6)
