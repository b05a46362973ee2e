"""With a context, windows give one signal."""

import json

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference, stateful_model, stream
from support.pipelines import save_pipeline

import pulseline as pl


def attend(m, x):
    """Each frame of [1, time, channels] to every other."""
    return m.Add(x, m.MatMul(m.Softmax(m.MatMul(x, m.Transpose(x, perm=[0, 2, 1]))), x))


def whisper(m, window):
    """A fixed length, a stride of 2, a table of positions, and time on another axis in the result."""
    x = m.Relu(m.Conv(m.input([1, 3, window]), m.noise(4, 3, 3), pads=[1, 1]))
    x = m.Transpose(m.Conv(x, m.noise(4, 4, 3), pads=[1, 1], strides=[2]), perm=[0, 2, 1])
    x = m.Reshape(m.Add(x, m.noise(window // 2, 4)), [1, window // 2, 4])
    return m.LayerNormalization(attend(m, x), m.noise(4, scale=1))


def wav2vec2(m, _):
    """Unpadded convs with a stride of 6 in all, and a norm over time after the first."""
    x = m.Conv(m.Unsqueeze(m.input(["batch", "samples"]), [1]), m.noise(4, 1, 5), strides=[3])
    x = m.InstanceNormalization(x, m.noise(4, scale=1), m.noise(4, scale=1))
    x = m.Conv(m.Relu(x), m.noise(4, 4, 3), strides=[2])
    return m.MatMul(attend(m, m.Transpose(x, perm=[0, 2, 1])), m.noise(4, 5))


def demucs(m, window):
    """Scaled by its own level, padded to fit a U-Net with an LSTM both ways, and cut to length again."""
    x = m.input([1, 2, window])
    level = m.Sqrt(m.ReduceMean(m.Mul(x, x), [1, 2]))
    down = m.Conv(m.Pad(m.Div(x, m.Add(level, 1e-3)), [0, 0, 0, 0, 0, 4]), m.noise(6, 2, 8), strides=[4])
    both = m.LSTM(
        m.Transpose(down, perm=[2, 0, 1]),
        m.noise(2, 12, 6),
        m.noise(2, 12, 3),
        direction="bidirectional",
        hidden_size=3,
    )
    mixed = m.Add(down, m.Reshape(m.Transpose(both, perm=[2, 1, 3, 0]), [1, 6, -1]))
    up = m.Slice(m.ConvTranspose(mixed, m.noise(6, 4, 8), strides=[4]), [0], [window], [2])
    return m.Reshape(m.Mul(up, level), [1, 2, 2, window])


def vocoder(m, _):
    x = m.Transpose(attend(m, m.input([1, "T", 3])), perm=[0, 2, 1])
    return m.ConvTranspose(x, m.noise(3, 1, 4), strides=[4])


def across_time(m, window):
    """Time and the channels have one size, and a dense layer mixes the frames."""
    return m.MatMul(m.input([1, window, window]), m.noise(window, window))


# The model; its window and context; its input's shape, with None for time; the axis of time in its result;
# the result's frames for each of the input's; and its length for a clip of T.
MODELS = {
    "whisper": (whisper, 24, (4, 6), [1, 3, None], 1, 1 / 2, lambda t: (t + 1) // 2),
    "wav2vec2": (wav2vec2, 48, (12, 12), [1, None], 1, 1 / 6, lambda t: max((t - 11) // 6 + 1, 0)),
    "demucs": (demucs, 32, (5, 7), [1, 2, None], 3, 1, lambda t: t),
    "vocoder": (vocoder, 10, (3, 0), [1, None, 3], 2, 4, lambda t: 4 * t),
    "across time": (across_time, 8, (2, 1), [1, 8, None], 2, 1, lambda t: t),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_windows_are_cut_and_joined(pulseline, name):
    build, window, (before, after), shape, axis_out, rate, length_of = MODELS[name]
    m, axis, step = Model(), shape.index(None), window - before - after
    path = m.save(build(m, window))
    pipeline = pl.load(path, axis=axis, window=window, context=(before, after), pulse=5)
    for frames in [0, 1, step - 1, step, 2 * step + 1, 3 * window + 5]:
        x = np.moveaxis(m.noise(*[size or frames for size in shape], scale=1), axis, 0)
        padded = np.pad(x, [(before, window + step)] + [(0, 0)] * (x.ndim - 1))
        calls = [
            reference(path, x=np.moveaxis(padded[at : at + window], 0, axis))[0]
            for at in range(0, frames + 1, step)
        ]
        kept = slice(round(before * rate), round((before + step) * rate))
        wanted = np.concatenate([np.moveaxis(call, axis_out, 0)[kept] for call in calls])[: length_of(frames)]
        assert_same_frames(pipeline.run(x[:, 0]), wanted)
    flags = "--axis", axis, "--window", window, "--context", f"{before},{after}"
    found = stream(pulseline, path, x, *flags, "--pulse", 5, "--chunk", "random")
    assert found.tobytes() == pipeline.run(x[:, 0]).tobytes()
    pulseline("verify", path, "in.npy", *flags)


def unpadded():
    m = Model()
    x = m.Conv(m.input([1, 2, "T"]), m.noise(3, 2, 5), strides=[2])
    return m.save(m.Conv(m.Tanh(x), m.noise(2, 3, 4)))


@pytest.mark.parametrize("context", [(0, 10), (4, 6), (10, 0), (8, 12)])
def test_a_model_that_sees_no_further_than_its_context_gives_its_whole_clip_result(pulseline, context):
    path = unpadded()
    pipeline = pl.load(path, window=30, context=context)
    for frames in range(11, 75, 3):
        x = Model().noise(1, 2, frames, scale=1)
        assert_same_frames(pipeline.run(x[0].T), reference(path, x=x)[0][0].T)


def test_a_stream_with_a_context_resumes(pulseline):
    pipeline, x = pl.load(unpadded(), window=30, context=6), Model().noise(100, 2)
    first, second = pipeline.stream(), pipeline.stream()
    start = first.push(x[:47])
    second.restore(first.save())
    whole = pipeline.stream()
    wanted = np.concatenate([whole.push(x), whole.flush()])
    np.testing.assert_array_equal(np.concatenate([start, second.push(x[47:]), second.flush()]), wanted)


def test_a_result_without_time_comes_once_a_window(pulseline):
    m = Model()
    path = m.save(m.ReduceMax(m.input([1, 8, 8]), [2], keepdims=0))
    x = np.abs(m.noise(11, 8))
    wanted = [x[max(at - 3, 0) : at + 5].max(axis=0) for at in range(0, 11, 4)]
    assert_same_frames(
        stream(pulseline, path, x, "--axis", 2, "--window", 8, "--context", "3,1"), np.stack(wanted)
    )


def test_the_output_axis_says_where_time_is_if_the_model_hides_it(pulseline):
    m = Model()
    code = m.MatMul(m.Flatten(m.input([1, 2, 12])), m.noise(24, 3))
    path = m.save(m.Reshape(m.MatMul(code, m.noise(3, 30)), [1, 6, 5]))
    x = m.noise(21, 2)
    found = stream(pulseline, path, x, "--window", 12, "--context", 2, "--output-axis", 1)
    assert found.shape == (11, 5)
    assert_same_frames(found[4:8], reference(path, x=x[6:18].T[None])[0][0, 1:5])


def test_state_is_carried_between_windows_with_a_context(pulseline):
    path, x = stateful_model(), Model().noise(7, 2)
    pipeline = pl.load(path, window=5, context=(1, 1), state={"cache": "next_cache", "count": "next_count"})
    padded, cache, count, runs = np.pad(x, [(1, 5), (0, 0)]), np.zeros((1, 2, 3), np.float32), np.array(0), []
    for at in (0, 3, 6):
        y, cache, count = reference(path, x=padded[at : at + 5].T[None], cache=cache, count=count)
        runs.append(y[0].T[1:4])
    assert_same_frames(pipeline.run(x), np.concatenate(runs)[:7])


def test_inputs_at_two_rates_share_a_context(pulseline):
    m = Model()
    slow = m.ConvTranspose(m.input([1, 1, "F"], "slow"), m.noise(1, 1, 2), strides=[2])
    path = m.save(m.Conv(m.Mul(m.input([1, 1, "T"], "fast"), slow), m.noise(1, 1, 3), pads=[1, 1]))
    inputs = {"slow": m.noise(1, 1, 13, scale=1), "fast": m.noise(1, 1, 26, scale=1)}
    pipeline = pl.load(path, window=6, context=1, rate={"slow": 50, "fast": 100})
    found = pipeline.run({name: x.ravel() for name, x in inputs.items()})
    assert_same_frames(found, reference(path, **inputs)[0].ravel())


@pytest.mark.parametrize(
    ("settings", "words", "offers_settings"),
    [
        ({"window": 30, "context": [5, 5]}, "only every 2", True),
        ({"window": 30, "context": [2, 2]}, "gives 10 frames of it, and has to give 13", True),
        ({"window": 30, "context": [20, 10]}, "leaves nothing", False),
        ({"window": 30, "context": [6, 6], "hop": 10}, "18 frames apart", False),
        ({"window": 30, "context": [1, 2, 3]}, "two numbers", False),
        ({"context": [6, 6]}, "needs a window", True),
    ],
)
def test_a_context_that_does_not_fit_is_refused(pulseline, settings, words, offers_settings):
    def inspect(changes, status):
        node = {"op": "model", "file": unpadded()} | settings | changes
        return pulseline("inspect", save_pipeline([node], channels=2), status=status).stderr

    said = inspect({}, status=2)
    assert words in said
    assert ("add --" in said) == offers_settings
    if offers_settings:
        inspect(json.loads("{" + said.rpartition(" (")[2].partition(" in a pipeline")[0] + "}"), status=0)


@pytest.mark.parametrize(
    "layer",
    [
        lambda m, x: m.Conv(x, m.noise(2, 2, 4), pads=[2, 2], strides=[2]),
        lambda m, x: m.ConvTranspose(x, m.noise(2, 2, 6), strides=[2]),
    ],
    ids=["centred frames", "an uncropped upsampling"],
)
def test_a_result_that_outlasts_the_clip_keeps_its_end(pulseline, layer):
    m = Model()
    path = m.save(layer(m, m.input([1, 2, "T"])))
    pipeline = pl.load(path, window=12, context=2)
    for frames in range(14, 26):
        x = m.noise(1, 2, frames, scale=1)
        assert_same_frames(pipeline.run(x[0].T), reference(path, x=x)[0][0].T)
