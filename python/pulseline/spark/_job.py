"""What `process` was asked to do, as each task knows it, and the rows that it gives back."""

import logging
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types

from pulseline._native import Error
from pulseline.spark._parcel import Parcel
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import Result, output_of

log = logging.getLogger("pulseline.spark")


@dataclass(frozen=True)
class Job:
    parcel: Parcel
    policy: GapPolicy
    key_type: types.DataType
    reports: bool
    """Whether notices become rows."""

    def sample_type(self) -> types.DataType:
        return types.FloatType() if self.parcel.open().dtype == "float32" else types.DoubleType()

    def schema(self) -> types.StructType:
        schema = types.StructType().add("key", self.key_type).add("start", types.LongType())
        if output_of(self.parcel.open()).events:
            schema.add("end", types.LongType()).add("value", types.DoubleType())
        else:
            schema.add("samples", types.ArrayType(self.sample_type()))
        return schema.add("report", types.StringType()) if self.reports else schema


class ResultRows:
    """Gathers results as the columns of the job's schema."""

    def __init__(self, job: Job) -> None:
        self._reports = job.reports
        self._names = job.schema().fieldNames()
        self._rows: list[dict[str, Any]] = []
        self.size = 0
        """Roughly, in values."""

    def add(self, key: object, result: Result) -> None:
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
            return log.warning("key %r, start %s: %s", key, result.start, result.text)
        self._rows.append(row | {"key": key})
        self.size += 64

    def take(self) -> dict[str, list[Any]]:
        rows, self._rows, self.size = self._rows, [], 0
        return {name: [row.get(name) for row in rows] for name in self._names}
