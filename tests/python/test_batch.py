"""Many streams at once, from Python."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import pulseline as pl

RANDOM = np.random.default_rng(23)
NETWORK = {
    "parameters": {"gain": 1},
    "inputs": {"x": {"channels": 2}},
    "nodes": [
        {"op": "conv", "weights": RANDOM.normal(size=(24, 2, 5)), "stride": 2, "padding": 2},
        {"op": "tanh"},
        {"op": "conv", "weights": RANDOM.normal(size=(3, 24, 3)), "padding": 1},
        {"op": "mul", "value": "$gain"},
    ],
}


def lookup():
    """Index 3 and up is a fault."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "x"], ["y"], "lookup")],
        "lookup",
        [helper.make_tensor_value_info("x", TensorProto.INT64, [1, "time"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, "time"])],
        [numpy_helper.from_array(np.float32([10, 20, 0.5]), "table")],
    )
    return pl.load("m.onnx", files={"m.onnx": helper.make_model(graph).SerializeToString()})


@pytest.mark.parametrize("pulse", [2, 64])
def test_each_stream_gets_the_bits_that_it_would_alone(pulse):
    pipeline = pl.load(NETWORK, pulse=pulse)
    batch = pipeline.batch()
    together, alone = ([pipeline.stream() for _ in range(60)] for _ in range(2))
    for stream in together[7], alone[7]:
        stream.set("gain", 3, ramp=50)
    for longest in 3, 40, 2000, 3:
        picked = RANDOM.permutation(60)[:50]
        chunks = [RANDOM.normal(size=(RANDOM.integers(longest), 2)) for _ in picked]
        results = batch.push([together[i] for i in picked], chunks)
        for i, chunk, result in zip(picked, chunks, results, strict=True):
            np.testing.assert_array_equal(result, alone[i].push(chunk), strict=True)
    for stream, result in zip(alone, batch.flush(together), strict=True):
        np.testing.assert_array_equal(result, stream.flush(), strict=True)
    assert batch.push([], []) == []


def test_dicts_events_and_a_flush_among_pushes():
    pipeline = pl.load(
        {
            "inputs": {"a": {"channels": 1, "rate": 10}, "b": {"channels": 1, "rate": 10}},
            "nodes": [{"name": "sum", "op": "add"}, {"name": "loud", "op": "segments", "on": 5}],
            "outputs": ["sum", "loud"],
        }
    )
    batch, streams = pl.Batch(pipeline), [pipeline.stream(), pipeline.stream()]
    batch.push(streams, [{"a": [1, 2, 3]}, {"a": [9], "b": [0]}])
    first, second = batch.push(streams, [{"b": [1, 1]}, None])
    assert first["sum"].ravel().tolist() == [2, 3]
    assert second["loud"][["start", "end"]].tolist() == [(0, 1)]


def test_a_bad_call_pushes_nothing():
    pipeline = pl.load(NETWORK)
    batch, x = pipeline.batch(), np.ones((9, 2))
    good, other, flushed = (pipeline.stream() for _ in range(3))
    flushed.flush()
    for second, chunks, message in [
        (other, [x], "2 streams and 1 chunks"),
        (good, [x, x], "listed twice"),
        (other, [x, x.T], r"stream 1: input 'x': the array's shape is \[2, 9\].*nothing was pushed"),
        (other, [x, "x.wav"], "stream 1: input 'x': .*give numbers"),
        (flushed, [x, x], "stream 1: the stream has been flushed"),
        (pl.load(NETWORK).stream(), [x, x], "stream 1: it belongs to another pipeline"),
    ]:
        with pytest.raises(pl.Error, match=message):
            batch.push([good, second], chunks)
        assert good.position == 0
    with pytest.raises(TypeError, match="stream 0 is a str"):
        batch.push(["a"], [x])


def test_one_streams_error_leaves_the_others_their_results():
    pipeline = lookup()
    batch, streams = pipeline.batch(), [pipeline.stream(dtype=int) for _ in range(3)]
    for _ in range(2):
        faulted, sound, fractional = batch.push(streams, np.array([[0, 7], [1, 0], [2, 2]]))
        assert isinstance(faulted, pl.Error) and "lookup" in str(faulted)
        assert sound.tolist() == [[20], [10]]
        assert isinstance(fractional, pl.Error) and "0.5" in str(fractional)
    with pytest.raises(pl.Error, match="lookup"):
        streams[0].push([0])


def test_threads_may_share_a_batch():
    pipeline = pl.load(NETWORK, pulse=8)
    batch, x = pipeline.batch(), RANDOM.normal(size=(4, 3, 5000, 2))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda chunks: batch.push([pipeline.stream() for _ in chunks], chunks), x))
    np.testing.assert_array_equal(results, [[pipeline.stream().push(each) for each in some] for some in x])


def test_a_signal_interrupts_a_long_push_and_frees_the_streams():
    def interrupt(*_):
        raise KeyboardInterrupt

    wide = [{"op": "conv", "weights": np.ones(shape)} for shape in [(512, 1, 1), (512, 512, 1), (1, 512, 1)]]
    nodes = [each for node in wide for each in (node, {"op": "tanh"})]
    pipeline = pl.load({"inputs": {"x": {"channels": 1}}, "nodes": nodes})
    batch, streams, x = pipeline.batch(), [pipeline.stream(), pipeline.stream()], np.zeros(10**7, np.float32)
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            batch.push(streams, [x, x])
    finally:
        signal.signal(signal.SIGALRM, before)
    assert all(stream.position < len(x) for stream in streams)
