"""Cutting a long signal into pieces that overlap, and whose results join to that of the whole."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from pulseline._pipeline import Pipeline
from pulseline.spark._joiner import Joiner
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import Result, Runner, input_width, output_of

PIECE_VALUES = 1 << 20
PIECE_TO_OVERLAP = 16
LONGEST_DIRECT_FIR = 256
LARGEST_FFT_BLOCK = 16384


@dataclass(frozen=True)
class Cutting:
    """Piece k answers for `frames` frames from k * frames after the key's first, and reads `lead` frames
    before those and `trail` after. Both `frames` and `lead` are whole periods of the strides."""

    frames: int
    lead: int
    trail: int


def cutting_for(pipeline: Pipeline, frames: int | None) -> Cutting | None:
    """None if the pipeline's memory has no end."""
    plan, output = pipeline._native, output_of(pipeline)
    if not plan.can_be_cut or output.lookahead is None:
        return None

    unit = _alignment(plan.period, plan.receptive_field)

    def aligned(count: int) -> int:
        return -(-count // unit) * unit

    lead = aligned(plan.receptive_field + output.lookahead + plan.period)
    if frames is None:
        frames = max(PIECE_VALUES // input_width(pipeline), PIECE_TO_OVERLAP * (lead + output.lookahead))
    return Cutting(aligned(frames), lead, output.lookahead)


def _alignment(period: int, receptive_field: int) -> int:
    """A long FIR's FFT blocks begin at multiples of a power of two, and elsewhere its rounding would differ.
    Pieces keep to those too, unless that would make them huge."""
    if receptive_field <= LONGEST_DIRECT_FIR:
        return period
    both = math.lcm(period, min(1 << receptive_field.bit_length() - 1, LARGEST_FFT_BLOCK))
    return both if both <= PIECE_VALUES // PIECE_TO_OVERLAP else period


@dataclass(frozen=True)
class Piece:
    number: int
    origin: int
    """The key's first frame. The stream is not reset from there to `end`."""
    end: int


def run_piece(
    pipeline: Pipeline, policy: GapPolicy, cutting: Cutting, piece: Piece, rows: Iterable[Block]
) -> Iterator[Result]:
    """The piece's share of its key's result.

    `rows` are in order of their starts. They hold what there is of the frames that the piece reads, and the
    last frame before any gap among those, and for a bridge the first after it. None is a NaN.
    """
    own_start = piece.origin + piece.number * cutting.frames
    own_end = min(own_start + cutting.frames, piece.end)
    start, end = max(own_start - cutting.lead, piece.origin), min(own_end + cutting.trail, piece.end)
    ratio = output_of(pipeline).ratio
    first_output, end_output = math.ceil(own_start * ratio), math.ceil(own_end * ratio)

    def joined() -> Iterator[Block | Notice]:
        joiner = Joiner(policy, input_width(pipeline))
        for row in rows:
            for step in joiner.add(row):
                if isinstance(step, Block):
                    # Apart, so that no notice about a block concerns two pieces.
                    yield from (step.between(*span) for span in pairwise([start, own_start, own_end, end]))
                elif isinstance(step, Notice):
                    yield step
        yield from (block.between(start, end) for block in joiner.fill_to(end))

    def results() -> Iterator[Result]:
        runner = Runner(pipeline)
        yield from runner.take(step for step in joined() if isinstance(step, Notice) or len(step.frames))
        if end == piece.end:
            yield from runner.flush()

    for result in results():
        if isinstance(result, Block):
            share = result.between(first_output, result.end if own_end == piece.end else end_output)
            if len(share.frames):
                yield share
        elif isinstance(result, Notice) and result.start is not None and own_start <= result.start < own_end:
            yield result
