"""The layers of codecs, vocoders and sequence models, pulse by pulse, against onnxruntime."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harness.arena import Arena, Row
from harness.engine import FileRuns
from harness.findings import Comparison, Finding, Table
from harness.race import checked_distance
from harness.workload import Workload
from models.transformer import STATE
from onnxruntime.quantization import QuantType, quantize_dynamic
from peers import Peer

from rows.rivals import distance_from_clip, runtime_in_calls, runtime_on_clip


def duel(arena: Arena, work: Workload, rival: str, peer: Peer, distance: float | None) -> Comparison:
    ours, theirs = arena.effort.duel(arena.timer(work), partial(peer.pulse_us, arena.effort.seconds))
    return Comparison(Table.LARGE_MODELS, work.title, work.pulse, ours, rival, theirs, distance)


def transformer(pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload("transformer", pulse)
    cached = arena.files.path(f"transformer-cached-{pulse}.onnx")
    peer = runtime_in_calls(arena, "transformer", work, pulse, cached, STATE)
    ours = FileRuns(arena.engine, work).outputs()
    distance = checked_distance(ours, peer.outputs(), "onnxruntime", peer.tolerance)
    yield duel(arena, work, "onnxruntime, export with caches", peer, distance)


def convnext(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("convnext", 32)
    peer = runtime_in_calls(arena, "convnext", work, work.pulse)
    yield duel(arena, work, "onnxruntime, no state", peer, distance_from_clip(arena, "convnext", work))


def convnext_int8(pulse: int, arena: Arena) -> Iterator[Finding]:
    work = replace(
        arena.workload("convnext", pulse, "--quantize", "int8"), title="ConvNeXt, `quantize: int8`"
    )
    narrowed = work.pipeline.with_name("convnext-dynamic.onnx")
    if not narrowed.exists():
        logging.getLogger().setLevel(logging.ERROR)  # It advises a pass that changes nothing in this model.
        # Its integer convs are slower than its float ones, so only its matrix products are narrowed.
        quantize_dynamic(
            work.pipeline, narrowed, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8
        )
    peer = runtime_in_calls(arena, "convnext", work, pulse, narrowed)
    distance = distance_from_clip(arena, "convnext", work, tolerance=0.05)
    yield duel(arena, work, "onnxruntime's dynamic int8, no state", peer, distance)


def against_whole_clip(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload(name, pulse)
    peer = runtime_on_clip(arena, name, work)
    yield duel(arena, work, "onnxruntime, whole clip", peer, distance_from_clip(arena, name, work))


ROWS: dict[str, Row] = {
    "transformer@1": partial(transformer, 1),
    "transformer@8": partial(transformer, 8),
    "convnext@32": convnext,
    "convnext-int8@1": partial(convnext_int8, 1),
    "convnext-int8@32": partial(convnext_int8, 32),
    "snake-block@64": partial(against_whole_clip, "snake-block", 64),
    "state-space@16": partial(against_whole_clip, "state-space", 16),
}
