"""onnxruntime and tract, set up for the models of the catalogue."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from harness.arena import Arena
from harness.engine import FileRuns
from harness.race import Rival, checked_distance
from harness.workload import Workload
from models.catalogue import MODELS
from peers.onnx_runtime import OnnxRuntime
from peers.tract_pulsed import StreamedModel, Tract

TRACT_SETTINGS: dict[str, dict[str, Any]] = {
    "deepfilternet-encoder": {"outputs": 7},
    "firered-cached": {"constants": {"caches_in": np.zeros((8, 1, 128, 19))}},
    "silero": {"constants": {"sr": 16_000}, "layouts": [*MODELS["silero"].layouts, (2, 1, 128)]},
}


def for_tract(arena: Arena, name: str) -> StreamedModel:
    settings: dict[str, Any] = {"layouts": MODELS[name].layouts} | TRACT_SETTINGS.get(name, {})
    return StreamedModel(arena.files.path(MODELS[name].file), **settings)


def tract(arena: Arena, name: str, work: Workload, delay: int | None = None, false_start: int = 0) -> Rival:
    return Rival("tract", lambda: Tract(for_tract(arena, name), work, delay), false_start)


def runtime_in_calls(
    arena: Arena,
    name: str,
    work: Workload,
    frames: int,
    file: Path | None = None,
    state: Mapping[str, str] | None = None,
) -> OnnxRuntime:
    """onnxruntime on calls of so many frames, of the model or of another `file` with the same input."""
    model = MODELS[name]
    file = file or arena.files.path(model.file)
    return OnnxRuntime(
        file, model.layouts[0], work.signals[0], pulse=work.pulse, window=frames, hop=frames, state=state
    )


def runtime_on_clip(arena: Arena, name: str, work: Workload) -> OnnxRuntime:
    return runtime_in_calls(arena, name, work, len(work.signals[0]))


def runtime_on_windows(arena: Arena, name: str, work: Workload) -> OnnxRuntime:
    """onnxruntime on the windows, state and constants that the model's pipeline states."""
    model = MODELS[name]
    signal = np.pad(work.signals[0], [(model.silence_before, 0)] + [(0, 0)] * (work.signals[0].ndim - 1))
    options = {
        key: model.options[key] for key in model.options.keys() & {"window", "hop", "state", "constants"}
    }
    return OnnxRuntime(arena.files.path(model.file), model.layouts[0], signal, pulse=work.pulse, **options)


def distance_from_clip(
    arena: Arena, name: str, work: Workload, tolerance: float = OnnxRuntime.tolerance
) -> float | None:
    """How far our output is from onnxruntime's for the whole clip in float32."""
    theirs = runtime_on_clip(arena, name, work).outputs()
    return checked_distance(FileRuns(arena.engine, work).outputs(), theirs, "onnxruntime", tolerance)
