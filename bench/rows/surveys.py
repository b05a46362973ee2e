"""Rows that go through many models: how long each takes to load, and which tract cannot stream."""

from collections.abc import Iterator
from statistics import median

from harness.arena import Arena, Row
from harness.faults import Unavailable
from harness.findings import Finding, Loading, Omission, Refusal
from models.catalogue import MODELS
from peers.tract_pulsed import pulsify

from rows.rivals import for_tract


def loading(arena: Arena) -> Iterator[Finding]:
    for name in ("a1-standard", "silero", "gtcrn", "hifigan", "codec-encoder", "convnext", "transformer"):
        try:
            work = arena.workload(name, 64)
        except Unavailable as reason:
            yield Omission(str(reason))
            continue
        seconds = median(arena.engine.load_seconds(work.arguments) for _ in range(arena.effort.rounds))
        yield Loading(work.title, arena.files.path(MODELS[name].file).stat().st_size / 1e6, seconds)


def tract_refusals(arena: Arena) -> Iterator[Finding]:
    """The small ONNX models that have no row against it."""
    for name in ("silero", "gtcrn", "gtcrn-stepped", "wake-embedding"):
        try:
            model = for_tract(arena, name)
        except Unavailable as reason:
            yield Omission(str(reason))
            continue
        try:
            pulsify(model, pulse=1280)  # A multiple of every model's stride.
        except Unavailable as reason:
            yield Refusal(MODELS[name].title, str(reason))


ROWS: dict[str, Row] = {"loading": loading, "tract-refusals": tract_refusals}
