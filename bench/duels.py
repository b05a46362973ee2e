"""Codecs, vocoders and narrow layers: each row times pulseline against one rival, which may be itself."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from built_models import MODELS, build
from corpus import Corpus
from engine import Engine, Failure, FileRuns
from machine import ALL_CORES, running_on
from onnxruntime.quantization import QuantType, quantize_dynamic
from peers.onnx_runtime import OnnxRuntime
from race import distance
from rounds import Effort, interleave, median_ratio
from workload import TIME, Workload, cut_into_calls

Timer = Callable[[], float]


@dataclass(frozen=True)
class Duel:
    work: str
    pulse: int | None
    rival: str
    target: float
    our_us: float
    their_us: float
    ratio: float
    distance: float | None
    """Of our output from onnxruntime's in float32, as a share of the peak."""


@dataclass(frozen=True)
class Arena:
    engine: Engine
    corpus: Corpus
    effort: Effort
    first_release: Engine | None

    def built(self, model: str, pulse: int, frames: int, *flags: str) -> Workload:
        noise = np.random.default_rng(0).uniform(-1, 1, (frames, MODELS[model][0])).astype(np.float32)
        return Workload(build(model, self.engine.scratch), pulse, [noise], flags)

    def timer(self, work: Workload, streams: int = 1, engine: Engine | None = None) -> Timer:
        """Microseconds for a pulse of one stream."""
        return lambda: (engine or self.engine).bench(work, self.effort.seconds, streams).median_us / streams

    def runtime(self, work: Workload, frames: int, model: Path | None = None) -> OnnxRuntime:
        """onnxruntime on calls of so many frames. It carries no state between them, which flatters it."""
        signal = work.signals[0]
        calls = cut_into_calls(signal, (1, signal.shape[1], TIME), window=frames, hop=frames)
        return OnnxRuntime(model or work.pipeline, calls, pulses_per_call=frames / work.pulse)

    def checked_distance(self, work: Workload, tolerance: float) -> float:
        (ours,) = FileRuns(self.engine, work).outputs()
        (theirs,) = self.runtime(work, len(work.signals[0])).outputs()
        found = distance(np.ascontiguousarray(ours.T), theirs, start=0)
        if found > tolerance:
            raise Failure(f"our output is {found:.1e} of the peak from onnxruntime's")
        return found

    def duel(
        self,
        labels: tuple[str, int | None, str],
        target: float,
        ours: Timer,
        theirs: Timer,
        error: float | None = None,
    ) -> Duel:
        times = interleave({"ours": ours, "theirs": theirs}, self.effort.rounds)
        ratio = median_ratio(times["theirs"], times["ours"])
        return Duel(*labels, target, median(times["ours"]), median(times["theirs"]), ratio, error)


def convnext_int8(pulse: int, target: float, arena: Arena) -> Duel:
    work = arena.built("convnext", pulse, 64, "--quantize", "int8")
    narrowed = work.pipeline.with_name("convnext-dynamic.onnx")
    logging.getLogger().setLevel(logging.ERROR)  # It advises a pass that changes nothing in this model.
    # Its integer convs are slower than its float ones, so only its matrix products are narrowed.
    quantize_dynamic(work.pipeline, narrowed, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8)
    theirs = partial(arena.runtime(work, pulse, narrowed).pulse_us, arena.effort.seconds)
    labels = ("ConvNeXt, `quantize: int8`", pulse, "onnxruntime's dynamic int8")
    return arena.duel(labels, target, arena.timer(work), theirs, arena.checked_distance(work, 0.05))


def convnext_float16(arena: Arena) -> Duel:
    work = arena.built("convnext", 1, 64, "--quantize", "float16")
    wide = arena.timer(replace(work, flags=()))
    labels = ("ConvNeXt, `quantize: float16`", 1, "our float32")
    return arena.duel(labels, 1.6, arena.timer(work), wide, arena.checked_distance(work, 2e-3))


def convnext(arena: Arena) -> Duel:
    work = arena.built("convnext", 32, 64)
    theirs = partial(arena.runtime(work, 32).pulse_us, arena.effort.seconds)
    error = arena.checked_distance(work, 1e-4)
    return arena.duel(("ConvNeXt", 32, "onnxruntime"), 1.15, arena.timer(work), theirs, error)


def snake_block(arena: Arena) -> Duel:
    work = arena.built("snake-block", 64, 24_000)
    theirs = partial(arena.runtime(work, 24_000).pulse_us, arena.effort.seconds)
    labels = ("Snake block", 64, "onnxruntime on the whole clip")
    return arena.duel(labels, 2, arena.timer(work), theirs, arena.checked_distance(work, 1e-4))


def codec_encoder(arena: Arena) -> Duel:
    frames = 240_000
    work = arena.built("codec-encoder", frames, frames)
    error = arena.checked_distance(replace(work, pulse=20_480), 1e-4)
    signal, result = (arena.engine.scratch / name for name in ("clip.npy", "codes.npy"))
    np.save(signal, work.signals[0])
    theirs = partial(arena.runtime(work, frames).pulse_us, 0)
    labels = ("Codec encoder: `run` on 10 s, with loading", None, "onnxruntime on the whole clip")
    return arena.duel(
        labels,
        1.1,
        lambda: 1e6 * arena.engine.wall_seconds("run", work.pipeline, signal, "-o", result),
        theirs,
        error,
    )


def long_file(arena: Arena) -> Duel:
    if len(ALL_CORES) < 2:
        raise Failure("it needs two cores")
    work = arena.built("codec-convs", 64, 120 * 24_000)
    signal = arena.engine.scratch / "long.npy"
    np.save(signal, work.signals[0])
    results = {threads: signal.with_name(f"long-{threads}.npy") for threads in (1, 2)}

    def run_us(threads: int) -> float:
        with running_on(ALL_CORES):
            words = ("run", work.pipeline, signal, "-o", results[threads], "--threads", threads)
            return 1e6 * arena.engine.wall_seconds(*words)

    labels = ("The encoder's convs: `run` on 2 minutes, two threads", None, "one thread")
    duel = arena.duel(labels, 1.7, partial(run_us, 2), partial(run_us, 1))
    if results[1].read_bytes() != results[2].read_bytes():
        raise Failure("two threads give other bits than one")
    return duel


def two_grus(arena: Arena) -> Duel | None:
    if not arena.first_release:
        return None
    work = arena.built("two-grus", 1, 64)
    alone = arena.timer(work, engine=arena.first_release)
    labels = ("Two GRUs, one of 16 streams", 1, "0.1.0's one stream")
    return arena.duel(labels, 2, arena.timer(work, streams=16), alone, arena.checked_distance(work, 1e-4))


def a2_lite(arena: Arena) -> Duel:
    lite, full = (arena.timer(arena.corpus.workload(name, 64)) for name in ("nam-a2-lite.json", "a2.nam"))
    return arena.duel(("A2 lite", 64, "our A2"), 3, lite, full)


def gtcrn(arena: Arena) -> Duel | None:
    if not arena.first_release:
        return None
    work = arena.corpus.workload("gtcrn.onnx", 1)
    return arena.duel(
        ("GTCRN", 1, "0.1.0"), 1.5, arena.timer(work), arena.timer(work, engine=arena.first_release)
    )


DUELS: dict[str, Callable[[Arena], Duel | None]] = {
    "duel-convnext-int8@1": partial(convnext_int8, 1, 1.5),
    "duel-convnext-int8@32": partial(convnext_int8, 32, 1),
    "duel-convnext-float16": convnext_float16,
    "duel-convnext@32": convnext,
    "duel-snake": snake_block,
    "duel-codec": codec_encoder,
    "duel-long-file": long_file,
    "duel-grus": two_grus,
    "duel-a2-lite": a2_lite,
    "duel-gtcrn": gtcrn,
}
"""A row that needs the first release gives nothing without it."""
