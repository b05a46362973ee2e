"""What measuring a row gives. Each finding is one line of the report."""

from dataclasses import dataclass
from enum import StrEnum


class Table(StrEnum):
    """The tables of comparisons, by the names that a page asks for them."""

    SMALL_MODELS = "small-models"
    LARGE_MODELS = "large-models"
    LONG_PULSES = "long-pulses"
    WHOLE_CLIPS = "whole-clips"
    SIGNAL_OPS = "signal-ops"
    ITSELF = "itself"
    THREADS = "threads"


@dataclass(frozen=True)
class Comparison:
    """Two times for the same work, each the median of the same rounds."""

    table: Table
    work: str
    pulse: int | None
    our_us: float
    rival: str = ""
    rival_us: float | None = None
    """None where no rival could be had, so that our time still shows."""
    distance: float | None = None
    """The largest difference between our output and a peer's, as a share of the peak."""


@dataclass(frozen=True)
class Pulses:
    """What a median hides: the slowest pulses, and the mean through a whole file."""

    work: str
    pulse: int
    p999_us: float
    run_us: float


@dataclass(frozen=True)
class Loading:
    work: str
    megabytes: float
    seconds: float


@dataclass(frozen=True)
class Refusal:
    """Why tract cannot pulsify a model."""

    work: str
    message: str


@dataclass(frozen=True)
class Omission:
    reason: str


Finding = Comparison | Pulses | Loading | Refusal | Omission
