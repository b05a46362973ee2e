"""`process`: its arguments, and the table's columns."""

import math
import warnings
from numbers import Integral, Real
from typing import get_args

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from pulseline._native import Error
from pulseline._ports import unknown_name
from pulseline.spark._batch import process_batch
from pulseline.spark._job import Job
from pulseline.spark._joiner import MICROSECONDS
from pulseline.spark._parcel import PipelineOrPath, pack
from pulseline.spark._pieces import cutting_for
from pulseline.spark._rows import MOST_FRAMES, Gap, GapPolicy
from pulseline.spark._streaming import Idle, Waiting, process_stream

MAX_GAP_SECONDS = 10
REORDER_SECONDS = 10
FLUSH_AFTER_SECONDS = 300
# For those defaults, if the pipeline states no rate.
ASSUMED_RATE = 1000


def process(
    table: DataFrame,
    pipeline: PipelineOrPath,
    *,
    key: str = "key",
    start: str = "start",
    samples: str = "samples",
    time: str | None = None,
    report: str | None = None,
    gap: Gap = "bridge",
    max_gap: int | None = None,
    piece: int | None = None,
    reorder: int | None = None,
    idle: Idle = "save",
    idle_timeout: float | None = None,
) -> DataFrame:
    """Runs each key's signal through the pipeline. The table may be a batch or a streaming one.

    The result is the pipeline's first output, under the same three names. Events have the columns `end` and
    `value` in place of the samples, and among several channels `channel`.

    Args:
        key: The column that tells the signals apart: a string, an integer or bytes.
        start: The column with the number of a row's first frame.
        samples: The column with a row's frames, flattened.
        time: In place of `start`, the column with the time of a row's first frame: a timestamp, or seconds.
            The result then has `time`, in seconds from the key's first frame, and perhaps `timestamp`.
            If the pipeline was loaded with `resample=True`, each key may have its own rate.
        report: A column to add, for rows that tell of gaps and bad rows. Without it, a gap is logged and a
            bad row is an error.
        gap: What stands in for missing frames and NaNs: a line between their neighbours ("bridge"),
            "zeros", the frame before ("hold"), or nothing ("reset").
        max_gap: A gap of more frames always resets the stream. By default, 10 seconds of them.
        piece: For a batch table, the frames in each piece of a long key; 0 keeps every key whole.
        reorder: For a streaming table, by how many frames a row may be late. By default, 10 seconds of them.
        idle: Whether an idle key is kept ("save"), or ended and forgotten ("flush").
        idle_timeout: The seconds without rows that make a key idle. By default 300 for "flush", else never.
    """
    if gap not in get_args(Gap):
        raise unknown_name("gap policy", gap, get_args(Gap))
    if idle not in get_args(Idle):
        raise unknown_name("idle policy", idle, get_args(Idle))
    if idle_timeout is not None and not _is_a_duration(idle_timeout):
        raise Error(f"idle_timeout: it is {idle_timeout!r}; give a number of seconds above 0")

    parcel = pack(pipeline, held_edges={""}) if time else pack(pipeline)
    loaded = parcel.open()
    if any(port.ratio != 1 for port in loaded.inputs.values()):
        raise Error("the pipeline's inputs have different rates, so no row can hold them; give them one rate")
    stated_rate = next(iter(loaded.inputs.values())).rate
    if time and not stated_rate:
        raise Error("time: the pipeline states no rate; give it one, as in pulseline.load(path, rate=100)")
    rate = stated_rate or ASSUMED_RATE
    max_gap = _frames("max_gap", max_gap, MAX_GAP_SECONDS * rate)
    policy = GapPolicy(gap, max_gap, rate if time else None, bool(loaded._recipe.options.get("resample")))
    reorder = _frames("reorder", reorder, REORDER_SECONDS * rate)
    piece = None if piece is None else _frames("piece", piece, 0)

    keys = _column(table, "key", key, (types.StringType, types.IntegralType, types.BinaryType), "a string")
    starts = (
        _microseconds(table, time)
        if time
        else _column(table, "start", start, (types.IntegralType,), "a long")
    )
    has_wall_clock = time is not None and not isinstance(table.schema[time].dataType, types.NumericType)
    job = Job(parcel, policy, table.schema[key].dataType, report is not None, has_wall_clock)
    arrays = _samples(table, samples).cast(types.ArrayType(job.sample_type()))
    rows = table.select(keys.alias("key"), starts.cast("long").alias("start"), arrays.alias("samples"))
    rows = rows.where(sql.size("samples") > 0)

    given = {"key": key, "start": start, "samples": samples, "report": report}
    names = [given.get(name) or name for name in job.schema().fieldNames()]
    if len(set(names)) < len(names):
        raise Error(f"the result's columns would be {names}; rename one of those that are alike")

    def named(result: DataFrame) -> DataFrame:
        if has_wall_clock:
            result = result.withColumn("timestamp", sql.timestamp_micros("timestamp"))
        return result.toDF(*names)

    if table.isStreaming:
        timeout = idle_timeout or (FLUSH_AFTER_SECONDS if idle == "flush" else None)
        return named(process_stream(rows, job, Waiting(reorder, idle, timeout)))
    if time:
        return named(process_batch(rows, job, None))
    cutting = None if piece == 0 else cutting_for(loaded, piece)
    if cutting is None and piece != 0:
        warnings.warn(
            "the pipeline is recurrent or sums up its whole input, so each key stays whole, in one task; "
            "pass piece=0 to accept that",
            stacklevel=2,
        )
    return named(process_batch(rows, job, cutting))


def _is_a_duration(seconds: object) -> bool:
    return isinstance(seconds, Real) and 0 < float(seconds) < 1e12


def _frames(name: str, given: object, default: float) -> int:
    if given is None:
        return math.ceil(default)
    if not isinstance(given, Integral) or not 0 <= int(given) < MOST_FRAMES:
        raise Error(f"{name}: it is {given!r}; give a whole number of frames, from 0 to 2^53")
    return int(given)


def _column(table: DataFrame, argument: str, name: str, kinds: tuple[type, ...], wanted: str) -> Column:
    if name not in table.columns:
        raise Error(f"{argument}: {unknown_name('column', name, table.columns)}")
    if not isinstance(kind := table.schema[name].dataType, kinds):
        raise Error(f"column {name!r}: its type is {kind.simpleString()}; make it {wanted}")
    return sql.col("`" + name.replace("`", "``") + "`")


def _microseconds(table: DataFrame, name: str) -> Column:
    kinds = (types.TimestampType, types.TimestampNTZType, types.NumericType)
    column = _column(table, "time", name, kinds, "a timestamp, or a number of seconds")
    if isinstance(table.schema[name].dataType, types.NumericType):
        return sql.round(column.cast("double") * MICROSECONDS).try_cast("long")
    return sql.unix_micros(column.cast("timestamp"))


def _samples(table: DataFrame, name: str) -> Column:
    column = _column(table, "samples", name, (types.ArrayType,), "an array of floats, as array() does")
    kind = table.schema[name].dataType
    if isinstance(kind, types.ArrayType) and not isinstance(kind.elementType, types.NumericType):
        raise Error(f"column {name!r}: its type is {kind.simpleString()}; make it one flat array of numbers")
    return column
