"""One key of a streaming table, which lives as bytes between micro-batches."""

import struct
from collections.abc import Iterable, Iterator
from operator import attrgetter

import numpy as np

from pulseline._native import Error
from pulseline._pipeline import Pipeline
from pulseline.spark._joiner import Joiner
from pulseline.spark._restarts import LATE, RESTARTED, Restarts
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import Result, Run, Runner, input_width

# docs/scaling.md describes the format.
MAGIC = b"\x89PLK\r\n\x1a\n"
VERSION = 2
PREFACE = struct.Struct("<8sQ")
HEADER = struct.Struct("<Qqqqqq")
BLOCK_HEADER = struct.Struct("<qq")
JOINER_HEADER = struct.Struct("<qqqqq")
RESTARTS_HEADER = struct.Struct("<qqqq")
NONE = -1
START_AFRESH = "start the query with a new checkpoint folder"
# More than a sender repeats after a lost connection.
ODD_RUN_OF_REPEATS = 32
ONLY_REPEATS = (
    f"the last {ODD_RUN_OF_REPEATS} rows were all dropped as repeats; "
    "if the sensor has restarted, its row with the start 0 was lost or is the same as the last time"
)


class LiveKey:
    """Puts rows in order as they come. Missing frames are waited for until a row comes that starts at least
    `reorder` frames after them. Those before a key's first row count as missing too."""

    def __init__(self, pipeline: Pipeline, policy: GapPolicy, reorder: int, state: bytes | None) -> None:
        self._pipeline = pipeline
        self._joiner = Joiner(policy, input_width(pipeline))
        self._reorder = round(reorder * self._joiner.frame_length)
        self._runner = Runner(pipeline)
        self._first = NONE
        self._held: list[Block] = []
        self._restarts = Restarts()
        self._repeats = 0
        if state is not None:
            self._restore(state)

    @property
    def holds_rows(self) -> bool:
        return bool(self._held)

    @property
    def _is_timed(self) -> bool:
        return self._joiner.policy.rate is not None

    def add(self, rows: Iterable[Block]) -> Iterator[Result]:
        ordered = sorted(rows, key=attrgetter("start"))
        if self._is_timed:
            self._held += ordered
        else:
            yield from self._add_numbered(ordered)
        self._held.sort(key=attrgetter("start"))
        if self._held:
            yield from self._release(waited_until=self._held[-1].start - self._reorder)

    def stop_waiting(self) -> Iterator[Result]:
        if self._held:
            yield from self._release(waited_until=self._held[-1].start)

    def flush(self) -> Iterator[Result]:
        yield from self.stop_waiting()
        yield from self._runner.take(self._joiner.finish())
        yield from self._runner.flush()

    @property
    def _end(self) -> int:
        """Of the rows that have come, in the sensor's own numbers."""
        return max([self._joiner.next_start or 0, *(row.end for row in self._held)]) - self._restarts.offset

    def _add_numbered(self, rows: list[Block]) -> Iterator[Result]:
        # A key that has not begun may still be waiting for its row with the start 0, which is no restart.
        has_begun = self._first != NONE or any(row.start > self._reorder for row in self._held)
        if has_begun and any(map(self._restarts.is_restart, rows)):
            old, rows = self._restarts.split(rows, self._end)
            self._held = sorted([*self._held, *map(self._restarts.renumber, old)], key=attrgetter("start"))
            yield from self._restart()
        end = self._end
        for row in rows:
            if self._restarts.is_late(row, end, self._reorder):
                yield Notice(row.start, LATE)
            else:
                self._held.append(self._restarts.renumber(row))
                end = max(end, row.end)

    def _restart(self) -> Iterator[Result]:
        yield from self.flush()
        self._first = self._joiner.next_start or 0
        self._restarts.begin_signal(self._first)
        self._joiner = Joiner(self._joiner.policy, input_width(self._pipeline))
        self._joiner.next_start = self._first
        yield Notice(self._first, RESTARTED)

    def _release(self, waited_until: int) -> Iterator[Result]:
        blocks, self._held = self._held, []
        for block in blocks:
            # Times jitter, so a row follows the last if no other would fit between them.
            slack = int(self._joiner.source_frame_length / 2)
            if block.start > max((self._joiner.next_start or 0) + slack, waited_until):
                self._hold(block)
                continue
            if self._first == NONE:
                self._first = block.start
            if block.start < self._first:
                first, start = (0, 0) if self._is_timed else (self._first, block.start)
                yield Notice(start, f"the key had begun at frame {first}; earlier ones are dropped")
            is_repeat = not self._is_timed and block.end <= (self._joiner.next_start or 0)
            self._repeats = self._repeats + 1 if is_repeat else 0
            if self._repeats == ODD_RUN_OF_REPEATS:
                yield Notice(block.start, ONLY_REPEATS)
            yield from self._runner.take(self._joiner.add(block))

    def _hold(self, block: Block) -> None:
        """Keeps only new frames, so that repeats cannot make the state grow."""
        last = self._held[-1] if self._held else None
        if last is None or (self._is_new(block) if self._is_timed else block.end > last.end):
            self._held.append(block)

    def _is_new(self, timed: Block) -> bool:
        """Rows that share a time are a fault, which the joiner tells of. Two of them are enough for that."""
        peers = [held for held in self._held[-2:] if held.start == timed.start]
        return len(peers) < 2 and all(peer.frames.tobytes() != timed.frames.tobytes() for peer in peers)

    def save(self) -> bytes:
        run, joiner, restarts = self._runner.run, self._joiner, self._restarts
        stream = run.stream.save() if run else b""
        parts = [
            PREFACE.pack(MAGIC, VERSION),
            HEADER.pack(
                self._pipeline._native.identity,
                self._first,
                run.origin if run else NONE,
                self._runner.next_output,
                len(stream),
                len(self._held),
            ),
            stream,
        ]
        for start, frames in self._held:
            parts += [BLOCK_HEADER.pack(start, len(frames)), frames.astype(self._stored_type).tobytes()]
        parts += [
            RESTARTS_HEADER.pack(restarts.offset, restarts.old_end, self._repeats, restarts.opening.size),
            restarts.opening.astype("<f8").tobytes(),
            JOINER_HEADER.pack(
                self._is_timed,
                joiner.next_start is not None,
                joiner.last_start,
                joiner.last_checksum,
                joiner.next_start or 0,
            ),
        ]
        return b"".join([*parts, joiner.base.save()])

    @property
    def _stored_type(self) -> np.dtype[np.floating]:
        return self._pipeline.dtype.newbyteorder("<")

    def _restore(self, state: bytes) -> None:
        if len(state) < PREFACE.size + HEADER.size or not state.startswith(MAGIC):
            raise Error(f"its state is not pulseline's; {START_AFRESH}")
        if (version := PREFACE.unpack_from(state)[1]) not in (1, VERSION):
            raise Error(
                f"its state has version {version}, and this pulseline reads up to {VERSION}; upgrade it"
            )
        identity, self._first, origin, next_output, size, count = HEADER.unpack_from(state, PREFACE.size)
        if identity != self._pipeline._native.identity:
            raise Error(f"its state is another pipeline's; go back to that one, or {START_AFRESH}")

        at = PREFACE.size + HEADER.size + size
        stream, width = state[at - size : at], input_width(self._pipeline)
        try:
            for _ in range(count):
                start, length = BLOCK_HEADER.unpack_from(state, at)
                values = np.frombuffer(state, self._stored_type, length * width, at + BLOCK_HEADER.size)
                self._held.append(Block(start, values.reshape(length, width)))
                at += BLOCK_HEADER.size + values.nbytes
            was_timed = False
            if version > 1:
                at += self._restore_restarts(state[at:])
                was_timed = self._restore_joiner(state[at:])
        except (struct.error, ValueError):  # Which includes the time base's Error.
            raise Error(f"its state is cut short; {START_AFRESH}") from None
        if was_timed != self._is_timed:
            raise Error(f"its state is of rows with {'times' if was_timed else 'numbers'}; {START_AFRESH}")
        self._runner.next_output = next_output
        if origin != NONE:
            self._runner.run = Run(self._pipeline.stream(), origin)
            self._runner.run.stream.restore(stream)
            if version == 1:  # Its first block is the last frame that was processed.
                last = self._held.pop(0)
                list(self._joiner.add(last._replace(frames=np.nan_to_num(last.frames, posinf=0, neginf=0))))
                self._joiner.furthest = None  # A repeat of that frame may have the NaN that it has lost.

    def _restore_restarts(self, state: bytes) -> int:
        """Returns the number of bytes that it read."""
        offset, old_end, self._repeats, size = RESTARTS_HEADER.unpack_from(state)
        opening = np.frombuffer(state, "<f8", size, RESTARTS_HEADER.size)
        self._restarts = Restarts(offset, old_end, opening)
        return RESTARTS_HEADER.size + opening.nbytes

    def _restore_joiner(self, state: bytes) -> bool:
        """Returns whether its rows had times."""
        was_timed, has_begun, last_start, last_checksum, next_start = JOINER_HEADER.unpack_from(state)
        self._joiner.last_start, self._joiner.last_checksum = last_start, last_checksum
        if has_begun:
            self._joiner.next_start = next_start
            self._joiner.epoch = self._first if was_timed else None
        self._joiner.base.restore(state[JOINER_HEADER.size :])
        return bool(was_timed)
