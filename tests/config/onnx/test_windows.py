"""Models that are called on windows, with and without state."""

import json

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference, stateful_model, stream
from support.pipelines import save_pipeline

WINDOW = 21


def valid_stack(m, x):
    return m.Conv(
        m.MaxPool(m.Relu(m.Conv(x, m.noise(5, 3, 3))), kernel_shape=[2], strides=[2]),
        m.noise(2, 5, 4),
        dilations=[2],
    )


def by_signal(m, x):
    return m.either(m.Greater(m.ReduceSum(x, keepdims=0), 0.0), x, "Abs", "Neg")


def attention(m, x):
    scores = m.Softmax(m.MatMul(m.Transpose(x, perm=[0, 2, 1]), x))
    return m.LayerNormalization(m.MatMul(x, scores), m.noise(WINDOW, scale=1))


# The model, its hop, and whether it may run once over the stream instead of once a window.
MODELS = {
    "valid convs": (valid_stack, 4, True),
    "valid convs, then the middle": (lambda m, x: m.Slice(valid_stack(m, x), [1], [2], [2]), 2, True),
    "valid convs, flattened": (lambda m, x: m.Reshape(valid_stack(m, x), [-1, 6]), 6, True),
    "a stride that does not divide the hop": (valid_stack, 3, False),
    "a padded conv": (lambda m, x: m.Conv(x, m.noise(2, 3, 3), pads=[1, 1]), 4, False),
    "a strided same conv": (
        lambda m, x: m.Conv(x, m.noise(2, 3, 5), strides=[2], auto_pad="SAME_UPPER"),
        4,
        False,
    ),
    "a global pool": (lambda m, x: m.GlobalMaxPool(valid_stack(m, x)), 4, False),
    "a running sum": (lambda m, x: m.CumSum(x, 2), 4, False),
    "a dense layer over time": (lambda m, x: m.Gemm(m.Flatten(x), m.noise(3 * WINDOW, 2)), 1, False),
    "attention": (attention, 30, False),
    "a branch on the signal": (by_signal, 2, False),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_window_gives_the_models_result(pulseline, name):
    build, hop, is_inlined = MODELS[name]
    m = Model()
    path = m.save(build(m, m.input(["batch", 3, WINDOW])))
    x = m.noise(1, 3, 64, scale=1)
    wanted = np.stack(
        [reference(path, x=x[..., at : at + WINDOW])[0] for at in range(0, 64 - WINDOW + 1, hop)]
    )
    flags = ["--axis", 2, "--window", WINDOW, "--hop", hop]
    for pulse in (1, 9):
        assert_same_frames(stream(pulseline, path, x[0].T, *flags, "--pulse", pulse), wanted)
    pulseline("verify", path, "in.npy", *flags)
    report = json.loads(pulseline("inspect", path, *flags, "--json").stdout)
    assert report["outputs"][0]["lookahead"] == WINDOW - 1
    sees_windows = any(WINDOW in node["shape"] for node in report["nodes"])
    assert sees_windows != is_inlined


def stateful_pipeline(**changes):
    state = {"cache": "next_cache", "count": "next_count"}
    node = {
        "op": "model",
        "file": stateful_model(),
        "window": 5,
        "hop": 5,
        "output_axis": 2,
        "state": state,
    } | changes
    return save_pipeline([{key: value for key, value in node.items() if value}], rate=100, channels=2)


@pytest.mark.parametrize("pulse", [1, 12])
def test_state_is_fed_back_and_runs_of_frames_come_out(pulseline, pulse):
    pipeline = stateful_pipeline()
    x = Model().noise(1, 2, 33, scale=1)
    cache, count, runs = np.zeros((1, 2, 3), np.float32), np.array(0), []
    for at in range(0, 30, 5):
        y, cache, count = reference("model.onnx", x=x[..., at : at + 5], cache=cache, count=count)
        runs.append(y[0].T)
    assert_same_frames(stream(pulseline, pipeline, x[0].T, "--pulse", pulse), np.concatenate(runs))
    pulseline("verify", pipeline)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"state": {"cache": "nxt_cache"}}, "did you mean 'next_cache'"),
        ({"state": {"cach": "next_cache"}}, "did you mean 'cache'"),
        ({"state": {"cache": "y", "count": "next_count"}}, "same shape"),
        ({"state": {"cache": "next_cache"}}, "'count'"),
        ({"window": None}, "needs a window"),
        ({"output_axis": 7}, "output_axis"),
        ({"size": 0.5}, "does not apply"),
    ],
)
def test_a_wrong_setting_is_named(pulseline, changes, words):
    assert words in pulseline("inspect", stateful_pipeline(**changes), status=2).stderr
