from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

version: str

class Error(ValueError): ...

class AudioFile:
    def __init__(self, read: Callable[[int, int], bytes], size: int, name: str, /) -> None: ...
    @property
    def channels(self) -> int: ...
    @property
    def rate(self) -> float: ...
    def read(self, block: NDArray[Any], /) -> int: ...
    def damage(self) -> str | None: ...

class Options:
    pulse: int | None
    quantize: str | None
    outputs: list[str]
    rates: dict[str, float]
    resample: bool
    held_edges: set[str]
    model: dict[str, str]
    def set_limits(self, settings: str) -> None: ...

class Port:
    name: str
    shape: list[int]
    dtype: str
    rate: float | None
    ratio: tuple[int, int]
    lookahead: int | None
    delay: int | None
    events: bool
    labels: list[str]

class Parameter:
    name: str
    value: float
    min: float
    max: float
    unit: str

class Pipeline:
    files: list[Path]
    inputs: list[Port]
    outputs: list[Port]
    parameters: list[Parameter]
    pulse: int
    stream_bytes: int
    # pulse/plan/plan.h explains these three.
    identity: int
    period: int
    receptive_field: int
    can_be_cut: bool
    long_pulse: int

class Stream:
    def __init__(self, pipeline: Pipeline, /) -> None: ...
    def push(self, arrays: list[NDArray[Any]], last: bool, /) -> list[Any]: ...
    def active(self, output: int, /) -> list[Any]: ...
    def save(self) -> bytes: ...
    def restore(self, state: bytes, /) -> None: ...
    def restore_file(self, path: Path, /) -> None: ...
    def reset(self) -> None: ...
    def received(self, input: int, /) -> int: ...
    def delivered(self, output: int, /) -> int: ...
    def non_finite_count(self) -> int: ...
    def restart_count(self) -> int: ...
    def non_finite_output_count(self) -> int: ...
    def warnings(self) -> list[str]: ...
    def was_too_short(self) -> bool: ...
    def set(self, parameter: int, value: float, ramp: int, /) -> bool: ...
    def get(self, parameter: int, /) -> float: ...
    def changed_at(self, parameter: int, /) -> int | None: ...

class Batch:
    def __init__(self, pipeline: Pipeline, /) -> None: ...
    def push(self, items: list[tuple[Stream, list[NDArray[Any]], bool]], /) -> list[list[Any] | Error]: ...

class TimeBase:
    def __init__(
        self, width: int, policy: str, longest_gap: int, rate: float, resamples: bool, /
    ) -> None: ...
    def add_numbered(self, start: int, values: NDArray[Any], /) -> None: ...
    def add_timed(self, position: float, values: NDArray[Any], /) -> None: ...
    def end_part(self) -> None: ...
    def source_period(self) -> float | None: ...
    def wrong_rate(self) -> float | None: ...
    def take(self, most: int, /) -> tuple[int, bool, bytes] | None: ...
    def take_gaps(self) -> list[tuple[int, int, str]]: ...
    def save(self) -> bytes: ...
    def restore(self, state: bytes, /) -> None: ...

class FitOptions:
    train: list[str]
    freeze: list[str]
    loss: str
    pre_emphasis: float
    learning_rate: float
    steps: int
    batch: int
    segment: int | None
    held_out: float
    patience: int
    seed: int
    threads: int | None
    latency: int | None
    align: bool

class Checkpoint:
    step: int
    training: float | None
    held_out: float
    error_to_signal: float

class FitResult:
    steps: int
    latency: int
    curve: list[Checkpoint]
    best: Checkpoint
    stopped: bool
    diverged: bool
    text: bytes
    arrays: dict[str, tuple[list[int], str, bytes]]
    def describe_divergence(self, options: FitOptions, /) -> str: ...
    def describe_doubt(self) -> str | None: ...

class Trainable:
    def fit(
        self,
        takes: list[list[tuple[str, NDArray[Any]]]],
        options: FitOptions,
        progress: Callable[[int, float], object],
        /,
    ) -> FitResult: ...
    def format_files(self, path: Path, moved: dict[Path, Path], /) -> tuple[bytes, bytes]: ...

def load_trainable(
    path: Path, options: Options, files: dict[Path, bytes], tensors: dict[str, NDArray[Any]], seed: int, /
) -> Trainable: ...
def load(
    path: Path, options: Options, files: dict[Path, bytes], tensors: dict[str, NDArray[Any]], /
) -> Pipeline: ...
def replace_file(path: Path, data: bytes, /) -> None: ...
def suggest(unknown: str, known: list[str], /) -> str: ...
def wav_header(channels: int, rate: int, frames: int, /) -> bytes: ...
