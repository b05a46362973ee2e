"""A key's rows, and what is said about them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

Gap = Literal["bridge", "zeros", "hold", "reset"]

# Up to here a float64 holds each number, and that is how pandas holds a column of integers with nulls.
MOST_FRAMES = 2**53


class Block(NamedTuple):
    """Consecutive frames, as [time, values]. In a row that has a time, `start` is that, in microseconds."""

    start: int
    frames: NDArray[Any]

    @property
    def end(self) -> int:
        return self.start + len(self.frames)

    def between(self, start: int, end: int) -> "Block":
        start = max(start, self.start)
        return Block(start, self.frames[start - self.start : max(end - self.start, 0)])


class Notice(NamedTuple):
    """What the user should know about the input at a frame."""

    start: int | None
    text: str
    is_fault: bool = False


class Reset:
    """The signal ends here, and the next block begins another."""


class Epoch(NamedTuple):
    """The time of the key's frame 0, for the results that follow."""

    microseconds: int


def read_row(
    key: object, start: float | None, samples: NDArray[Any], width: int, is_timed: bool = False
) -> Block | Notice:
    """The row's frames, each of `width` values, or what is wrong with it. A null start may be a NaN."""
    if is_timed and (start is None or not abs(start) < MOST_FRAMES):
        return Notice(None, "its time is null or out of range; give a timestamp, or seconds", is_fault=True)
    if start is None or start != start:
        return Notice(None, "its start is null; give the number of the row's first frame", is_fault=True)
    if key is None:
        fault = "its key is null; give each row the key of its signal"
    elif not is_timed and not 0 <= start < MOST_FRAMES:
        fault = "its start is not from 0 to 2^53; give the number of the row's first frame, not a time"
    elif len(samples) % width:
        fault = f"it has {len(samples)} samples, and a frame has {width}; give whole frames"
    else:
        return Block(int(start), samples.reshape(-1, width))
    return Notice(int(start), fault, is_fault=True)


@dataclass(frozen=True)
class GapPolicy:
    gap: Gap
    max_gap: int
    rate: float | None = None
    """If the rows have times and not numbers, the rate of the grid on which they are put."""
    resamples: bool = False
    """Whether those times may be at any rate."""

    @property
    def longest_filled(self) -> int:
        return 0 if self.gap == "reset" else self.max_gap

    @property
    def longest_bridged(self) -> int:
        return self.max_gap if self.gap == "bridge" else 0
