"""Which peer each workload is timed against, and by how much it should win."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from corpus import Corpus
from peers import Peer
from peers.nam_player import NamPlayer
from peers.onnx_runtime import OnnxRuntime
from peers.sgemm import Sgemm
from peers.tract_pulsed import Tract
from transformer import STATE, WIDTH, written
from workload import TIME, Workload, cut_into_calls

COMPRESSOR_MACS_PER_SAMPLE = 21_120
TRACT_TARGET = 2


@dataclass(frozen=True)
class Rival:
    name: str
    target: float
    """The least that its time over ours should be."""
    load: Callable[[], Peer]
    false_start: int = 0
    """The values at the start of an output that it is known to get wrong, and that are not compared."""


@dataclass(frozen=True)
class Contest:
    work: Workload
    rivals: list[Rival]


def amplifier_contests(
    corpus: Corpus, players: Mapping[str, Path | None], scratch: Path
) -> Iterator[Contest]:
    targets = {
        64: {"NAM Core": 2.5, "NeuralAudio": 1.5},
        16: {"NAM Core": 1.2, "NeuralAudio": 1.2},
        1: {"NAM Core": 1.2, "NeuralAudio": 1.2},
    }
    for model in ("a1-standard.nam", "a2.nam"):
        for pulse, target in targets.items():
            work = corpus.workload(model, pulse, "guitar.wav")
            rivals = [
                Rival(name, target[name], partial(NamPlayer, binary, work, scratch))
                for name, binary in players.items()
            ]
            yield Contest(work, rivals)


def silero(corpus: Corpus) -> Contest:
    work = corpus.workload("silero.json", 512, "speech.wav")
    calls = cut_into_calls(np.pad(work.signals[0], (64, 0)), (1, TIME), window=576, hop=512)
    model = corpus.model("silero.onnx")
    load = partial(OnnxRuntime, model, calls, state={"state": "stateN"}, constants={"sr": 16000})
    return Contest(work, [Rival("onnxruntime", 3, load)])


def gtcrn(corpus: Corpus) -> Contest:
    work = corpus.workload("gtcrn.onnx", 1, "noisy-spectrum.npy")
    calls = cut_into_calls(work.signals[0], (1, 257, TIME, 2), window=1, hop=1)
    state = {cache: f"{cache}_out" for cache in ("conv_cache", "tra_cache", "inter_cache")}
    load = partial(OnnxRuntime, corpus.model("gtcrn-stepped.onnx"), calls, state=state)
    return Contest(work, [Rival("onnxruntime, stepped export", 5, load)])


def firered(corpus: Corpus) -> Contest:
    work = corpus.workload("firered-causal.json", 1, "speech-fbank.npy")
    calls = cut_into_calls(work.signals[0], (1, TIME, 80), window=1, hop=1)
    load = partial(OnnxRuntime, corpus.model("firered-cached.onnx"), calls, state={"caches_in": "caches_out"})
    return Contest(
        work, [Rival("onnxruntime, cached export", 8, load), tract(corpus, "firered-causal", work)]
    )


def wake_embedding(corpus: Corpus) -> Contest:
    work = corpus.workload("wake-embedding.json", 8, "speech-mel.npy")
    calls = cut_into_calls(work.signals[0], (1, TIME, 32, 1), window=76, hop=8)
    load = partial(OnnxRuntime, corpus.model("wake-embedding.onnx"), calls)
    return Contest(work, [Rival("onnxruntime, each window", 4, load)])


def hifigan(corpus: Corpus) -> Contest:
    work = corpus.workload("hifigan.onnx", 4, "sentence-mel.npy")
    frames = len(work.signals[0])
    calls = cut_into_calls(work.signals[0], (1, 80, TIME), window=frames, hop=frames)
    load = partial(OnnxRuntime, work.pipeline, calls, pulses_per_call=frames / work.pulse)
    # tract reports a delay of 256 samples here, and its first 2,000 are off by up to 2% of the peak.
    pulsed = partial(Tract, corpus.onnx_models()["hifigan"], work, delay=3258)
    return Contest(
        work,
        [Rival("onnxruntime, whole clip", 1, load), Rival("tract", TRACT_TARGET, pulsed, false_start=2048)],
    )


def compressor(corpus: Corpus) -> Contest:
    work = corpus.workload("compressor.json", 64, "guitar.wav")
    load = partial(Sgemm, COMPRESSOR_MACS_PER_SAMPLE * work.pulse)
    return Contest(work, [Rival("SGEMM's rate", 0.55, load)])


def transformer(scratch: Path, pulse: int) -> Contest:
    work = Workload(
        written(scratch), pulse, [np.random.default_rng(0).normal(size=(320, WIDTH)).astype(np.float32)]
    )
    calls = cut_into_calls(work.signals[0], (1, TIME, WIDTH), window=pulse, hop=pulse)

    def load() -> Peer:
        return OnnxRuntime(written(scratch, pulse), calls, state=STATE)

    return Contest(work, [Rival("onnxruntime, cached export", 1.3, load)])


def tract(corpus: Corpus, model: str, work: Workload) -> Rival:
    return Rival("tract", TRACT_TARGET, partial(Tract, corpus.onnx_models()[model], work))


def tract_contests(corpus: Corpus) -> Iterator[Contest]:
    """The other models that tract can pulsify."""
    workloads = {
        "firered-cached": corpus.workload("firered-cached.json", 2, "speech-fbank.npy"),
        "firered-lookahead": corpus.workload(
            "firered-lookahead.onnx", 1, "speech-fbank.npy", flags=("--axis", "1")
        ),
        "deepfilternet-encoder": corpus.workload(
            "deepfilternet-encoder.onnx", 1, "random-erb.npy", "random-spec.npy"
        ),
        "nafx-compressor": corpus.workload("compressor-onnx.json", 64, "guitar.wav"),
    }
    for model, work in workloads.items():
        yield Contest(work, [tract(corpus, model, work)])


def all_contests(corpus: Corpus, players: Mapping[str, Path | None], scratch: Path) -> list[Contest]:
    return [
        *amplifier_contests(corpus, players, scratch),
        *(contest(corpus) for contest in (silero, gtcrn, firered, wake_embedding, hifigan)),
        *(transformer(scratch, pulse) for pulse in (1, 8)),
        *tract_contests(corpus),
        compressor(corpus),
    ]
