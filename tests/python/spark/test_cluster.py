"""A real Spark against one machine. JVMs are costly, so these tests are few, and share a cluster."""

import json
import os
import re
import shutil
import signal
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from docs.pages import block_with
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from python.spark.cluster import Cluster
from python.spark.signals import (
    BURSTS,
    CENTRED,
    LOWPASS,
    STRIDED,
    cut,
    described,
    joined,
    load,
    noise,
    numbered,
    with_repeats,
)
from support.machines import KNOCKS, events_from_table, logged
from support.waiting import until

import pulseline as pl
from pulseline.spark import process, process_files
from pulseline.spark._rows import Block, GapPolicy
from pulseline.spark._runner import run_whole

COLUMNS = {"key": pa.int64(), "start": pa.int64(), "samples": pa.list_(pa.float32())}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="module")
def spark(cluster):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.environment.items():
            patch.setenv(name, value)
        session = SparkSession.builder.getOrCreate()
    yield session
    driver = session.sparkContext._gateway.proc
    session.stop()
    # Its JVM would stay for the rest of the tests.
    driver.stdin.close()
    driver.wait()


def rows_of(key, blocks):
    return [(key, block.start, block.frames.ravel()) for block in blocks]


def table_of(rows, columns=COLUMNS):
    return pa.table(list(zip(*rows)), pa.schema(columns))


def signals_in(rows, width=1):
    """For each key, its first frame's number and its frames, which must each come exactly once."""
    blocks = defaultdict(list)
    for key, start, samples, *_ in rows:
        if samples is not None:
            blocks[key].append(Block(start, np.reshape(samples, (-1, width))))
    return {key: joined(each) for key, each in blocks.items()}


def losing_an_executor(table, marker):
    """The same table, but the first executor to compute some of it is killed."""

    def kill_once(batches):
        for batch in batches:
            yield batch
            try:
                marker.mkdir()
            except FileExistsError:
                continue
            # Python's workers are forked from a daemon, which the executor started.
            executor = int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])
            assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
            os.kill(executor, signal.SIGKILL)
            (marker / "killed").touch()
            os._exit(1)

    return table.mapInArrow(kill_once, table.schema)


class Feed:
    """A streaming table with one micro-batch for each call."""

    def __init__(self, spark, folder):
        self.folder, self.count = folder, 0
        (folder / "in").mkdir()
        reader = spark.readStream.schema("key long, start long, samples array<float>")
        self.table = reader.option("maxFilesPerTrigger", 1).parquet(str(folder / "in"))

    def __call__(self, rows):
        self.count += 1
        pq.write_table(table_of(rows), self.folder / "draft")
        os.utime(self.folder / "draft", (self.count, self.count))
        (self.folder / "draft").rename(self.folder / f"in/{self.count}.parquet")


def test_a_batch_table_while_an_executor_is_killed(spark, tmp_path):
    np.save(tmp_path / "taps.npy", noise(40)[:, 0])
    pipeline = pl.load(described([{"op": "fir", "taps": tmp_path / "taps.npy"}, *LOWPASS, *CENTRED]))
    (tmp_path / "taps.npy").unlink()
    rng, signals = np.random.default_rng(3), {f"é {i}": noise(5000 + i, seed=i) for i in range(6)}
    rows = [row for key, x in signals.items() for row in rows_of(key, with_repeats(cut(x, rng, 9), rng))]
    rows += [("é 0", 0, []), ("é 1", None, None), ("nothing", 0, [])]
    columns = {"device.id": pa.string(), "frame": pa.int32(), "key": pa.list_(pa.float64())}
    table = spark.createDataFrame(table_of([rows[i] for i in rng.permutation(len(rows))], columns))

    with pytest.warns(UserWarning, match="recurrent .* each key stays whole"):
        result = process(table, pipeline, key="device.id", start="frame", samples="key")
    assert result.dtypes == [("device.id", "string"), ("frame", "bigint"), ("key", "array<float>")]
    found = signals_in(losing_an_executor(result.toDF(*COLUMNS), tmp_path / "marker").collect())
    assert (tmp_path / "marker/killed").exists()
    np.testing.assert_equal(found, {key: (9, pipeline.run(x)) for key, x in signals.items()})


def test_a_long_recording_spreads_over_tasks(spark):
    pipeline, rng, x = load(STRIDED, 2), np.random.default_rng(4), noise(20_000, 2)
    blocks = {
        1: [Block(0, x)],
        2: with_repeats(cut(x, rng, 1001), rng),
        3: [block for i, block in enumerate(cut(x, rng, longest=700)) if i % 3 != 1],
        4: [Block(0, x[:3000]), Block(3701, x[:3000])],
        5: [Block(5, x[:100])],
        6: [Block(0, np.where(np.arange(3000)[:, None] // 200 == 4, np.float32(np.nan), x[:3000]))],
    }
    rows = [row for key, each in blocks.items() for row in rows_of(key, each)]
    table = spark.createDataFrame(
        table_of([*rows, (1, 30_000, [1, 2, 3]), (1, -5, [1, 2]), (None, 0, [1, 2])])
    )
    result = process(table, pipeline, max_gap=700, piece=300, report="note")
    found = result.withColumn("task", sql.spark_partition_id()).collect()

    notes = [(1, 30_000, "it has 3 s"), (1, -5, "its start "), (None, 0, "its key is")]
    for key, each in blocks.items():
        whole = list(run_whole(pipeline, GapPolicy("bridge", 700), each))
        mine = [
            Block(row.start, np.reshape(row.samples, (-1, 2)))
            for row in found
            if row.key == key and not row.note
        ]
        assert sorted(numbered(mine)) == sorted(numbered(whole))
        notes += [(key, notice.start, notice.text[:10]) for notice in whole if not isinstance(notice, Block)]
    assert sorted(((row.key, row.start, row.note[:10]) for row in found if row.note), key=str) == sorted(
        notes, key=str
    )
    np.testing.assert_equal(signals_in((row for row in found if row.key == 1), 2), {1: (0, pipeline.run(x))})
    tasks = [{row.task for row in found if row.key == key and not row.note} for key in blocks]
    assert [len(each) for each in tasks] == [2, 2, 2, 1, 1, 1]


def test_events_and_doubles(spark):
    x = noise(5000).astype(np.float64) / 3 * 3.1
    table = spark.createDataFrame(
        table_of([(b"\xff", 0, x.ravel())], COLUMNS | {"key": pa.binary(), "samples": pa.list_(pa.float64())})
    )
    detector, exact = load(BURSTS), load(LOWPASS, dtype="float64")
    found = process(table, detector, piece=0).collect()
    assert found[0].asDict().keys() == {"key", "start", "end", "value"}
    assert [tuple(row) for row in found] == [(b"\xff", *event) for event in detector.run(x).tolist()]
    np.testing.assert_equal(
        signals_in(process(table, exact, piece=0).collect()), {b"\xff": (0, exact.run(x))}
    )


def test_bad_calls(spark):
    pipeline, table = load(STRIDED, 2), spark.createDataFrame(table_of([(7, 40, [1, 2, 3])]))
    for given, arguments, message in [
        (table, {"samples": "sample"}, "samples: there is no column 'sample'; did you mean 'samples'"),
        (table, {"start": "samples"}, "column 'samples': its type is array<float>; make it a long"),
        (table, {"samples": "start"}, "column 'start': its type is bigint; make it an array"),
        (table.withColumn("samples", sql.array("samples")), {}, "make it one flat array"),
        (table, {"gap": "zero"}, "no gap policy 'zero'; did you mean 'zeros'"),
        (table, {"idle": "drop"}, "no idle policy 'drop'"),
        (table, {"reorder": 1.5}, "reorder: it is 1.5; give a whole number of frames"),
        (table, {"idle_timeout": 0}, "idle_timeout: it is 0"),
        (table, {"report": "start"}, "rename one of those that are alike"),
    ]:
        with pytest.raises(pl.Error, match=message):
            process(given, pipeline, **arguments)


def test_a_query_that_is_killed_and_restarted_gives_each_frame_once(cluster, spark, tmp_path):
    pipeline, feed = load([*LOWPASS, *CENTRED]), Feed(spark, tmp_path)
    pipeline.save(tmp_path / "pipeline.json")
    signals = {key: noise(4000, seed=key % 7) for key in (1, 2, 3, 2**60 + 1)}
    for starts in [(0, 1000, 3000), (1000, 500, 2000), (1500, 0, 3500, 2500, 3000)]:
        feed([(key, start, x[start : start + 500, 0]) for key, x in signals.items() for start in starts])

    script = Path(__file__).with_name("doomed_query.py")
    doomed, log = cluster.run(
        "doomed", "spark-submit", "--total-executor-cores", "1", script, tmp_path, "400"
    )
    until(lambda: (tmp_path / "hanging").exists() or doomed.poll() is not None)
    assert doomed.poll() is None, log.read_text()
    cluster.kill(doomed)
    assert sorted(path.name for path in (tmp_path / "checkpoint/commits").glob("[0-9]")) == ["0"]

    result = losing_an_executor(process(feed.table, tmp_path / "pipeline.json"), tmp_path / "marker")
    writer = result.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    assert (tmp_path / "marker/killed").exists()
    found = signals_in(spark.read.parquet(str(tmp_path / "out")).collect())
    np.testing.assert_equal(found, {key: (0, pipeline.stream().push(x)) for key, x in signals.items()})


def test_an_idle_key_is_flushed_and_a_query_reports_what_was_wrong(spark, tmp_path):
    pipeline, feed, x = load(CENTRED), Feed(spark, tmp_path), noise(300)
    feed([(1, 0, x[:100, 0]), (1, 200, x[200:, 0]), (1, None, [1]), (None, 5, [1]), (2, 0, None)])
    result = process(feed.table, pipeline, idle="flush", idle_timeout=0.01, report="note")
    query = result.writeStream.format("memory").queryName("idle").start()
    try:
        until(lambda: not query.isActive or any(each.batchId > 1 for each in query.recentProgress))
        assert query.exception() is None
        assert query.lastProgress.stateOperators[0].numRowsTotal == 0
    finally:
        query.stop()
    found = spark.table("idle").collect()
    x[99:201] = np.linspace(*np.float64(x[[99, 200]]), 102)
    np.testing.assert_equal(signals_in(found), {1: (0, pipeline.run(x))})
    assert {(row.key, row.start, row.note.split(";")[0]) for row in found if row.note} == {
        (1, 200, "a gap of 100 frames from frame 100"),
        (1, None, "its start is null"),
        (None, 5, "its key is null"),
    }


def test_a_folder_of_files(spark, tmp_path):
    pipeline, signals = load(LOWPASS, rate=8000), {f"{i}.wav": noise(9000, seed=i) for i in range(4)}
    (tmp_path / "in").mkdir()
    for name, x in signals.items():
        soundfile.write(tmp_path / "in" / name, x, 8000, "FLOAT")
    (tmp_path / "in/bad.wav").write_text("not audio")

    for status in ["done", "skipped"]:
        with pytest.warns(UserWarning, match="1 of 5 files failed"):
            *good, bad = process_files(spark, f"{tmp_path}/in/*.wav", pipeline, tmp_path / "out").collect()
        assert [row.status for row in [*good, bad]] == [status] * 4 + ["failed"]
        for row, x in zip(good, signals.values()):
            np.testing.assert_array_equal(soundfile.read(row.result, always_2d=True)[0], pipeline.run(x))
        assert json.loads((tmp_path / "out/errors.jsonl").read_text()) == {
            "path": bad.path,
            "message": bad.message,
        }
        assert bad.message.startswith("cannot read the file as audio")


def follow(text, folder, **names):
    """Runs the docs' block that has the text. The JVM's working directory is not the test's."""
    code = re.sub(r'"(recordings|checkpoint|scores)"', rf'"{folder}/\1"', block_with(text).text)
    exec(code, names)
    return names


def test_the_docs_on_tables_and_folders(spark, workshop, tmp_path):
    x, pipeline = noise(2048), pl.load("vad.json")
    shutil.rmtree("recordings")
    spark.createDataFrame(table_of([(1, 0, x[:, 0])])).write.parquet(str(tmp_path / "recordings"))
    scores = follow("spark.read.parquet", tmp_path, spark=spark)["scores"]
    np.testing.assert_equal(signals_in(scores.collect()), {1: (0, pipeline.run(x))})

    report = follow("process_files(", tmp_path, spark=spark, pulseline=pl)["report"]
    assert [row.status for row in report.collect()] == ["done"]


def test_the_docs_on_messages_with_kafkas_columns(spark, workshop, tmp_path):
    x = noise(2048)
    values = [json.dumps({"start": at, "samples": x[at : at + 1024, 0].tolist()}) for at in (1024, 0)]
    rows = [(b"hall", value) for value in [*map(str.encode, values), b"not JSON", None]]
    Path("topic").mkdir()
    pq.write_table(table_of(rows, {"key": pa.binary(), "value": pa.binary()}), "topic/0.parquet")
    messages = spark.readStream.schema("key binary, value binary").parquet(str(tmp_path / "topic"))
    query = follow("from_json(", tmp_path, messages=messages, pulseline=pl)["query"]
    try:
        query.processAllAvailable()
    finally:
        query.stop()
    found = signals_in(spark.read.parquet(str(tmp_path / "scores")).collect())
    np.testing.assert_equal(found, {b"hall": (0, pl.load("vad.json").run(x))})


def test_rows_with_times_give_the_events_of_a_table(spark, pulseline):
    microseconds, x, _ = logged(0)
    rows = [(7, time, frame) for time, frame in zip(microseconds.tolist(), x)][::-1]
    columns = {"key": pa.int64(), "taken": pa.timestamp("us", "UTC"), "samples": pa.list_(pa.float32())}
    result = process(spark.createDataFrame(table_of(rows, columns)), pl.load(KNOCKS), time="taken")
    found = result.orderBy("start").toArrow().to_pylist()
    assert [
        (row["start"], row["time"], row["channel"], f"{row['timestamp']:%FT%T.%f}Z") for row in found
    ] == [
        (int(row["frame"]), float(row["time"]), row["channel"], row["timestamp"])
        for row in events_from_table(pulseline, microseconds, x)
    ]
