"""pulseline against itself: narrower, in batches, on inputs that slow careless arithmetic, and at 0.1.0."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from harness.arena import Arena, Row
from harness.engine import FileRuns
from harness.findings import Comparison, Finding, Table
from harness.rounds import Timer

from rows.rivals import distance_from_clip

compared = partial(Comparison, Table.ITSELF)


def first_release(arena: Arena) -> Arena:
    return replace(arena, engine=replace(arena.engine, binary=arena.program("--first-release")))


def convnext_float16(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("convnext", 1, "--quantize", "float16")
    distance = distance_from_clip(arena, "convnext", work, tolerance=2e-3)
    narrow, wide = arena.effort.duel(arena.timer(work), arena.timer(replace(work, flags=())))
    yield compared(f"{work.title}, `quantize: float16`", work.pulse, narrow, "float32", wide, distance)


def a2_lite(arena: Arena) -> Iterator[Finding]:
    lite, full = arena.workload("a2-lite", 64), arena.workload("a2", 64)
    lite_us, full_us = arena.effort.duel(arena.timer(lite), arena.timer(full))
    yield compared(lite.title, lite.pulse, lite_us, full.title, full_us)


def gtcrn_since_release(arena: Arena) -> Iterator[Finding]:
    old = first_release(arena)
    work = arena.workload("gtcrn", 1)
    now, then = arena.effort.duel(arena.timer(work), old.timer(work))
    yield compared(work.title, work.pulse, now, "0.1.0", then)


def grus_since_release(arena: Arena) -> Iterator[Finding]:
    old = first_release(arena)
    work = arena.workload("two-grus", 1)
    distance = distance_from_clip(arena, "two-grus", work)
    now, then = arena.effort.duel(arena.timer(work, streams=16), old.timer(work))
    yield compared(f"{work.title}, one of 16 streams", work.pulse, now, "0.1.0, one stream", then, distance)


def more_streams(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("firered-causal", 1)
    times = arena.effort.interleave({streams: arena.timer(work, streams) for streams in (1, 64, 100, 1000)})
    yield compared(f"{work.title}, one of 64 streams", work.pulse, times[64], "one stream", times[1])
    yield compared(f"{work.title}, one of 1,000 streams", work.pulse, times[1000], "one of 100", times[100])


def quiet_inputs(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload(name, pulse)
    pulses = arena.effort.file_pulses(arena.timer(work)())
    peaks = {"noise": 0.5, "silence": 0.0, "denormals": float(np.finfo(np.float32).smallest_normal) / 2}
    contenders: dict[str, Timer] = {}
    for kind, peak in peaks.items():
        runs = FileRuns(arena.engine, replace(work, signals=[peak * work.signals[0]]))
        contenders[kind] = partial(runs.pulse_us, pulses)
    times = arena.effort.interleave(contenders)
    for kind in ("silence", "denormals"):
        yield compared(f"{work.title} on {kind}", pulse, times[kind], "noise", times["noise"])


ROWS: dict[str, Row] = {
    "convnext-float16@1": convnext_float16,
    "a2-lite@64": a2_lite,
    "first-release-gtcrn": gtcrn_since_release,
    "first-release-grus": grus_since_release,
    "streams": more_streams,
    "silence-a1-standard": partial(quiet_inputs, "a1-standard", 64),
    "silence-gtcrn": partial(quiet_inputs, "gtcrn", 1),
}
