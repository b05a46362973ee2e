"""pulseline, timed from outside through its command line."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.faults import Failure
from harness.workload import Signal, Workload


def call(binary: Path, *arguments: object) -> str:
    done = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{binary.name} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout.strip()


def at_once(*turns: Callable[[], float]) -> list[float]:
    """Takes the turns side by side. Each must wait on a process of its own."""
    with ThreadPoolExecutor(len(turns)) as pool:
        return list(pool.map(lambda turn: turn(), turns))


@dataclass(frozen=True)
class PulseTimes:
    """Microseconds for one pulse of all the streams."""

    median_us: float
    mean_us: float
    p999_us: float


@dataclass(frozen=True)
class Engine:
    binary: Path
    scratch: Path
    """A folder for the signals and results of `run`."""

    def inspect(self, arguments: Sequence[str]) -> Any:
        return json.loads(call(self.binary, "inspect", *arguments, "--json"))

    def load_seconds(self, arguments: Sequence[str]) -> float:
        """From the start of a process that loads and plans a pipeline, to its end."""
        return self.wall_seconds("inspect", *arguments, "--json")

    def bench(self, work: Workload, seconds: float, streams: int = 1, threads: int = 1) -> PulseTimes:
        flags = ["--seconds", seconds, "--streams", streams, "--threads", threads, "--json"]
        figures = json.loads(call(self.binary, "bench", *work.arguments, *flags))
        return PulseTimes(figures["median_us"], figures["mean_us"], figures["p999_us"])

    def run_us(self, work: Workload, signal: Path, result: Path, threads: int = 1) -> float:
        """The whole of `pulseline run` on a file, at the pulse that it picks for itself."""
        result.unlink(missing_ok=True)  # Or the run would pay for freeing the last one's result.
        flags = [*work.flags, "--threads", threads]
        return 1e6 * self.wall_seconds("run", work.pipeline, signal, "-o", result, *flags)

    def wall_seconds(self, *arguments: object) -> float:
        start = time.perf_counter()
        call(self.binary, *arguments)
        return time.perf_counter() - start


class FileRuns:
    """`pulseline run` on a workload, from `.npy` files to `.npy` files."""

    def __init__(self, engine: Engine, work: Workload) -> None:
        self._engine = engine
        self._work = work
        report = engine.inspect(work.arguments)
        outputs = report["outputs"]
        self._results = {port["name"]: engine.scratch / f"out{i}.npy" for i, port in enumerate(outputs)}
        # Attention costs less until its cache is full.
        layers = [node for node in report["nodes"] if "attention" in node]
        filling = max(
            (n["attention"]["cache_frames"] * n["ratio"][1] // n["ratio"][0] for n in layers), default=0
        )
        self._start_up_pulses = (max(port["lookahead"] or 0 for port in outputs) + filling) // work.pulse + 1

    def outputs(self) -> list[Signal]:
        self._run(self._work.signals)
        return [np.load(path) for path in self._results.values()]

    def pulse_us(self, pulses: int) -> float:
        """The mean over so many pulses. Taking off a short run leaves out loading, start-up and the flush."""
        short = self._run(self._work.looped(self._start_up_pulses))
        long = self._run(self._work.looped(self._start_up_pulses + pulses))
        return 1e6 * (long - short) / pulses

    def _run(self, signals: list[Signal]) -> float:
        inputs = [self._engine.scratch / f"in{i}.npy" for i in range(len(signals))]
        for path, signal in zip(inputs, signals):
            np.save(path, signal)
        for path in self._results.values():
            path.unlink(missing_ok=True)  # Or the run would pay for freeing the last one's result.
        outputs = [word for name, path in self._results.items() for word in ("-o", f"{name}={path}")]
        return self._engine.wall_seconds("run", *self._work.arguments, *inputs, *outputs)
