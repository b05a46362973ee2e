"""Making one signal of a key's rows, which may repeat, overlap or leave gaps."""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pulseline import _native
from pulseline.spark._rows import Block, Epoch, GapPolicy, Notice, Reset

# The most values in one push and in one row of the result, unless a single frame has more.
BLOCK_VALUES = 1 << 18
MICROSECONDS = 1_000_000
FILLINGS = {
    "bridge": "a line between its neighbours stands in",
    "zeros": "zeros stand in",
    "hold": "the frame before it stands in",
    "reset": "the stream was reset",
}
SHARED_TIME = (
    "two different rows have this time, and Spark keeps no order among them; "
    "give finer times, or put all the frames of one time in one row"
)
SHARED_FRAME = (
    "two rows have different samples for this frame, and Spark keeps no order among them; "
    "if the sensor counted from 0 again, give each of its runs a key of its own"
)

Step = Block | Notice | Reset | Epoch


class Joiner:
    """Takes rows in order of their starts, and passes on each frame once.

    The work is done by the time base that tables and MQTT use, so the same rows give the same frames here.
    """

    def __init__(self, policy: GapPolicy, width: int) -> None:
        self.policy = policy
        self.base = _native.TimeBase(width, policy.gap, policy.max_gap, policy.rate or 1, policy.resamples)
        self._width = width
        self.epoch: int | None = None
        """For rows with times, that of the first."""
        self.last_start = 0
        self.last_checksum = 0
        """Of the last timed row's values, to tell its repeats from other rows of the same time."""
        self.next_start: int | None = None
        """The start that a row would have if it followed the last with no gap."""
        self.furthest: Block | None = None
        """The numbered row that reaches furthest. A later row can overlap no frame that this one lacks."""

    @property
    def frame_length(self) -> float:
        """In the unit of the rows' starts."""
        return MICROSECONDS / self.policy.rate if self.policy.rate else 1

    @property
    def source_frame_length(self) -> float:
        """Likewise, before resampling. It is 0 while the key's rate is being measured."""
        return self.frame_length * (self.base.source_period() or 0) if self.policy.rate else 1

    def add(self, row: Block) -> Iterator[Step]:
        if self.policy.rate:
            yield from self._add_timed(row, self.policy.rate)
            return
        yield from self._check_overlap(row)
        if self.next_start is not None:
            row = row.between(self.next_start, row.end)
        if len(row.frames):
            self.next_start = row.end
            yield from self._non_finite_in(row, row.start)
        # In slices, since a row may be huge.
        for start in range(row.start, row.end, self._most_frames):
            self.base.add_numbered(start, _flat(row.between(start, start + self._most_frames)))
            yield from self._ready()

    def finish(self) -> Iterator[Step]:
        """Gives the frames that were waiting for a later row."""
        if self.epoch is not None:
            yield Epoch(self.epoch)
        self.base.end_part()
        yield from self._ready()

    def fill_to(self, end: int) -> Iterator[Block]:
        """Fills the start of a gap whose end is not at hand, which a bridge would need."""
        if self.next_start is not None and self.next_start < end:
            self.base.add_numbered(end - 1, np.full(self._width, np.nan))
        yield from (step for step in self.finish() if isinstance(step, Block))

    def _check_overlap(self, row: Block) -> Iterator[Notice]:
        earlier = self.furthest
        if earlier is None or row.end > earlier.end:
            self.furthest = row
        if earlier is None or row.start >= earlier.end:
            return
        first, old = earlier.between(row.start, row.end)
        new = row.between(first, earlier.end).frames
        differs = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=1)
        if differs.any():
            yield Notice(first + int(differs.argmax()), SHARED_FRAME, is_fault=True)

    def _add_timed(self, row: Block, rate: float) -> Iterator[Step]:
        checksum = zlib.crc32(_flat(row).data)
        if self.next_start is not None and row.start <= self.last_start:
            if row.start == self.last_start and checksum != self.last_checksum:
                frame = round((row.start - (self.epoch or 0)) / self.frame_length)
                yield Notice(frame, SHARED_TIME, is_fault=True)
            return
        if self.epoch is None:
            self.epoch = row.start
        position = (row.start - self.epoch) / self.frame_length
        was_wrong = self.base.wrong_rate()
        self.base.add_timed(position, _flat(row))
        self.last_start, self.last_checksum = row.start, checksum
        self.next_start = row.start + round(len(row.frames) * self.source_frame_length)
        yield Epoch(self.epoch)
        yield from self._non_finite_in(row, round(position))
        wrong = self.base.wrong_rate()
        if wrong and not was_wrong:
            cause = f"its times advance at about {wrong * rate:.3g} Hz, and the pipeline takes {rate:g} Hz"
            remedy = "load it with resample=True"
            if self.policy.resamples:
                remedy = "correct the times, since resample=True changes a rate by at most 1000 times"
            yield Notice(round(position), f"{cause}; {remedy}", is_fault=True)
            yield Reset()
        yield from (step for step in self._ready() if not wrong)

    @property
    def _most_frames(self) -> int:
        return max(1, BLOCK_VALUES // self._width)

    def _non_finite_in(self, row: Block, first: int) -> Iterator[Notice]:
        is_finite = np.isfinite(row.frames)
        if count := is_finite.size - np.count_nonzero(is_finite):
            samples = "1 sample is" if count == 1 else f"{count} samples are"
            outcome = {"bridge": "bridged", "zeros": "read as zero"}.get(self.policy.gap, "held from before")
            frame = first + int(is_finite.all(axis=1).argmin())
            yield Notice(frame, f"{samples} null, NaN or infinite; each was {outcome}")

    def _ready(self) -> Iterator[Step]:
        yield from self._gaps()
        while taken := self.base.take(self._most_frames):
            start, begins_part, values = taken
            if begins_part:
                yield Reset()
            yield Block(start, np.frombuffer(values).reshape(-1, self._width))
        yield from self._gaps()  # Those among rows that waited for a new rate.

    def _gaps(self) -> Iterator[Notice]:
        for frame, missing, policy in self.base.take_gaps():
            frames = "1 frame" if missing == 1 else f"{missing} frames"
            yield Notice(frame + missing, f"a gap of {frames} from frame {frame}; {FILLINGS[policy]}")


def _flat(block: Block) -> NDArray[np.float64]:
    return np.ascontiguousarray(block.frames, np.float64).ravel()
