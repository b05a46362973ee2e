"""Filters, resampling and spectra, pulse by pulse, against SciPy and soxr on whole arrays."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import soxr
from harness.arena import Arena, Row
from harness.engine import FileRuns
from harness.findings import Comparison, Finding, Table
from harness.race import checked_distance
from harness.rounds import Timer
from harness.workload import Signal, Workload
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from peers import median_us
from scipy import fft, signal

Array = NDArray[Any]
PEER_BLOCKS = (1200, 4800, 48_000, 192_000, 768_000)
"""The peer takes whichever of these lengths suits it best."""
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Op:
    title: str
    peer: str
    node: dict[str, Any]
    prepare: Callable[[Array], Callable[[], Array]]
    """Puts [frames, channels] into the form that the peer likes best, and gives the call to time."""
    as_ours: Callable[[Array], Array] = np.asarray
    rate: int = 48_000
    channels: int = 1
    pulses: tuple[int, ...] = (480, 4800)
    is_uneven: bool = False
    """Whether some pulses do more work than others, so that the median would flatter us."""


def iir(channels: int) -> Op:
    sos = signal.butter(20, 0.2, output="sos")
    return Op(
        f"`iir` of 10 sections, {channels} channel{'s' * (channels > 1)}",
        "`scipy.signal.sosfilt`",
        {"op": "iir", "sos": sos.tolist()},
        lambda x: partial(signal.sosfilt, sos, np.ascontiguousarray(x.T, np.float64)),
        np.transpose,
        channels=channels,
    )


def long_fir() -> Op:
    taps = np.random.default_rng(1).normal(0, 0.01, 48_000).astype(np.float32)
    return Op(
        "`fir` of 48,000 taps",
        "`scipy.signal.oaconvolve`",
        {"op": "fir", "taps": taps.tolist()},
        lambda x: lambda: signal.oaconvolve(x[:, 0], taps)[: len(x)],
        pulses=(64, 4800),
        is_uneven=True,
    )


def resample(old: int, new: int) -> Op:
    return Op(
        f"`resample`, {old / 1000:g} to {new / 1000:g} kHz",
        "soxr",
        {"op": "resample", "rate": new},
        lambda x: partial(soxr.resample, x, old, new),
        rate=old,
        pulses=(48, 480, 4800),
    )


def stft(size: int, hop: int) -> Op:
    window = signal.get_window("hann", size).astype(np.float32)
    return Op(
        f"`stft` of {size}, hop {hop}",
        "`scipy.fft.rfft`",
        {"op": "stft", "size": size, "hop": hop},
        lambda x: partial(
            fft.rfft, sliding_window_view(np.pad(x[:, 0], size // 2, "reflect"), size)[:-1:hop] * window
        ),
        lambda spectra: np.stack([spectra.real, spectra.imag], -1),
    )


def low_noise(frames: int, channels: int) -> Signal:
    """It lies in both resamplers' passbands, and fades at its ends."""
    noise = np.random.default_rng(0).normal(size=(frames, channels)) * np.hanning(frames)[:, None]
    return np.asarray(signal.sosfilt(signal.butter(16, 0.1, output="sos"), noise, axis=0), np.float32)


def race(op: Op, arena: Arena) -> Iterator[Finding]:
    """Times are for one frame of input."""
    seconds = arena.effort.seconds / 2  # Pulses here are short, so half a turn holds thousands.
    pipeline = arena.engine.scratch / "op.json"
    port = {"channels": op.channels, "rate": op.rate}
    pipeline.write_text(json.dumps({"inputs": {"x": port}, "nodes": [op.node]}))
    work = Workload(op.title, pipeline, op.pulses[0], [low_noise(4800, op.channels)])
    theirs = op.as_ours(op.prepare(work.signals[0])())
    distance = checked_distance(FileRuns(arena.engine, work).outputs(), [theirs], op.peer, TOLERANCE)

    def our_us(pulse: int) -> float:
        times = arena.engine.bench(replace(work, pulse=pulse), seconds)
        return (times.mean_us if op.is_uneven else times.median_us) / pulse

    def peer_us(call: Callable[[], Array], frames: int) -> float:
        return median_us(lambda _: call(), [None], seconds / 2) / frames

    blocks = [frames for frames in PEER_BLOCKS if frames * op.channels < 1e6]
    contenders: dict[tuple[str, int], Timer] = {
        **{("ours", pulse): partial(our_us, pulse) for pulse in op.pulses},
        **{("peer", n): partial(peer_us, op.prepare(low_noise(n, op.channels)), n) for n in blocks},
    }
    times = arena.effort.interleave(contenders)
    best = min(times["peer", frames] for frames in blocks)
    for pulse in op.pulses:
        yield Comparison(Table.SIGNAL_OPS, op.title, pulse, times["ours", pulse], op.peer, best, distance)


ROWS: dict[str, Row] = {
    "iir-1": partial(race, iir(1)),
    "iir-64": partial(race, iir(64)),
    "fir": partial(race, long_fir()),
    "resample-up": partial(race, resample(44_100, 48_000)),
    "resample-down": partial(race, resample(48_000, 16_000)),
    "stft-400": partial(race, stft(400, 160)),
    "stft-960": partial(race, stft(960, 480)),
}
