"""Each model that is timed, and how it streams."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.workload import TIME, Layout, Signal

from models.signals import noise, voice
from models.state_space import CHANNELS
from models.transformer import WIDTH


@dataclass(frozen=True)
class Model:
    title: str
    file: str
    layouts: Sequence[Layout]
    """One for each input that streams."""
    frames: int
    """The length of the signal on which outputs are compared."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of a pipeline's `model` node. With none, the bare file is run."""
    silence_before: int = 0
    signal: Callable[[tuple[int, ...]], Signal] = noise

    def signals(self, frames: int | None = None) -> list[Signal]:
        return [self.signal((frames or self.frames, *frame_shape(layout))) for layout in self.layouts]

    def write_pipeline(self, file: Path, path: Path) -> None:
        (layout,) = self.layouts
        pad = [{"op": "pad", "padding": [self.silence_before, 0]}] if self.silence_before else []
        nodes = [*pad, {"op": "model", "file": str(file), **self.options}]
        path.write_text(json.dumps({"inputs": {"x": {"shape": frame_shape(layout)}}, "nodes": nodes}))


def frame_shape(layout: Layout) -> list[int]:
    return [size for size in layout if size not in (1, TIME)] or [1]


MONO = (1, 1, TIME)
FBANK = (1, TIME, 80)
SPECTRUM = (1, 257, TIME, 2)
GTCRN_STATE = {cache: f"{cache}_out" for cache in ("conv_cache", "tra_cache", "inter_cache")}

MODELS = {
    "a1-standard": Model("NAM A1 standard", "a1-standard.nam", [MONO], 24_000),
    "a2": Model("NAM A2", "a2.nam", [MONO], 24_000),
    "a2-lite": Model("NAM A2 lite", "a2.nam", [MONO], 24_000, {"size": 0}),
    "silero": Model(
        "Silero VAD",
        "silero.onnx",
        [(1, TIME)],
        64_000,
        {"axis": 1, "window": 576, "hop": 512, "constants": {"sr": 16_000}, "state": {"state": "stateN"}},
        silence_before=64,
        signal=voice,
    ),
    "gtcrn": Model("GTCRN", "gtcrn.onnx", [SPECTRUM], 200),
    "gtcrn-stepped": Model(
        "GTCRN's export with caches",
        "gtcrn-stepped.onnx",
        [SPECTRUM],
        200,
        {"axis": 2, "window": 1, "hop": 1, "state": GTCRN_STATE},
    ),
    "firered-causal": Model(
        "FireRedVAD", "firered-causal.onnx", [FBANK], 400, {"axis": 1, "outputs": ["probs"]}
    ),
    "firered-cached": Model(
        "FireRedVAD's export with caches",
        "firered-cached.onnx",
        [FBANK],
        400,
        {"axis": 1, "window": 2, "hop": 2, "output_axis": 1, "state": {"caches_in": "caches_out"}},
    ),
    "firered-lookahead": Model(
        "FireRedVAD with lookahead", "firered-lookahead.onnx", [FBANK], 600, {"axis": 1}
    ),
    "wake-embedding": Model(
        "openWakeWord's embedding",
        "wake-embedding.onnx",
        [(1, TIME, 32, 1)],
        400,
        {"axis": 1, "window": 76, "hop": 8},
    ),
    "deepfilternet-encoder": Model(
        "DeepFilterNet3's encoder", "deepfilternet-encoder.onnx", [(1, 1, TIME, 32), (1, 2, TIME, 96)], 60
    ),
    "hifigan": Model("HiFi-GAN V2", "hifigan.onnx", [(1, 80, TIME)], 160),
    "compressor": Model("Compressor TCN", "compressor.onnx", [MONO], 32_000),
    "transformer": Model("Transformer", "transformer.onnx", [(1, TIME, WIDTH)], 320),
    "convnext": Model("ConvNeXt", "convnext.onnx", [(1, 100, TIME)], 64),
    "snake-block": Model("Snake block", "snake-block.onnx", [(1, 32, TIME)], 24_000),
    "state-space": Model("State-space layer", "state-space.onnx", [(1, CHANNELS, TIME)], 1024),
    "codec-encoder": Model("Codec encoder", "codec-encoder.onnx", [MONO], 24_000),
    "codec-convs": Model("The codec encoder's convs", "codec-convs.onnx", [MONO], 24_000),
    "two-grus": Model("Two GRUs", "two-grus.onnx", [(1, 161, TIME)], 64),
}
