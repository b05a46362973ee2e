"""Streaming one key's signal through the pipeline, and numbering what comes out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pulseline._pipeline import Pipeline
from pulseline._ports import Port
from pulseline._stream import Stream
from pulseline.spark._joiner import BLOCK_VALUES, Joiner, Step
from pulseline.spark._rows import Block, Epoch, GapPolicy, Notice, Reset


class Event(NamedTuple):
    start: int
    end: int
    value: float


class ChannelEvent(NamedTuple):
    start: int
    end: int
    value: float
    channel: int | str


Result = Block | Event | ChannelEvent | Notice | Epoch


def output_of(pipeline: Pipeline) -> Port:
    return next(iter(pipeline.outputs.values()))


def input_width(pipeline: Pipeline) -> int:
    """The values in a frame of a row, where several inputs lie side by side."""
    return sum(math.prod(port.shape) for port in pipeline.inputs.values())


def frames_a_push(pipeline: Pipeline) -> int:
    output = output_of(pipeline)
    values = max(input_width(pipeline), math.ceil(output.ratio * math.prod(output.shape)))
    frames = max(1, BLOCK_VALUES // values)
    return frames - frames % pipeline.pulse or frames


@dataclass
class Run:
    """A stream, from a key's first frame or from a reset."""

    stream: Stream
    origin: int
    """The key's number for the stream's first frame."""


class Runner:
    """Takes blocks that follow each other, except across a reset."""

    def __init__(self, pipeline: Pipeline, next_output: int = 0, run: Run | None = None) -> None:
        self.pipeline = pipeline
        self.next_output = next_output
        self.run = run
        self._output = output_of(pipeline)
        self._frames_a_push = frames_a_push(pipeline)

    def take(self, steps: Iterable[Step]) -> Iterator[Result]:
        for step in steps:
            if isinstance(step, Block):
                yield from self.push(step)
            elif isinstance(step, Reset):
                yield from self.flush()
            else:
                yield step

    def push(self, block: Block) -> Iterator[Result]:
        run = self.run = self.run or self._begin(block.start)
        for start in range(block.start, block.end, self._frames_a_push):
            part = block.between(start, start + self._frames_a_push)
            incidents = run.stream.restart_count + run.stream.non_finite_output_count
            yield from self._results(run, run.stream.push(self._by_input(part.frames)))
            if run.stream.restart_count + run.stream.non_finite_output_count > incidents:
                yield from (Notice(start, message) for message in run.stream._native.warnings())

    def flush(self) -> Iterator[Result]:
        if run := self.run:
            self.run = None
            yield from self._results(run, run.stream.flush())
            if run.stream._native.was_too_short():
                yield Notice(
                    run.origin, "the signal is too short to pad by reflection, so frames are missing"
                )

    def _begin(self, origin: int) -> Run:
        # A result that sums up a whole run takes the number of that run's first frame. And a padded tail may
        # reach past a short gap, yet no number may be used twice.
        self.next_output = max(self.next_output, math.ceil(origin * (self._output.ratio or 1)))
        return Run(self.pipeline.stream(), origin)

    def _by_input(self, frames: NDArray[Any]) -> dict[str, NDArray[Any]]:
        signals, first = {}, 0
        for name, port in self.pipeline.inputs.items():
            end = first + math.prod(port.shape)
            signals[name] = frames[:, first:end].reshape(len(frames), *port.shape)
            first = end
        return signals

    def _results(self, run: Run, ready: NDArray[Any]) -> Iterator[Result]:
        if self._output.events:
            for start, end, value, *channel in ready.tolist():
                event = Event(run.origin + start, run.origin + end, value)
                yield ChannelEvent(*event, channel[-1]) if channel else event
            return
        width = math.prod(self._output.shape)
        block = Block(self.next_output, ready.reshape(len(ready), width))
        self.next_output = block.end
        most = max(1, BLOCK_VALUES // max(1, width))
        for start in range(block.start, block.end, most):
            yield block.between(start, start + most)


def run_whole(pipeline: Pipeline, policy: GapPolicy, rows: Iterable[Block | Notice]) -> Iterator[Result]:
    """All of a key's result, from its rows in order of their starts."""
    joiner, runner = Joiner(policy, input_width(pipeline)), Runner(pipeline)
    for row in rows:
        yield from runner.take(joiner.add(row) if isinstance(row, Block) else [row])
    yield from runner.take(joiner.finish())
    yield from runner.flush()
