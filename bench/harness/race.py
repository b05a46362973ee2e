"""Races a workload against peers: checks that the outputs agree, then times everyone in turn."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
from peers import Peer

from harness.arena import Arena
from harness.engine import FileRuns
from harness.faults import Failure, Unavailable
from harness.findings import Comparison, Finding, Omission, Pulses, Table
from harness.rounds import Timer
from harness.workload import Signal, Workload


@dataclass(frozen=True)
class Rival:
    name: str
    load: Callable[[], Peer]
    false_start: int = 0
    """The values at the start of an output that it is known to get wrong, and that are not compared."""


def distance(ours: Signal, theirs: Signal, start: int) -> float:
    """The largest difference, as a share of the peak. A peer that cannot flush may lack the last frames."""
    if not ours.size / 2 < theirs.size <= ours.size:
        return math.inf
    difference = np.abs(ours.ravel()[start : theirs.size] - theirs.ravel()[start:]).max() / np.abs(ours).max()
    return math.inf if np.isnan(difference) else float(difference)


def checked_distance(
    ours: list[Signal], theirs: list[Signal], peer: str, tolerance: float, start: int = 0
) -> float | None:
    """That of the furthest output, or None for a peer that has none."""
    found = max(map(partial(distance, start=start), ours, theirs), default=None)
    if found is not None and found > tolerance:
        raise Failure(f"our output is {found:.1e} of the peak from that of {peer}")
    return found


def race(arena: Arena, table: Table, work: Workload, rivals: Sequence[Rival]) -> Iterator[Finding]:
    engine, effort = arena.engine, arena.effort
    runs = FileRuns(engine, work)
    outputs = runs.outputs()
    peers: dict[str, Timer] = {}
    distances = {}
    for rival in rivals:
        try:
            peer = rival.load()
        except Unavailable as reason:
            yield Omission(f"{rival.name} is not raced: {reason}")
            continue
        distances[rival.name] = checked_distance(
            outputs, peer.outputs(), rival.name, peer.tolerance, rival.false_start
        )
        peers[rival.name] = partial(peer.pulse_us, effort.seconds)

    turns = []

    def bench() -> float:
        turns.append(engine.bench(work, effort.seconds))
        return turns[-1].median_us

    def run() -> float:
        return runs.pulse_us(effort.file_pulses(turns[0].median_us))

    times = effort.interleave({"bench": bench, **peers, "run": run})
    ours = partial(Comparison, table, work.title, work.pulse, times["bench"])
    yield from [ours(name, times[name], distances[name]) for name in peers] or [ours()]
    yield Pulses(work.title, work.pulse, median(turn.p999_us for turn in turns), times["run"])
