"""Work that needs no streaming, which is what onnxruntime is made for."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness.arena import Arena, Row
from harness.engine import FileRuns
from harness.findings import Comparison, Finding, Table
from harness.race import checked_distance

from rows.rivals import runtime_on_clip

TEN_SECONDS = {
    "gtcrn": 625,
    "firered-causal": 1000,
    "hifigan": 861,
    "compressor": 480_000,
    "convnext": 938,
    "transformer": 250,
    "codec-encoder": 240_000,
}
"""In frames, at the rate that each architecture was published for."""

LONG_PULSES = {"gtcrn": 256, "firered-causal": 1024, "hifigan": 128, "convnext": 512, "transformer": 256}


def long_pulse(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    """onnxruntime takes one pulse as a clip, so it has no past to carry or attend to."""
    work = arena.workload(name, pulse, frames=pulse)
    peer = runtime_on_clip(arena, name, work)
    ours = FileRuns(arena.engine, work).outputs()
    distance = checked_distance(ours, peer.outputs(), "onnxruntime", peer.tolerance)
    our_us, their_us = arena.effort.duel(arena.timer(work), partial(peer.pulse_us, arena.effort.seconds))
    yield Comparison(Table.LONG_PULSES, work.title, pulse, our_us, "onnxruntime", their_us, distance)


def whole_clip(name: str, frames: int, arena: Arena) -> Iterator[Finding]:
    """Our time is that of the whole command. onnxruntime's is one call, with its model loaded."""
    work = arena.workload(name, frames, frames=frames)
    peer = runtime_on_clip(arena, name, work)
    signal, result = (arena.engine.scratch / file for file in ("clip.npy", "result.npy"))
    np.save(signal, work.signals[0])
    ours, theirs = arena.effort.duel(
        partial(arena.engine.run_us, work, signal, result), partial(peer.pulse_us, arena.effort.seconds)
    )
    distance = checked_distance([np.load(result)], peer.outputs(), "onnxruntime", peer.tolerance)
    yield Comparison(Table.WHOLE_CLIPS, work.title, None, ours, "onnxruntime", theirs, distance)


ROWS: dict[str, Row] = {
    **{f"long-pulse-{name}": partial(long_pulse, name, pulse) for name, pulse in LONG_PULSES.items()},
    **{f"clip-{name}": partial(whole_clip, name, frames) for name, frames in TEN_SECONDS.items()},
}
