"""Models of a few megabytes at most, pulse by pulse, against the engines that people stream them with."""

from collections.abc import Iterator
from functools import partial

from harness.arena import Arena, Row
from harness.findings import Finding, Table
from harness.race import Rival, race
from harness.workload import Workload
from models.architectures import COMPRESSOR_MACS_PER_SAMPLE
from models.catalogue import MODELS
from peers.nam_player import NamPlayer
from peers.sgemm import Sgemm

from rows.rivals import runtime_in_calls, runtime_on_clip, runtime_on_windows, tract

PLAYERS = {"NAM Core": "--nam-core", "NeuralAudio": "--neuralaudio"}


def amplifier(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload(name, pulse)

    def load(flag: str) -> NamPlayer:
        return NamPlayer(arena.program(flag), work, arena.engine.scratch)

    rivals = [Rival(player, partial(load, flag)) for player, flag in PLAYERS.items()]
    return race(arena, Table.SMALL_MODELS, work, rivals)


def windowed(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload(name, pulse)
    rival = Rival("onnxruntime", partial(runtime_on_windows, arena, name, work))
    return race(arena, Table.SMALL_MODELS, work, [rival])


def export_with_caches(arena: Arena, name: str, work: Workload) -> Rival:
    """onnxruntime on the model's twin `name`, which its makers rewrote by hand to stream."""
    state = MODELS[name].options["state"]
    load = partial(runtime_in_calls, arena, name, work, work.pulse, state=state)
    return Rival("onnxruntime, export with caches", load)


def gtcrn(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("gtcrn", 1)
    return race(arena, Table.SMALL_MODELS, work, [export_with_caches(arena, "gtcrn-stepped", work)])


def firered(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("firered-causal", 1)
    rivals = [export_with_caches(arena, "firered-cached", work), tract(arena, "firered-causal", work)]
    return race(arena, Table.SMALL_MODELS, work, rivals)


def against_tract(name: str, pulse: int, arena: Arena) -> Iterator[Finding]:
    work = arena.workload(name, pulse)
    return race(arena, Table.SMALL_MODELS, work, [tract(arena, name, work)])


def hifigan(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("hifigan", 4)
    whole = Rival("onnxruntime, whole clip", partial(runtime_on_clip, arena, "hifigan", work))
    # tract reports a delay of 256 samples here, and is wrong for as long as the start's padding is in reach.
    pulsed = tract(arena, "hifigan", work, delay=3258, false_start=3258)
    return race(arena, Table.SMALL_MODELS, work, [whole, pulsed])


def compressor(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("compressor", 64)
    yardstick = Rival("SGEMM's rate", partial(Sgemm, COMPRESSOR_MACS_PER_SAMPLE * work.pulse))
    return race(arena, Table.SMALL_MODELS, work, [tract(arena, "compressor", work), yardstick])


ROWS: dict[str, Row] = {
    **{
        f"{name}@{pulse}": partial(amplifier, name, pulse)
        for name in ("a1-standard", "a2")
        for pulse in (64, 16, 1)
    },
    "silero@512": partial(windowed, "silero", 512),
    "gtcrn@1": gtcrn,
    "gtcrn-stepped@1": partial(windowed, "gtcrn-stepped", 1),
    "firered-causal@1": firered,
    "firered-cached@2": partial(against_tract, "firered-cached", 2),
    "firered-lookahead@1": partial(against_tract, "firered-lookahead", 1),
    "wake-embedding@8": partial(windowed, "wake-embedding", 8),
    "deepfilternet-encoder@1": partial(against_tract, "deepfilternet-encoder", 1),
    "hifigan@4": hifigan,
    "compressor@64": compressor,
}
