"""Streaming tables. Spark keeps each key's state, and commits it together with each micro-batch."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from pulseline._native import Error
from pulseline.spark._job import Job, ResultRows
from pulseline.spark._live import LiveKey
from pulseline.spark._rows import Block, read_row
from pulseline.spark._runner import input_width

Idle = Literal["save", "flush"]


@dataclass(frozen=True)
class Waiting:
    reorder: int
    idle: Idle
    idle_timeout: float | None


def process_stream(rows: DataFrame, job: Job, waiting: Waiting) -> DataFrame:
    # With timeouts, Spark runs micro-batches even without data, and a query never comes to rest.
    timeout = GroupStateTimeout.ProcessingTimeTimeout if waiting.idle_timeout else GroupStateTimeout.NoTimeout
    advance: Any = partial(advance_key, job, waiting)
    return rows.groupBy("key").applyInPandasWithState(
        advance, job.schema(), "state binary", "append", timeout
    )


def advance_key(
    job: Job, waiting: Waiting, keys: tuple[Any], tables: Iterable[pd.DataFrame], state: GroupState
) -> Iterator[pd.DataFrame]:
    key = None if pd.isna(keys[0]) else keys[0].item() if isinstance(keys[0], np.generic) else keys[0]
    pipeline, found = job.parcel.open(), ResultRows(job)
    try:
        live = LiveKey(pipeline, job.policy, waiting.reorder, bytes(state.get[0]) if state.exists else None)
    except Error as error:
        raise Error(f"key {key!r}: {error}") from None

    if not state.hasTimedOut:
        blocks, width = [], input_width(pipeline)
        for start, samples in chain.from_iterable(zip(table["start"], table["samples"]) for table in tables):
            row = read_row(
                key,
                None if pd.isna(start) else start,
                np.asarray(samples, pipeline.dtype),
                width,
                job.is_timed,
            )
            if isinstance(row, Block):
                blocks.append(row)
            else:
                found.add(key, row)
        results = live.add(blocks)
    else:
        results = live.flush() if waiting.idle == "flush" else live.stop_waiting()
    for result in results:
        found.add(key, result)

    if state.hasTimedOut and waiting.idle == "flush":
        state.remove()
    else:
        state.update((live.save(),))
        if waiting.idle_timeout and (waiting.idle == "flush" or live.holds_rows):
            state.setTimeoutDuration(math.ceil(1000 * waiting.idle_timeout))
    if found.size:
        yield pd.DataFrame(found.take(), dtype=object)
