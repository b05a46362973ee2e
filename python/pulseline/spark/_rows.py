"""Making one signal of a key's rows, which may repeat, overlap or leave gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Gap = Literal["zeros", "hold", "reset"]

# Up to here a float64 holds each number, and that is how pandas holds a column of integers with nulls.
MOST_FRAMES = 2**53


class Block(NamedTuple):
    """Consecutive frames, as [time, values]."""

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


def read_row(key: object, start: float | None, samples: NDArray[Any], width: int) -> Block | Notice:
    """The row's frames, each of `width` values, or what is wrong with it. A null start may be a NaN."""
    if start is None or start != start:
        return Notice(None, "its start is null; give the number of the row's first frame", is_fault=True)
    if key is None:
        fault = "its key is null; give each row the key of its signal"
    elif not 0 <= start < MOST_FRAMES:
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

    @property
    def longest_filled(self) -> int:
        return 0 if self.gap == "reset" else self.max_gap


@dataclass
class Joiner:
    """Takes blocks in order of their starts, and passes on each frame once."""

    policy: GapPolicy
    last: Block | None = None
    """The last frame that was passed on."""

    def add(self, block: Block) -> Iterator[Block | Notice | Reset]:
        if self.last is not None:
            missing = block.start - self.last.end
            if missing > self.policy.longest_filled:
                yield self._gap_before(block, missing, "the stream was reset")
                yield Reset()
            elif missing > 0:
                filling = "zeros stand" if self.policy.gap == "zeros" else "the frame before it stands"
                yield self._gap_before(block, missing, f"{filling} in")
                yield from self.fill_to(block.start)
            elif missing < 0:
                block = block.between(self.last.end, block.end)
        if len(block.frames):
            self.last = Block(block.end - 1, block.frames[-1:])
            yield block

    def fill_to(self, end: int) -> Iterator[Block]:
        if self.last is not None and self.last.end < end:
            start, frame = self.last.end, self.last.frames
            frame = frame if self.policy.gap == "hold" else np.zeros_like(frame)
            self.last = Block(end - 1, frame)
            yield Block(start, np.broadcast_to(frame, (end - start, frame.size)))

    @staticmethod
    def _gap_before(block: Block, missing: int, remedy: str) -> Notice:
        frames = "1 frame" if missing == 1 else f"{missing} frames"
        return Notice(block.start, f"a gap of {frames} from frame {block.start - missing}; {remedy}")
