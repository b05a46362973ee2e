"""The hardware and software that the figures were taken with."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np

from harness.engine import call

ALL_CORES = os.sched_getaffinity(0)
ONE_CORE = {max(ALL_CORES)}  # The first core tends to serve the interrupts.


@contextmanager
def running_on(cores: set[int]) -> Iterator[None]:
    """Confines this process, and those that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def describe_hardware() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    cpu = {key.strip(): value.strip() for key, _, value in lines}
    flags = cpu.get("flags", "").split()
    facts = [
        cpu.get("model name", platform.machine()),
        *(f"{key} {cpu[key]}" for key in ("cpu family", "model") if key in cpu),
        *(name for flag, name in (("avx2", "AVX2"), ("avx512f", "AVX-512")) if flag in flags),
        f"{len(ALL_CORES)} cores" + (" of a virtual machine" if "hypervisor" in flags else ""),
    ]
    return ", ".join(facts)


def describe_software(programs: Mapping[str, Path | None]) -> dict[str, str]:
    """The version of each of the programs that is there, and of the packages that are raced."""
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    return {
        **{name: call(path, "--version").removeprefix(f"{name} ") for name, path in programs.items() if path},
        **{package: version(package) for package in ("onnxruntime", "tract", "SciPy", "soxr")},
        "NumPy": f"{version('numpy')} with {blas['name']} {blas['version']}",
    }
