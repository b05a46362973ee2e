"""Filters, resampling and spectra against SciPy and soxr, on one thread. scripts/bench-signal-ops runs it."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from engine import call
from machine import ONE_CORE, describe_hardware, running_on
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from rounds import QUICK, THOROUGH, Effort, interleave, median_ratio
from scipy import fft, signal

Array = NDArray[Any]
PULSES = (480, 4800)
PEER_BLOCKS = (1200, 4800, 48_000, 192_000)
"""The peer takes whichever of these lengths suits it best."""
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    target: float
    node: dict[str, Any]
    prepare: Callable[[Array], Callable[[], Array]]
    """Puts [frames, channels] into the form that the peer likes best, and gives the call to time."""
    as_ours: Callable[[Array], Array] = np.asarray
    rate: int = 48_000
    channels: int = 1


def iir_row(channels: int, target: float) -> Row:
    sos = signal.butter(20, 0.2, output="sos")
    return Row(
        f"`iir` of 10 sections, {channels} channel{'s' * (channels > 1)}",
        "`scipy.signal.sosfilt`",
        target,
        {"op": "iir", "sos": sos.tolist()},
        lambda x: partial(signal.sosfilt, sos, np.ascontiguousarray(x.T, np.float64)),
        np.transpose,
        channels=channels,
    )


def resample_row(old: int, new: int) -> Row:
    work, node = f"`resample`, {old / 1000:g} to {new / 1000:g} kHz", {"op": "resample", "rate": new}
    return Row(work, "soxr", 1.5, node, lambda x: partial(soxr.resample, x, old, new), rate=old)


def stft_row(size: int, hop: int) -> Row:
    window = signal.get_window("hann", size).astype(np.float32)
    return Row(
        f"`stft` of {size}, hop {hop}",
        "`scipy.fft.rfft`",
        1.2,
        {"op": "stft", "size": size, "hop": hop},
        lambda x: partial(
            fft.rfft, sliding_window_view(np.pad(x[:, 0], size // 2, "reflect"), size)[:-1:hop] * window
        ),
        lambda spectra: np.stack([spectra.real, spectra.imag], -1),
    )


ROWS = [
    iir_row(1, 3),
    iir_row(64, 6),
    resample_row(44_100, 48_000),
    resample_row(48_000, 16_000),
    stft_row(400, 160),
    stft_row(960, 480),
]


def low_noise(frames: int, channels: int) -> Array:
    """It lies in both resamplers' passbands, and fades at its ends."""
    noise = np.random.default_rng(0).normal(size=(frames, channels)) * np.hanning(frames)[:, None]
    return np.asarray(signal.sosfilt(signal.butter(16, 0.1, output="sos"), noise, axis=0), np.float32)


def check_agreement(row: Row, binary: Path, pipeline: Path) -> None:
    x = low_noise(4800, row.channels)
    source, result = pipeline.with_name("x.npy"), pipeline.with_name("y.npy")
    np.save(source, x)
    call(binary, "run", pipeline, source, "-o", result)
    theirs = row.as_ours(row.prepare(x)())
    distance = np.abs(np.load(result)[: len(theirs)] - theirs).max() / np.abs(theirs).max()
    if not distance <= TOLERANCE:
        raise SystemExit(f"{row.work} differs from {row.peer} by {distance:.1e} of the peak")


def peer_ns(work: Callable[[], Array], frames: int, seconds: float) -> float:
    """The median call, for one frame of input."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e9 * statistics.median(times) / frames


def our_ns(binary: Path, pipeline: Path, pulse: int, seconds: float) -> float:
    figures = json.loads(call(binary, "bench", pipeline, "--pulse", pulse, "--seconds", seconds, "--json"))
    return 1e3 * float(figures["median_us"]) / pulse


def race(row: Row, binary: Path, pipeline: Path, effort: Effort) -> str:
    port = {"channels": row.channels, "rate": row.rate}
    pipeline.write_text(json.dumps({"inputs": {"x": port}, "nodes": [row.node]}))
    check_agreement(row, binary, pipeline)
    blocks = [frames for frames in PEER_BLOCKS if frames * row.channels < 1e6]
    works = {frames: row.prepare(low_noise(frames, row.channels)) for frames in blocks}
    best = min(blocks, key=lambda frames: peer_ns(works[frames], frames, effort.seconds / 2))
    contenders = {pulse: partial(our_ns, binary, pipeline, pulse, effort.seconds) for pulse in PULSES}
    times = interleave({0: partial(peer_ns, works[best], best, effort.seconds), **contenders}, effort.rounds)
    ratios = " | ".join(f"{median_ratio(times[0], times[pulse]):.1f}x" for pulse in PULSES)
    return f"| {row.work} | {row.peer} | {statistics.median(times[0]):.3g} | {ratios} | {row.target:g}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--quick", action="store_true", help="print rough figures")
    parser.add_argument("--op", help="only the rows of this op")
    arguments = parser.parse_args()
    effort = QUICK if arguments.quick else Effort(THOROUGH.rounds, QUICK.seconds)
    print(f"| Work | Peer | Peer's ns a frame | Pulse {PULSES[0]} | Pulse {PULSES[1]:,} | Target |")
    print("|---|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, running_on(ONE_CORE):
        for row in ROWS:
            if arguments.op in (None, row.node["op"]):
                print(race(row, arguments.binary, Path(folder, "pipeline.json"), effort), flush=True)
    print(f"\n{describe_hardware()}")


if __name__ == "__main__":
    main()
