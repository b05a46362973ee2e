"""A streaming key whose sensor counts its frames from 0 again."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pulseline.spark._rows import Block

OPENING_VALUES = 64
RESTARTED = "the key's rows count from 0 again; a new signal begins, and its frames are numbered from here"
LATE = "the row is from before the key's restart, and came too late; it is dropped"


@dataclass
class Restarts:
    """Tells a key's signals apart, and numbers each on from the last, so that no number is used twice.

    If a sensor restarts after the frames 0 to 299, `offset` becomes 300, and its next frame 0 is the key's
    frame 300. The methods take rows in order of their starts, in the sensor's own numbers.
    """

    offset: int = 0
    old_end: int = 0
    """Where the signal before this one ended, in its own numbers."""
    opening: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The first values of this signal's row with the start 0, once that has come."""

    def is_restart(self, row: Block) -> bool:
        return row.start == 0 and not self._repeats_opening(row)

    def split(self, rows: list[Block], old_end: int) -> tuple[list[Block], list[Block]]:
        """The old signal's rows and the new one's, from a micro-batch with a restart.

        Spark keeps no order within it, so a row goes to the signal whose end is nearer. If the old one has
        got to 280, rows of 10 frames at 0, 10 and 30 are new, and those at 270 and 290 are old.
        """
        old, new, new_end = [], [], 0
        for row in rows:
            if self._repeats_opening(row) or row.start - new_end > abs(row.start - old_end):
                old.append(row)
            else:
                new.append(row)
                new_end = max(new_end, row.end)
        return old, new

    def begin_signal(self, offset: int) -> None:
        self.offset, self.old_end, self.opening = offset, offset - self.offset, np.empty(0)

    def is_late(self, row: Block, end: int, reorder: int) -> bool:
        """Whether the row is near the old signal's end and far past this one's. If it were taken for the
        far side of a gap, all the rows up to there would be dropped as repeats."""
        return self.offset > 0 and row.start > end + reorder and abs(row.start - self.old_end) <= reorder

    def renumber(self, row: Block) -> Block:
        if row.start == 0 and not self.opening.size:
            self.opening = row.frames.ravel()[:OPENING_VALUES].astype(np.float64)
        return Block(self.offset + row.start, row.frames)

    def _repeats_opening(self, row: Block) -> bool:
        if row.start != 0 or not self.opening.size:
            return False
        values = row.frames.ravel()[: self.opening.size]
        return np.array_equal(values, self.opening[: values.size], equal_nan=True)
