"""pulseline against itself: with more streams, more threads, and inputs that slow careless arithmetic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

import numpy as np
from corpus import Corpus
from engine import Engine, FileRuns
from machine import ALL_CORES, running_on
from rounds import Effort, interleave, median_ratio
from workload import Workload


@dataclass(frozen=True)
class Change:
    """Microseconds for one pulse of one stream, before and after something changes."""

    work: Workload
    description: str
    before_us: float
    after_us: float
    speed_up: float
    target: float | None


def compare(
    work: Workload, description: str, before: list[float], after: list[float], target: float | None = None
) -> Change:
    return Change(work, description, median(before), median(after), median_ratio(before, after), target)


def stream_us(engine: Engine, work: Workload, effort: Effort, streams: int, threads: int = 1) -> float:
    return engine.bench(work, effort.seconds, streams, threads).median_us / streams


def more_streams(engine: Engine, corpus: Corpus, effort: Effort) -> Iterator[Change]:
    work = corpus.workload("firered-causal.json", 1)
    times = interleave(
        {streams: partial(stream_us, engine, work, effort, streams) for streams in (1, 64, 100, 1000)},
        effort.rounds,
    )
    yield compare(work, "from 1 stream to 64", times[1], times[64], target=1.6)
    yield compare(work, "from 100 streams to 1,000", times[100], times[1000])


def more_threads(engine: Engine, corpus: Corpus, effort: Effort) -> Iterator[Change]:
    work = corpus.workload("firered-causal.json", 1)
    with running_on(ALL_CORES):
        times = interleave(
            {threads: partial(stream_us, engine, work, effort, 64, threads) for threads in (1, 2)},
            effort.rounds,
        )
    yield compare(work, "from 1 thread to 2, on 64 streams", times[1], times[2], target=1.7)


def quiet_inputs(engine: Engine, corpus: Corpus, effort: Effort) -> Iterator[Change]:
    peaks = {"noise": 0.5, "silence": 0.0, "denormals": float(np.finfo(np.float32).smallest_normal) / 2}
    for work in (
        corpus.workload("a1-standard.nam", 64, "guitar.wav"),
        corpus.workload("gtcrn.onnx", 1, "noisy-spectrum.npy"),
    ):
        noise = np.random.default_rng(0).uniform(-1, 1, work.signals[0].shape)
        pulses = effort.file_pulses(engine.bench(work, effort.seconds / 5).median_us)
        contenders: dict[str, Callable[[], float]] = {}
        for name, peak in peaks.items():
            runs = FileRuns(engine, replace(work, signals=[(peak * noise).astype(np.float32)]))
            contenders[name] = partial(runs.pulse_us, pulses)
        times = interleave(contenders, effort.rounds)
        for name in ("silence", "denormals"):
            yield compare(work, f"from noise to {name}", times["noise"], times[name])


STUDIES = {"streams": more_streams, "threads": more_threads, "silence": quiet_inputs}
