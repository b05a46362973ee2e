"""Two threads against one, each beside the most that the machine allows.

Two CPUs may be halves of one core, or share its caches and its power. So the same rounds also time two
one-thread processes at once. They share no data and never wait for each other, so their gain is the ceiling.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness.arena import Arena, Row
from harness.engine import at_once
from harness.faults import Failure, Unavailable
from harness.findings import Comparison, Finding, Table
from harness.machine import ALL_CORES, running_on
from harness.rounds import Timer


def beside_ceiling(
    arena: Arena, title: str, pulse: int | None, *, one: Timer, two: Timer, apart: tuple[Timer, Timer]
) -> Iterator[Finding]:
    """`apart` are the two processes. Each gives its time for the same unit of work as the others do."""
    if len(ALL_CORES) < 2:
        raise Unavailable("it needs two cores")

    def both() -> float:
        return 1 / sum(1 / time for time in at_once(*apart))  # Their rates add.

    with running_on(ALL_CORES):
        times = arena.effort.interleave({"one": one, "two": two, "apart": both})
    for work, key in ((f"{title}, on two threads", "two"), ("Its ceiling: two processes at once", "apart")):
        yield Comparison(Table.THREADS, work, pulse, times[key], "one thread", times["one"])


def many_streams(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("firered-causal", 1)

    def timer(streams: int, threads: int = 1) -> Timer:
        """The mean, since a median would hide the time that two processes spend taking turns on one CPU."""
        return lambda: arena.engine.bench(work, 2 * arena.effort.seconds, streams, threads).mean_us / streams

    one, two, half = timer(64), timer(64, threads=2), timer(32)
    title = f"{work.title}, one of 64 streams"
    return beside_ceiling(arena, title, work.pulse, one=one, two=two, apart=(half, half))


def long_file(arena: Arena) -> Iterator[Finding]:
    work = arena.workload("codec-convs", 64, frames=120 * 24_000)
    signal = arena.engine.scratch / "long.npy"
    np.save(signal, work.signals[0])
    results = [signal.with_name(f"long-{name}.npy") for name in ("one", "two", "left", "right")]
    one, two, left, right = (partial(arena.engine.run_us, work, signal, result) for result in results)
    title = f"{work.title}: `run` on 2 minutes"
    yield from beside_ceiling(arena, title, None, one=one, two=partial(two, threads=2), apart=(left, right))
    if results[0].read_bytes() != results[1].read_bytes():
        raise Failure("two threads give other bits than one")


ROWS: dict[str, Row] = {"threads-streams": many_streams, "threads-long-file": long_file}
