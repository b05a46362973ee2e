"""One key of a streaming table, which lives as bytes between micro-batches."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np

from pulseline._native import Error
from pulseline._pipeline import Pipeline
from pulseline.spark._rows import Block, GapPolicy, Joiner, Notice
from pulseline.spark._runner import Result, Run, Runner, input_width

# docs/scaling.md describes the format.
MAGIC = b"\x89PLK\r\n\x1a\n"
VERSION = 1
PREFACE = struct.Struct("<8sQ")
HEADER = struct.Struct("<Qqqqqq")
BLOCK_HEADER = struct.Struct("<qq")
NONE = -1
START_AFRESH = "start the query with a new checkpoint folder"


class LiveKey:
    """Puts rows in order as they come. Missing frames are waited for until a row comes that starts at least
    `reorder` frames after them. Those before a key's first row count as missing too."""

    def __init__(self, pipeline: Pipeline, policy: GapPolicy, reorder: int, state: bytes | None) -> None:
        self._pipeline = pipeline
        self._reorder = reorder
        self._joiner = Joiner(policy)
        self._runner = Runner(pipeline)
        self._first = NONE
        self._held: list[Block] = []
        if state is not None:
            self._restore(state)

    @property
    def holds_rows(self) -> bool:
        return bool(self._held)

    def add(self, rows: Iterable[Block]) -> Iterator[Result]:
        self._held = sorted([*self._held, *rows], key=lambda block: block.start)
        if self._held:
            yield from self._release(waited_until=self._held[-1].start - self._reorder)

    def stop_waiting(self) -> Iterator[Result]:
        if self._held:
            yield from self._release(waited_until=self._held[-1].start)

    def flush(self) -> Iterator[Result]:
        yield from self.stop_waiting()
        yield from self._runner.flush()

    def _release(self, waited_until: int) -> Iterator[Result]:
        blocks, self._held = self._held, []
        for block in blocks:
            if block.start > max(self._joiner.last.end if self._joiner.last else 0, waited_until):
                self._hold(block)
                continue
            if self._first == NONE:
                self._first = block.start
            if block.start < self._first:
                yield Notice(
                    block.start, f"the key had begun at frame {self._first}; earlier ones are dropped"
                )
            yield from self._runner.take(self._joiner.add(block))

    def _hold(self, block: Block) -> None:
        """Keeps only new frames, so that repeats cannot make the state grow."""
        if not self._held or block.end > self._held[-1].end:
            self._held.append(block)

    def save(self) -> bytes:
        run, last = self._runner.run, self._joiner.last
        stream = run.stream.save() if run else b""
        blocks = [last, *self._held] if last else self._held
        parts = [
            PREFACE.pack(MAGIC, VERSION),
            HEADER.pack(
                self._pipeline._native.identity,
                self._first,
                run.origin if run else NONE,
                self._runner.next_output,
                len(stream),
                len(blocks),
            ),
            stream,
        ]
        for start, frames in blocks:
            parts += [BLOCK_HEADER.pack(start, len(frames)), frames.astype(self._stored_type).tobytes()]
        return b"".join(parts)

    @property
    def _stored_type(self) -> np.dtype[np.floating]:
        return self._pipeline.dtype.newbyteorder("<")

    def _restore(self, state: bytes) -> None:
        if len(state) < PREFACE.size + HEADER.size or not state.startswith(MAGIC):
            raise Error(f"its state is not pulseline's; {START_AFRESH}")
        if (version := PREFACE.unpack_from(state)[1]) != VERSION:
            raise Error(f"its state has version {version}, and this pulseline reads {VERSION}; upgrade it")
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
        except (struct.error, ValueError):
            raise Error(f"its state is cut short; {START_AFRESH}") from None
        if origin != NONE:
            run = Run(self._pipeline.stream(), origin)
            run.stream.restore(stream)
            self._runner = Runner(self._pipeline, next_output, run)
            self._joiner.last = self._held.pop(0)
