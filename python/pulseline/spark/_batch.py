"""Batch tables. Spark sorts the rows, spilling as it needs to, and a task streams through them once."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from pulseline.spark._job import Job, ResultRows
from pulseline.spark._pieces import Cutting, Piece, run_piece
from pulseline.spark._rows import MOST_FRAMES, Block, GapPolicy, Notice, read_row
from pulseline.spark._runner import input_width, run_whole

BATCH_VALUES = 1 << 21


def process_batch(rows: DataFrame, job: Job, cutting: Cutting | None) -> DataFrame:
    if cutting is None:
        ordered = rows.repartition("key").sortWithinPartitions("key", "start")
    else:
        pieces = _cut(rows, cutting, input_width(job.parcel.open()), job.policy)
        ordered = pieces.repartition("key", "piece").sortWithinPartitions("key", "piece", "row_start")
    return ordered.drop("row_start").mapInArrow(partial(run_partition, job, cutting), job.schema())


def _cut(rows: DataFrame, cutting: Cutting, width: int, policy: GapPolicy) -> DataFrame:
    """Gives each piece of a long key its part of each row. Other rows stay whole, and their piece is null."""
    start, size, origin = sql.col("start"), sql.size("samples"), sql.col("origin")
    longest_filled = policy.longest_filled
    length = (size / width).cast("long")
    is_sound = start.between(0, MOST_FRAMES - 1) & (size % width == 0)

    # A search for NaN finds null if there is a null.
    has_no_nan = sql.coalesce(~sql.array_contains("samples", float("nan")), sql.lit(False))
    is_finite = has_no_nan & (sql.array_max("samples") < math.inf) & (sql.array_min("samples") > -math.inf)

    earlier = Window.partitionBy("key").orderBy("start").rowsBetween(Window.unboundedPreceding, -1)
    long_keys = (
        rows.where(is_sound)
        .select("key", "start", (start + length).alias("end"), is_finite.alias("is_finite"))
        .withColumn("gap", sql.coalesce(start - sql.max("end").over(earlier), sql.lit(0)))
        .groupBy("key")
        .agg(
            sql.min("start").alias("origin"),
            sql.max("end").alias("end"),
            sql.max("gap").alias("gap"),
            sql.min("is_finite").alias("is_finite"),
        )
        # After a reset, the output's numbers depend on all that came before. And the neighbours
        # of a NaN may be in any row.
        .where(
            (sql.col("end") - origin > cutting.frames)
            & (sql.col("gap") <= longest_filled)
            & sql.col("is_finite")
        )
        .drop("gap", "is_finite")
    )

    def piece_at(frame: Any) -> Any:
        inside = sql.greatest(origin, sql.least(frame, sql.col("end") - 1))
        return sql.call_function("div", inside - origin, sql.lit(cutting.frames))

    # A row also goes to the pieces that a gap beside it could reach. They get just its nearest frame.
    reach = start + length + longest_filled + cutting.lead
    pieces = sql.sequence(piece_at(start - policy.longest_bridged - cutting.trail), piece_at(reach))
    piece = sql.col("piece")
    own_start = origin + piece * cutting.frames
    first = sql.greatest(sql.lit(0), sql.least(own_start - cutting.lead - start, length - 1))
    end = sql.greatest(first + 1, sql.least(own_start + cutting.frames + cutting.trail - start, length))
    part = sql.slice("samples", (first * width + 1).cast("int"), ((end - first) * width).cast("int"))
    return (
        rows.join(sql.broadcast(long_keys), "key", "left")
        .withColumn("piece", sql.explode_outer(sql.when(is_sound & origin.isNotNull(), pieces)))
        .select(
            "key",
            sql.when(piece.isNull(), start).otherwise(start + first).alias("start"),
            sql.when(piece.isNull() | (end - first == length), sql.col("samples"))
            .otherwise(part)
            .alias("samples"),
            "piece",
            "origin",
            "end",
            start.alias("row_start"),
        )
    )


def run_partition(
    job: Job, cutting: Cutting | None, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    pipeline, schema, found = job.parcel.open(), to_arrow_schema(job.schema()), ResultRows(job)
    rows = (row for batch in batches for row in _rows_in(batch, input_width(pipeline), job.is_timed))
    for (key, piece), group in groupby(rows, itemgetter(0)):
        blocks: Iterable[Any] = map(itemgetter(1), group)
        if cutting and piece:
            results = run_piece(pipeline, job.policy, cutting, piece, blocks)
        else:
            results = run_whole(pipeline, job.policy, blocks)
        for result in results:
            found.add(key, result)
            if found.size >= BATCH_VALUES:
                yield pa.RecordBatch.from_pydict(found.take(), schema)
    if found.size:
        yield pa.RecordBatch.from_pydict(found.take(), schema)


def _rows_in(
    batch: pa.RecordBatch, width: int, is_timed: bool
) -> Iterator[tuple[tuple[Any, Piece | None], Block | Notice]]:
    """Rows that follow each other come as one, so that even rows of one frame cost little."""
    if not batch.num_rows:
        return
    keys = np.array(batch["key"].to_pylist(), object)
    starts = batch["start"].to_numpy(zero_copy_only=False)
    offsets = batch["samples"].offsets.to_numpy()
    values = batch["samples"].values.to_numpy(zero_copy_only=False)
    is_cut = "piece" in batch.column_names
    pieces = batch["piece"].fill_null(-1).to_numpy() if is_cut else np.full(len(keys), -1)

    lengths, spare = np.divmod(np.diff(offsets), width)
    is_sound = (spare == 0) & (starts >= 0) & (starts < MOST_FRAMES) & np.array(batch["key"].is_valid())
    follows = is_sound[:-1] & is_sound[1:] & (starts[:-1] + lengths[:-1] == starts[1:])
    follows &= (keys[:-1] == keys[1:]) & (pieces[:-1] == pieces[1:]) & (not is_timed)
    for first, end in pairwise([0, *(np.flatnonzero(~follows) + 1).tolist(), len(keys)]):
        piece = None
        if pieces[first] >= 0:
            piece = Piece(*(batch[name][first].as_py() for name in ("piece", "origin", "end")))
        samples = values[offsets[first] : offsets[end]]
        yield (keys[first], piece), read_row(keys[first], starts[first], samples, width, is_timed)
