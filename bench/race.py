"""Runs a contest: checks that the outputs agree, then times everyone in turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
from contests import Contest, Rival
from engine import Engine, FileRuns
from peers import Peer, Unavailable
from rounds import Effort, interleave, median_ratio
from workload import Signal, Workload


@dataclass(frozen=True)
class Lead:
    """A peer's time for a pulse, and that time over ours."""

    peer_us: float
    in_bench: float
    in_run: float
    distance: float | None
    """Between its outputs and ours, if it has any."""
    agrees: bool


@dataclass(frozen=True)
class Result:
    work: Workload
    bench_us: float
    run_us: float
    p999_us: float
    load_seconds: float
    leads: dict[Rival, Lead]
    absent: dict[Rival, str]


def distance(ours: Signal, theirs: Signal, start: int) -> float:
    """The largest difference, as a share of the peak. A peer that cannot flush may lack the last frames."""
    if not ours.size / 2 < theirs.size <= ours.size:
        return math.inf
    difference = np.abs(ours.ravel()[start : theirs.size] - theirs.ravel()[start:]).max() / np.abs(ours).max()
    return math.inf if np.isnan(difference) else float(difference)


def load_peers(contest: Contest) -> tuple[dict[Rival, Peer], dict[Rival, str]]:
    peers, absent = {}, {}
    for rival in contest.rivals:
        try:
            peers[rival] = rival.load()
        except Unavailable as reason:
            absent[rival] = str(reason)
    return peers, absent


def race(engine: Engine, contest: Contest, effort: Effort) -> Result:
    work = contest.work
    runs = FileRuns(engine, work)
    outputs = runs.outputs()
    peers, absent = load_peers(contest)
    distances = {
        rival: max(map(partial(distance, start=rival.false_start), outputs, peer.outputs()), default=None)
        for rival, peer in peers.items()
    }

    tails = []

    def bench() -> float:
        pulse = engine.bench(work, effort.seconds)
        tails.append(pulse.p999_us)
        return pulse.median_us

    pulses = effort.file_pulses(engine.bench(work, effort.seconds / 5).median_us)
    contenders: dict[Rival | str, Callable[[], float]] = {
        "bench": bench,
        **{rival: partial(peer.pulse_us, effort.seconds) for rival, peer in peers.items()},
        "run": partial(runs.pulse_us, pulses),
    }
    times = interleave(contenders, effort.rounds)

    leads = {
        rival: Lead(
            peer_us=median(times[rival]),
            in_bench=median_ratio(times[rival], times["bench"]),
            in_run=median_ratio(times[rival], times["run"]),
            distance=distances[rival],
            agrees=(distances[rival] or 0) <= peer.tolerance,
        )
        for rival, peer in peers.items()
    }
    load_seconds = engine.load_seconds(work.arguments)
    return Result(
        work, median(times["bench"]), median(times["run"]), median(tails), load_seconds, leads, absent
    )
