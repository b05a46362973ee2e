"""For spark-submit: a streaming query that hangs in the middle of a micro-batch, and waits to be killed."""

import sys
import threading
from pathlib import Path

from pyspark.sql import SparkSession

import pulseline.spark

folder, frame = Path(sys.argv[1]), int(sys.argv[2])


def hang(batches):
    for batch in batches:
        yield batch
        if max(batch["start"].to_pylist()) >= frame:
            (folder / "hanging").touch()
            threading.Event().wait()


spark = SparkSession.builder.getOrCreate()
rows = spark.readStream.schema("key long, start long, samples array<float>").option("maxFilesPerTrigger", 1)
result = pulseline.spark.process(rows.parquet(str(folder / "in")), folder / "pipeline.json")
writer = result.mapInArrow(hang, result.schema).writeStream.option(
    "checkpointLocation", str(folder / "checkpoint")
)
writer.start(str(folder / "out")).awaitTermination()
