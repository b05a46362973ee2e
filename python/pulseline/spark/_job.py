"""What `process` was asked to do, as each task knows it, and the rows that it gives back."""

import logging
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types

from pulseline._native import Error
from pulseline.spark._joiner import MICROSECONDS
from pulseline.spark._parcel import Parcel
from pulseline.spark._rows import Block, Epoch, GapPolicy, Notice
from pulseline.spark._runner import Result, output_of

log = logging.getLogger("pulseline.spark")


@dataclass(frozen=True)
class Job:
    parcel: Parcel
    policy: GapPolicy
    key_type: types.DataType
    reports: bool
    """Whether notices become rows."""
    has_wall_clock: bool = False
    """Whether results get a `timestamp`, which tasks give in microseconds."""

    @property
    def is_timed(self) -> bool:
        return self.policy.rate is not None

    def sample_type(self) -> types.DataType:
        return types.FloatType() if self.parcel.open().dtype == "float32" else types.DoubleType()

    def schema(self) -> types.StructType:
        schema = types.StructType().add("key", self.key_type).add("start", types.LongType())
        output = output_of(self.parcel.open())
        if output.events:
            schema.add("end", types.LongType()).add("value", types.DoubleType())
            if output.channels > 1:
                schema.add("channel", types.StringType() if output.labels else types.LongType())
        else:
            schema.add("samples", types.ArrayType(self.sample_type()))
        if self.is_timed:
            schema.add("time", types.DoubleType())
        if self.reports:
            schema.add("report", types.StringType())
        return schema.add("timestamp", types.LongType()) if self.has_wall_clock else schema


class ResultRows:
    """Gathers results as the columns of the job's schema."""

    def __init__(self, job: Job) -> None:
        self._reports = job.reports
        self._names = job.schema().fieldNames()
        self._input_rate = job.policy.rate
        self._output_rate = output_of(job.parcel.open()).rate
        self._epoch = 0
        self._rows: list[dict[str, Any]] = []
        self.size = 0
        """Roughly, in values."""

    def add(self, key: object, result: Result) -> None:
        if isinstance(result, Epoch):
            self._epoch = result.microseconds
            return
        row: dict[str, Any]
        if isinstance(result, Block):
            row = {"start": result.start, "samples": result.frames.ravel()}
            self.size += result.frames.size
        elif not isinstance(result, Notice):
            row = result._asdict()
        elif self._reports:
            row = {"start": result.start, "report": result.text}
        elif result.is_fault:
            raise Error(f"key {key!r}, start {result.start}: {result.text}")
        else:
            log.warning("key %r, start %s: %s", key, result.start, result.text)
            return
        if self._input_rate and result.start is not None:
            rate = (isinstance(result, Block) and self._output_rate) or self._input_rate
            row["time"] = result.start / rate
            row["timestamp"] = self._epoch + round(MICROSECONDS * row["time"])
        self._rows.append(row | {"key": key})
        self.size += 64

    def take(self) -> dict[str, list[Any]]:
        rows, self._rows, self.size = self._rows, [], 0
        return {name: [row.get(name) for row in rows] for name in self._names}
