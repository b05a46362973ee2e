"""The folder of public models and recordings, and how each is streamed."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peers.tract_pulsed import StreamedModel
from workload import TIME, Workload, read_signal


@dataclass(frozen=True)
class Corpus:
    folder: Path

    def model(self, name: str) -> Path:
        return self.folder / "models" / name

    def workload(self, name: str, pulse: int, *signals: str, flags: tuple[str, ...] = ()) -> Workload:
        pipeline = self.folder / "pipelines" / name if name.endswith(".json") else self.model(name)
        return Workload(pipeline, pulse, [read_signal(self.folder / "signals" / s) for s in signals], flags)

    def pipelines(self) -> dict[str, list[str]]:
        """The arguments that load each case of a real model."""
        return {
            case["name"]: [str(self.folder / case["pipeline"]), *case.get("flags", [])]
            for case in json.loads((self.folder / "cases.json").read_text())
            if "refusal" not in case and not case["pipeline"].startswith("small/")
        }

    def onnx_models(self) -> dict[str, StreamedModel]:
        file = self.model
        models = [
            StreamedModel(
                file("deepfilternet-encoder.onnx"), [(1, 1, TIME, 32), (1, 2, TIME, 96)], outputs=7
            ),
            StreamedModel(file("dnsmos.onnx"), [(1, TIME)]),
            StreamedModel(
                file("firered-cached.onnx"), [(1, TIME, 80)], {"caches_in": np.zeros((8, 1, 128, 19))}
            ),
            StreamedModel(file("firered-causal.onnx"), [(1, TIME, 80)]),
            StreamedModel(file("firered-lookahead.onnx"), [(1, TIME, 80)]),
            StreamedModel(file("gtcrn.onnx"), [(1, 257, TIME, 2)]),
            StreamedModel(file("gtcrn-stepped.onnx"), [(1, 257, TIME, 2)]),
            StreamedModel(file("hifigan.onnx"), [(1, 80, TIME)]),
            StreamedModel(file("nafx-compressor.onnx"), [(1, 1, TIME)], {"cond": [[[1.0, -0.5]]]}),
            StreamedModel(file("silero.onnx"), [(1, TIME), (2, 1, 128)], {"sr": 16000}),
            StreamedModel(file("swift-f0.onnx"), [(1, TIME)]),
            StreamedModel(file("wake-classifier.onnx"), [(1, TIME, 96)]),
            StreamedModel(file("wake-embedding.onnx"), [(1, TIME, 32, 1)]),
            StreamedModel(file("wake-mel.onnx"), [(1, TIME)]),
        ]
        return {model.file.stem: model for model in models}
