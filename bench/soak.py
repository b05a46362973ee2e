"""soak.py PULSELINE MINUTES: keeps a daemon busy, and judges whether its memory and descriptors stay flat."""

import asyncio
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from soak_clients import IDLE_SECONDS, STALL_SECONDS, Clients, pipeline
from soak_kills import soak_with_kills


class Sample(NamedTuple):
    mib: float
    descriptors: float
    threads: float

    def __str__(self) -> str:
        return f"{self.mib:.1f} MiB, {self.descriptors:.0f} descriptors, {self.threads:.0f} threads"


def sample(pid: int) -> Sample:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    descriptors, threads = (len(os.listdir(f"/proc/{pid}/{kind}")) for kind in ("fd", "task"))
    return Sample(pages * os.sysconf("SC_PAGESIZE") / 2**20, descriptors, threads)


def median(samples: list[Sample]) -> Sample:
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


def delete_old_recordings(folder: Path) -> None:
    for changes in folder.glob("record/*/*/changes.txt"):
        if changes.stat().st_mtime < time.time() - 30:
            shutil.rmtree(changes.parent)


async def keep_busy(clients: Clients, folder: Path, seconds: float) -> list[Sample]:
    """The median of each quarter of the time."""
    visits: Counter[str] = Counter()

    async def repeat(visit: Callable[[], Awaitable[None]], pause: float) -> None:
        while not clients.is_ending:
            await visit()
            visits[visit.__name__] += 1
            await asyncio.sleep(pause)

    cast = [
        (clients.stay, 8, 0),
        (clients.visit, 3, 0.5),
        (clients.resample, 1, 1),
        (clients.resume, 8, 0.5),
        (clients.stall, 1, 2),
        (clients.reload, 1, 2),
        (clients.borrow, 1, 2),
    ]
    quarters = []
    async with asyncio.TaskGroup() as group:
        for visit, count, pause in cast:
            for _ in range(count):
                group.create_task(repeat(visit, pause))
        for quarter in range(1, 5):
            samples: list[Sample] = []
            end = time.monotonic() + seconds / 4
            while time.monotonic() < end:
                await asyncio.sleep(1)
                samples.append(sample(clients.pid))
                if len(samples) % 30 == 0:
                    await asyncio.to_thread(delete_old_recordings, folder)
            quarters.append(median(samples))
            print(f"quarter {quarter}: {quarters[-1]}", flush=True)
        clients.is_ending = True
    print("visits:", ", ".join(f"{count} {name}" for name, count in sorted(visits.items())))
    return quarters


async def soak(daemon: subprocess.Popen[bytes], folder: Path, seconds: float) -> dict[str, bool]:
    """Each promise, and whether it held."""
    log = folder / "log"
    while not (greeting := re.search(r" at http://\S+:(\d+)\n", log.read_text())):
        assert daemon.poll() is None, log.read_text()
        await asyncio.sleep(0.1)
    clients = Clients(int(greeting[1]), daemon.pid)
    before = sample(daemon.pid)
    print(f"at rest:   {before}", flush=True)
    _, early, _, late = await keep_busy(clients, folder, seconds)
    await asyncio.sleep(IDLE_SECONDS + 5)
    after = sample(daemon.pid)
    print(f"at rest:   {after}")
    streams = await clients.request("GET", "/v1/streams")
    daemon.terminate()
    errors = re.findall(r".*\[error\].*", log.read_text())
    print(*errors, sep="\n")
    return {
        # The first quarter is for the allocator to settle.
        "memory is flat": late.mib <= 1.05 * early.mib + 1,
        "descriptors are flat": late.descriptors <= 1.25 * early.descriptors,
        "all descriptors and threads are given back": after[1:] == before[1:],
        "no stream or temporary file is left": streams == b"[]\n" and not any((folder / "tmp").iterdir()),
        "the log has no error, and the exit is clean": not errors and daemon.wait(60) == 0,
    }


def main(binary: str, minutes: str) -> int:
    with tempfile.TemporaryDirectory() as name, open(Path(name) / "log", "wb") as log:
        folder = Path(name)
        (folder / "soak.json").write_bytes(pipeline())
        (folder / "tmp").mkdir()
        flags = "--listen 127.0.0.1:0 --threads 2 --state state --record record"
        limits = f"--idle-timeout {IDLE_SECONDS} --stall-timeout {STALL_SECONDS}"
        command = [os.path.abspath(binary), "serve", "soak.json", *flags.split(), *limits.split()]
        environment = os.environ | {"TMPDIR": str(folder / "tmp"), "PULSELINE_TOKEN": ""}
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as daemon:
            try:
                verdicts = asyncio.run(soak(daemon, folder, 60 * float(minutes)))
            finally:
                daemon.kill()
        verdicts |= soak_with_kills(command[0], folder, 15 * float(minutes))
    for promise, holds in verdicts.items():
        print(f"{'ok    ' if holds else 'FAILED'} {promise}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
