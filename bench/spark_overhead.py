"""Times Spark against `pulseline run` on the same cores, and checks that their results are the same."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from numpy.typing import NDArray
from pyspark.sql import SparkSession

import pulseline.spark

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Contest:
    name: str
    audio: Path
    """The folder that the command reads."""
    on_spark: Callable[[Path], object]
    """Writes into the folder."""


def write_inputs(recording: Path, minutes: int, folder: Path) -> None:
    """The audio as a file a minute and as one file, and each as a Parquet table with a row a second."""
    sound, rate = soundfile.read(recording, dtype="int16", always_2d=True)
    audio = np.resize(sound, (minutes, 60 * rate, sound.shape[1]))
    for name in ["many", "one", "many.parquet", "one.parquet"]:
        (folder / name).mkdir()
    soundfile.write(folder / "one/all.wav", np.concatenate(audio), rate)
    for minute, frames in enumerate(audio):
        soundfile.write(folder / f"many/{minute}.wav", frames, rate)
        values = frames.ravel() / np.float32(32768)
        samples = pa.ListArray.from_arrays(np.arange(61) * (values.size // 60), values)
        for name, key, first in [("many", str(minute), 0), ("one", "all", minute * 60 * rate)]:
            table = pa.table({"key": [key] * 60, "start": first + np.arange(60) * rate, "samples": samples})
            pq.write_table(table, folder / f"{name}.parquet/{minute}.parquet")


def read_results(folder: Path) -> dict[str, NDArray[Any]]:
    if not any(folder.glob("*.parquet")):
        arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}
        sounds = {path.stem: soundfile.read(path, dtype="float32")[0] for path in folder.glob("*.wav")}
        return {key: values.ravel() for key, values in (arrays | sounds).items()}
    rows = pq.read_table(folder).sort_by("start").to_pandas()
    return {key: np.concatenate(group["samples"].tolist()) for key, group in rows.groupby("key")}


def seconds_of(job: Callable[[Path], object], out: Path) -> float:
    shutil.rmtree(out, ignore_errors=True)
    began = time.perf_counter()
    job(out)
    return time.perf_counter() - began


def race(contest: Contest, command: list[Path | str], rounds: int, folder: Path) -> str:
    def on_one_machine(out: Path) -> None:
        flags = ["-o", f"{out}/", "--threads", str(CORES)]
        subprocess.run([*command, contest.audio, *flags], check=True, capture_output=True)

    first = seconds_of(contest.on_spark, folder / "spark")
    pairs = [
        (seconds_of(on_one_machine, folder / "run"), seconds_of(contest.on_spark, folder / "spark"))
        for _ in range(rounds)
    ]
    expected = read_results(folder / "run")
    assert expected
    np.testing.assert_equal(read_results(folder / "spark"), expected)
    alone, spark = map(statistics.median, zip(*pairs))
    return f"| {contest.name} | {alone:.2f} | {spark:.2f} | {spark / alone:.2f}x | {first:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["binary", "pipeline", "recording"]:
        parser.add_argument(name, type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.memory": "4g",
        # As in docs/scaling.md.
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -Darrow.enable_unsafe_memory_access=true",
        "spark.shuffle.compress": "false",
        "spark.shuffle.sort.bypassMergeThreshold": "0",
        "spark.shuffle.file.buffer": "1m",
        "spark.sql.execution.arrow.maxBytesPerBatch": "1m",
        "spark.sql.parquet.columnarReaderBatchSize": "2",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    began = time.perf_counter()
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    print(f"Spark {spark.version} started in {time.perf_counter() - began:.1f} s, on {CORES} cores.")
    print(f"Seconds for {options.minutes} minutes of audio: the median of {options.rounds} runs.\n")

    with tempfile.TemporaryDirectory() as temporary:
        folder, pipeline = Path(temporary), pulseline.load(options.pipeline)
        write_inputs(options.recording, options.minutes, folder)

        def files(name: str) -> Callable[[Path], object]:
            return lambda out: pulseline.spark.process_files(spark, folder / name, pipeline, out)

        def table(name: str) -> Callable[[Path], object]:
            rows = spark.read.parquet(str(folder / f"{name}.parquet"))
            return lambda out: pulseline.spark.process(rows, pipeline, piece=0).write.parquet(str(out))

        print("| Job | `pulseline run` | Spark | Ratio | Spark's first run |\n|---|---:|---:|---:|---:|")
        for contest in [
            Contest("`process_files`, a file a minute", folder / "many", files("many")),
            Contest("`process`, one key", folder / "one", table("one")),
            Contest("`process`, a key a minute", folder / "many", table("many")),
        ]:
            print(
                race(contest, [options.binary, "run", options.pipeline], options.rounds, folder), flush=True
            )
    spark.stop()


if __name__ == "__main__":
    main()
