"""From a key's rows to its result, without Spark."""

import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql.types import StringType
from python.spark.signals import (
    BURSTS,
    CENTRED,
    LOWPASS,
    STRIDED,
    cut,
    described,
    events,
    flat,
    joined,
    load,
    noise,
    notices,
    with_repeats,
)

import pulseline as pl
from pulseline.spark._batch import run_partition
from pulseline.spark._job import Job
from pulseline.spark._joiner import SHARED_FRAME
from pulseline.spark._parcel import pack
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import BLOCK_VALUES, run_whole

ZEROS = GapPolicy("zeros", 100)
SAMPLES = Path(__file__).resolve().parents[2] / "pulse/state/samples"
STEPPED = {"op": "model", "file": SAMPLES / "stepped.onnx", "window": 16, "hop": 5, "state": {"h": "y"}}


@pytest.mark.parametrize(
    "nodes, channels, first, first_output",
    [
        (LOWPASS, 3, 0, 0),
        (CENTRED, 1, 2**40, 2**40),
        (STRIDED, 2, 61, 11),
        ([{"op": "resample", "rate": 441}], 1, 1000, 441),
        ([{"op": "stft", "size": 64, "hop": 16}], 2, 0, 0),
        ([STEPPED], 1, 0, 0),
        ([{"op": "global_max_pool"}], 2, 77, 77),
    ],
)
def test_rows_of_any_size_with_repeats_give_the_whole_result(nodes, channels, first, first_output):
    pipeline, x, rng = load(nodes, channels), noise(3001, channels), np.random.default_rng(1)
    results = list(run_whole(pipeline, ZEROS, with_repeats(cut(x, rng, first), rng)))
    start, y = joined(results)
    assert (start, notices(results)) == (first_output, [])
    np.testing.assert_array_equal(y, flat(pipeline.run(x)))


@pytest.mark.parametrize(
    "gap, remedy", [("zeros", "zeros stand in"), ("hold", "the frame before it stands in")]
)
def test_a_gap_is_filled_and_reported(gap, remedy):
    pipeline, x = load(LOWPASS, 2), noise(500, 2)
    results = list(run_whole(pipeline, GapPolicy(gap, 100), [Block(0, x[:200]), Block(300, x[300:])]))
    assert notices(results) == [(300, f"a gap of 100 frames from frame 200; {remedy}")]
    x[200:300] = x[199] if gap == "hold" else 0
    np.testing.assert_array_equal(joined(results)[1], pipeline.run(x))


@pytest.mark.parametrize("policy", [GapPolicy("reset", 1000), GapPolicy("hold", 99)])
def test_a_reset_ends_one_signal_and_begins_another(policy):
    pipeline, x = load(CENTRED), noise(500)
    results = list(run_whole(pipeline, policy, [Block(0, x[:200]), Block(300, x[300:])]))
    assert notices(results) == [(300, "a gap of 100 frames from frame 200; the stream was reset")]
    for start, end in [(0, 200), (300, 500)]:
        first, y = joined(each for each in results if start <= each.start < end)
        assert first == start
        np.testing.assert_array_equal(y, pipeline.run(x[start:end]))


def test_a_tail_that_is_longer_than_the_gap_repeats_no_number():
    pipeline, x = load([{"op": "pad", "padding": [0, 50]}]), noise(100)
    results = run_whole(pipeline, GapPolicy("reset", 0), [Block(0, x), Block(110, x)])
    np.testing.assert_array_equal(joined(results)[1], np.concatenate([pipeline.run(x)] * 2))


@pytest.mark.parametrize("first", [0, 150])
def test_rows_that_differ_about_a_frame_are_a_fault(first):
    rows = [Block(0, noise(200)), Block(first, noise(100, seed=1))]
    assert Notice(first, SHARED_FRAME, is_fault=True) in [
        each for each in run_whole(load(LOWPASS), ZEROS, rows) if isinstance(each, Notice)
    ]


def test_a_repeated_nan_is_no_difference():
    x = np.array([[1], [np.nan], [3]], np.float32)
    results = run_whole(load(LOWPASS), ZEROS, [Block(0, x), Block(1, x[1:])])
    assert notices(results) == [(1, "1 sample is null, NaN or infinite; each was read as zero")]


def test_events_are_in_the_keys_own_frames():
    pipeline, x = load(BURSTS), noise(3000)
    expected = [(start + 500, end + 500, value) for start, end, value in pipeline.run(x).tolist()]
    assert len(expected) > 1
    assert events(run_whole(pipeline, ZEROS, cut(x, np.random.default_rng(2), 500))) == expected


def test_several_inputs_lie_side_by_side():
    inputs = {"a": {"channels": 2}, "b": {"channels": 2}}
    pipeline, x = pl.load({"inputs": inputs, "nodes": [{"op": "sub", "inputs": ["a", "b"]}]}), noise(50, 4)
    np.testing.assert_array_equal(joined(run_whole(pipeline, ZEROS, [Block(0, x)]))[1], x[:, :2] - x[:, 2:])


def test_a_huge_row_comes_out_in_small_ones():
    pipeline, x = load([{"op": "pad", "padding": [0, 2 * BLOCK_VALUES]}]), noise(3 * BLOCK_VALUES + 1)
    results = list(run_whole(pipeline, ZEROS, [Block(0, x)]))
    assert max(block.frames.size for block in results) <= BLOCK_VALUES
    np.testing.assert_array_equal(joined(results)[1], pipeline.run(x))


def test_a_parcel_holds_its_files_and_is_planned_once(tmp_path):
    np.save(tmp_path / "taps.npy", [1.0, 2.0])
    nodes = [{"name": "near", "op": "fir", "taps": tmp_path / "taps.npy"}, {"name": "far", **LOWPASS[0]}]
    sent = pickle.dumps(pack(pl.load(described(nodes, outputs=["near", "far"]))))
    (tmp_path / "taps.npy").unlink()
    pipeline = pickle.loads(sent).open()
    assert pickle.loads(sent).open() is pipeline
    assert pipeline.run([1, 0]).ravel().tolist() == [1, 2]


def partition(rows, reports):
    """What a task makes of rows with two values a frame, which the pipeline doubles."""
    job = Job(pack(load([{"op": "mul", "value": 2}], 2)), ZEROS, StringType(), reports)
    schema = pa.schema({"key": pa.string(), "start": pa.int64(), "samples": pa.list_(pa.float32())})
    batch = pa.RecordBatch.from_pylist([dict(zip(schema.names, row)) for row in rows], schema)
    made = run_partition(job, None, [batch[:1], batch[1:1], batch[1:]])
    return [tuple(row.values()) for batch in made for row in batch.to_pylist()]


def test_keys_stay_apart_and_rows_that_follow_each_other_are_joined():
    rows = [("a", 0, [1, 2]), ("a", 1, [3, 4]), ("a", 2, [5, 6, 7, 8]), ("b", 4, [9, 10])]
    expected = [("a", 0, [2, 4]), ("a", 1, [6, 8, 10, 12, 14, 16]), ("b", 4, [18, 20])]
    assert partition(rows, reports=False) == expected


def test_a_null_sample_is_zero_and_is_logged(caplog):
    assert partition([("a", 7, [1, 2, None, 4])], reports=False) == [("a", 7, [2, 4, 0, 8])]
    assert caplog.messages == ["key 'a', start 8: 1 sample is null, NaN or infinite; each was read as zero"]


@pytest.mark.parametrize(
    "row, message",
    [
        (("b", 1, [1, 2, 3]), "key 'b', start 1: it has 3 samples, and a frame has 2; give whole frames"),
        (("b", None, [1, 2]), "key 'b', start None: its start is null"),
        (("b", -1, [1, 2]), "key 'b', start -1: its start is not from 0"),
        (("b", 1_700_000_000_000_000_001, [1, 2]), "start 1700000000000000001: .* not a time"),
        ((None, 1, [1, 2]), "key None, start 1: its key is null"),
    ],
)
def test_a_bad_row_is_an_error_or_a_report(row, message):
    rows = [("a", 0, [1, 2]), row, ("b", 0, [3, 4])]
    with pytest.raises(pl.Error, match=message):
        partition(rows, reports=False)
    first, report, last = partition(rows, reports=True)
    assert (first, last) == (("a", 0, [2, 4], None), ("b", 0, [6, 8], None))
    assert report[:3] == (*row[:2], None) and report[3].startswith("it")
