from pathlib import Path
from typing import Any

from numpy.typing import NDArray

version: str

class Error(ValueError): ...

class Options:
    pulse: int | None
    outputs: list[str]
    rates: dict[str, float]
    resample: bool
    axis: int | None
    window: int | None
    hop: int | None

class Port:
    name: str
    shape: list[int]
    dtype: str
    rate: float | None
    ratio: tuple[int, int]
    lookahead: int | None
    delay: int | None
    events: bool

class Parameter:
    name: str
    value: float

class Pipeline:
    files: list[Path]
    inputs: list[Port]
    outputs: list[Port]
    parameters: list[Parameter]
    pulse: int
    stream_bytes: int
    # pulse/plan.h explains these four.
    identity: int
    period: int
    receptive_field: int
    forgets: bool

class Stream:
    def __init__(self, pipeline: Pipeline, /) -> None: ...
    def push(self, arrays: list[NDArray[Any]], last: bool, /) -> list[Any]: ...
    def save(self) -> bytes: ...
    def restore(self, state: bytes, /) -> None: ...
    def reset(self) -> None: ...
    def received(self, input: int, /) -> int: ...
    def delivered(self, output: int, /) -> int: ...
    def non_finite_count(self) -> int: ...
    def was_too_short(self) -> bool: ...
    def set(self, parameter: int, value: float, ramp: int, /) -> bool: ...
    def get(self, parameter: int, /) -> float: ...
    def changed_at(self, parameter: int, /) -> int | None: ...

def load(
    path: Path, options: Options, files: dict[Path, bytes], tensors: dict[str, NDArray[Any]], /
) -> Pipeline: ...
def replace_file(path: Path, data: bytes, /) -> None: ...
def suggest(unknown: str, known: list[str], /) -> str: ...
