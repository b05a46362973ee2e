"""Scan and Loop, as exporters write them, against onnxruntime."""

import numpy as np
import onnx
import pytest
from config.loops.bodies import FLOAT, INT, SEQUENCE, C, build, twice, zeros
from config.onnx.models import END, assert_same_frames, check_against_runtime, reference, steps_of, stream
from onnx import TensorProto
from support.pipelines import save_pipeline


def selective_state_space(m, x):
    rates = -np.abs(m.noise(C, 3, scale=2))

    def step(h, u, delta, b, c):
        decay = m.Exp(m.Mul(m.Unsqueeze(delta, [2]), rates))
        h = m.Add(m.Mul(decay, h), m.Mul(m.Unsqueeze(m.Mul(delta, u), [2]), m.Unsqueeze(b, [1])))
        return h, m.Einsum(h, c, equation="bdn,bn->bd")

    return m.scan([zeros(1, C, 3)], [x, m.Softplus(m.dense(x)), m.dense(x, C, 3), m.dense(x, C, 3)], step)[1]


def turn(m, re, im, x):
    pole = 0.9 * np.exp(1j * np.arange(1, C + 1))
    return (
        m.Add(m.Sub(m.Mul(re, pole.real), m.Mul(im, pole.imag)), x),
        m.Add(m.Mul(pole.imag, re), m.Mul(pole.real, im)),
    )


def complex_as_two_states(m, x):
    def step(re, im, u):
        re, im = turn(m, re, im, u)
        return re, im, m.Sub(m.dense(re), m.dense(im))

    return m.scan([zeros(), m.noise(1, C)], [x], step)[2]


def complex_as_last_axis(m, x):
    def step(h, u):
        parts = turn(m, m.Gather(h, 0, axis=2), m.Gather(h, 1, axis=2), u)
        h = m.Concat(*(m.Unsqueeze(part, [2]) for part in parts), axis=2)
        return h, m.ReduceSum(h, [2], keepdims=0)

    return m.scan([zeros(1, C, 2)], [x], step)[1]


def min_gru(m, x):
    def step(h, u):
        return twice(m.Add(h, m.Mul(m.Sigmoid(m.dense(u)), m.Sub(m.dense(u), h))))

    return m.scan([m.noise(1, C)], [x], step)[1]


def stacked_cells(m, x):
    def step(second, first, u):
        first = m.cell(first, u)
        second = m.cell(second, first)
        return second, first, second

    return m.scan([zeros(), zeros()], [x], step)[2]


def shift_register(m, x):
    return m.scan([zeros(), m.noise(1, C)], [x], lambda a, b, u: (u, a, m.Sub(b, m.Mul(a, u))))[2]


def spiking(m, x):
    """A float and an integer that need each other, and a result from the middle of a step."""

    def step(v, count, u):
        v = m.decay(v, m.Add(u, m.Mul(m.Cast(m.Mod(count, 3), to=FLOAT), 0.1)))
        fires = m.Greater(v, 0.5)
        return m.Where(fires, 0.0, v), m.Add(count, m.Cast(fires, to=INT)), v

    return m.scan([zeros(), np.zeros((1, C), int)], [x], step, [FLOAT, INT, FLOAT])[2]


def running_maximum(m, x):
    def step(best, u):
        best = m.Max(best, m.Where(m.Greater(u, 1.0), u, -np.inf))
        return best, m.Exp(best)

    return m.scan([zeros() - np.inf], [x], step)[1]


def keras_lstm(m, x):
    """tf2onnx's form: the input is a carried tensor array, and a counter of its own ends the loop."""
    steps, frames = m.batch_first(x), m.Cast(m.frames(x), to=TensorProto.INT32)

    def step(_, time, array, h, c):
        h, c = m.lstm(h, c, m.Gather(array, time))
        time = m.Add(time, np.int32(1))
        return m.And(m.Less(time, frames), True), time, array, h, c, h

    types = [TensorProto.INT32, FLOAT, FLOAT, FLOAT]
    results = m.loop(END, [np.int32(0), steps, zeros(), zeros()], step, types, m.Less(np.int32(0), frames))
    return m.batch_first(results[4])


def list_of_results(m, x):
    items = m.SplitToSequence(x, axis=1, keepdims=0)

    def step(t, h, results):
        h = m.cell(h, m.SequenceAt(items, t))
        return h, m.SequenceInsert(results, h)

    results = m.loop(m.SequenceLength(items), [zeros(), m.SequenceEmpty()], step, [FLOAT, SEQUENCE])[1]
    return m.ConcatFromSequence(results, axis=1, new_axis=1)


def from_the_second_frame(m, x):
    first = m.Gather(x, 0, axis=1)

    def step(t, h, results):
        h = m.decay(h, m.Sub(m.Gather(x, m.Add(t, 1), axis=1), m.Gather(x, t, axis=1)))
        return h, m.SequenceInsert(results, h)

    results = m.loop(m.Sub(m.frames(x), 1), [first, m.SequenceConstruct(first)], step, [FLOAT, SEQUENCE])[1]
    return m.ConcatFromSequence(results, axis=1, new_axis=1)


def growing_tensor(m, x):
    def step(t, h, y):
        start = m.Unsqueeze(t, [0])
        h = m.decay(h, m.Slice(x, start, m.Add(start, 1), [1]))
        return h, m.Concat(y, h, axis=1)

    return m.loop(m.frames(x), [zeros(1, 1, C), zeros(1, 0, C)], step)[1]


def written_in_place(m, x):
    def step(t, h, y):
        h = m.cell(h, m.Gather(x, t, axis=1))
        row = m.Expand(h, m.Shape(m.Gather(y, t, axis=1)))
        return h, m.ScatterND(y, m.Concat([[0]], m.Reshape(t, [1, 1]), axis=1), row)

    return m.loop(m.frames(x), [zeros(), m.ConstantOfShape(m.Shape(x))], step)[1]


def previous_row(m, x):
    def step(t, y):
        row = m.decay(m.Gather(y, t, axis=1), m.Gather(x, m.Add(t, 1), axis=1))
        return [m.ScatterND(y, m.Concat([[0]], m.Reshape(m.Add(t, 1), [1, 1]), axis=1), row)]

    return m.loop(m.Sub(m.frames(x), 1), [x], step)


def last_item(m, x):
    def step(t, items):
        h = m.cell(m.SequenceAt(items, -1), m.Gather(x, t, axis=1))
        return m.Not(m.Equal(m.Add(t, 1), m.frames(x))), m.SequenceInsert(items, h)

    items = m.loop(END, [m.SequenceConstruct(zeros())], step, [SEQUENCE], condition=True)
    return m.ConcatFromSequence(items, axis=1, new_axis=1)


def scan_of_indices(m, x):
    def step(h, t):
        return twice(m.Reshape(m.cell(h, m.Gather(x, t, axis=1)), [1, C]))

    return m.scan([zeros()], [m.Range(0, m.frames(x), 1)], step, [FLOAT, INT], scan_input_axes=[0])[1]


def running_mean(m, x):
    def step(t, mean):
        return twice(m.Add(mean, m.Div(m.Sub(m.Gather(x, t, axis=1), mean), m.Cast(m.Add(t, 1), to=FLOAT))))

    return m.batch_first(m.loop(m.frames(x), [zeros()], step)[1])


def in_blocks(m, x):
    def step(t, h):
        start = m.Unsqueeze(m.Mul(t, 2), [0])
        return twice(m.cell(h, m.ReduceMax(m.Slice(x, start, m.Add(start, 2), [1]), [1], keepdims=0)))

    return m.batch_first(m.loop(m.Div(m.frames(x), 2), [zeros()], step)[1])


def nested(m, x):
    return m.scan(
        [zeros()], [x], lambda h, u: twice(m.Reshape(m.loop(3, [h], lambda _, g: [m.cell(g, u)]), [1, C]))
    )[1]


def branching(m, x):
    def step(h, u):
        then, otherwise = m.body([], lambda: [m.cell(h, u)]), m.body([], lambda: [h])
        return twice(m.If(m.Greater(m.ReduceSum(u), 0.0), then_branch=then, else_branch=otherwise))

    return m.scan([zeros()], [x], step)[1]


def across_channels(m, x):
    """Time is only a batch here."""
    start = m.Mul(m.Gather(x, 0, axis=2), 0.5)
    return m.scan(
        [start], [x], lambda h, u: twice(m.Tanh(m.decay(h, u))), scan_input_axes=[2], scan_output_axes=[2]
    )[1]


LINEAR = [selective_state_space, complex_as_two_states, complex_as_last_axis, min_gru, shift_register]
LINEAR += [from_the_second_frame, growing_tensor, previous_row, running_mean]
OTHERS = [stacked_cells, spiking, running_maximum, keras_lstm, list_of_results, written_in_place, in_blocks]
OTHERS += [last_item, scan_of_indices, nested, branching, across_channels]


def clip(frames=41):
    return np.random.default_rng(1).standard_normal((1, frames, C)).astype(np.float32)


def check_in_windows(pulseline, path, window, hop=7):
    x = clip(window + 2 * hop)
    wanted = np.stack([reference(path, x=x[:, at : at + window])[0] for at in (0, hop, 2 * hop)])
    assert_same_frames(stream(pulseline, path, x[0], "--window", window, "--hop", hop, "--pulse", 10), wanted)


@pytest.mark.parametrize("layer", LINEAR + OTHERS)
def test_a_loop_streams_along_time(pulseline, layer):
    path = build(layer)
    check_against_runtime(pulseline, path, clip(), 1, 1, pulses=(7,))
    steps = steps_of(pulseline, path)
    assert ("linear_scan" in steps and "scan" not in steps) == (layer in LINEAR)


@pytest.mark.parametrize("layer", LINEAR + OTHERS)
def test_a_loop_runs_in_a_window(pulseline, layer):
    path = build(layer)
    check_in_windows(pulseline, path, 6)
    check_in_windows(pulseline, path, 36)
    if layer not in (nested, branching, across_channels):
        assert len(steps_of(pulseline, path, "--window", 500)) < 50


def test_only_the_recurrence_runs_a_step_at_a_time(pulseline):
    steps = steps_of(pulseline, build(stacked_cells))
    assert [step for step in steps if step in ("dense", "scan")] == ["dense", "scan", "dense", "scan"]


def test_final_states_come_at_flush(pulseline):
    def layer(m, x):
        h, c = m.scan([zeros(), zeros()], [x], m.lstm)
        return m.dense(m.Concat(h, c, axis=1), 2 * C, 3)

    check_against_runtime(pulseline, build(layer), clip(), 1, None)
    check_in_windows(pulseline, "model.onnx", 20)


@pytest.mark.parametrize(
    "initial",
    [lambda m, x: m.noise(1, C), lambda m, x: m.Gather(x, 0, axis=1)],
    ids=["constant", "first_frame"],
)
def test_a_loop_that_takes_no_step_gives_its_initial_state(pulseline, initial):
    def layer(m, x):
        def step(t, h):
            return [m.decay(h, m.Gather(x, m.Add(t, 2), axis=1))]

        return m.loop(m.Sub(m.frames(x), 2), [initial(m, x)], step)

    path = build(layer)
    for frames in (1, 2, 3, 20):
        x = clip(frames)
        assert_same_frames(stream(pulseline, path, x[0], "--pulse", 7), reference(path, x=x)[0])


@pytest.mark.parametrize(
    "start", [lambda m, x: 7, lambda m, x: m.Min(m.frames(x), 3)], ids=["constant", "length"]
)
def test_a_counter_counts_the_steps_that_were_taken(pulseline, start):
    def layer(m, x):
        def step(t, h, count):
            return [m.decay(h, m.Gather(x, m.Add(t, 4), axis=1)), m.Add(count, 2)]

        h, count = m.loop(m.Sub(m.frames(x), 4), [m.noise(1, C), start(m, x)], step, [FLOAT, INT])
        return m.Mul(h, m.Cast(count, to=FLOAT))

    path = build(layer)
    for frames in (1, 3, 4, 5, 20):
        x = clip(frames)
        assert_same_frames(stream(pulseline, path, x[0], "--pulse", 7), reference(path, x=x)[0])


def backward_scan(m, x):
    return m.scan([zeros()], [x], lambda h, u: twice(m.cell(h, u)), scan_input_directions=[1])[1]


def backward_results(m, x):
    return m.scan([zeros()], [x], lambda h, u: twice(m.decay(h, u)), scan_output_directions=[1])[1]


def backward_loop(m, x):
    last = m.Sub(m.frames(x), 1)
    return m.loop(m.frames(x), [zeros()], lambda t, h: [m.cell(h, m.Gather(x, m.Sub(last, t), axis=1))])


def attending(m, x):
    def step(_, h):
        return [m.ReduceMean(m.Tanh(m.Add(x, h)), [1], keepdims=0)]

    return m.loop(m.frames(x), [zeros()], step)


def early_exit(m, x):
    def step(t, h):
        h = m.Add(h, m.Abs(m.Gather(x, t, axis=1)))
        return m.Less(m.ReduceSum(h, keepdims=0), 30.0), h

    return m.loop(m.frames(x), [zeros()], step, condition=True)


def reading_back(m, x):
    def step(t, y):
        row = m.decay(m.Gather(y, m.Div(t, 2), axis=1), m.Gather(x, t, axis=1))
        return [m.ScatterND(y, m.Concat([[0]], m.Reshape(m.Add(t, 1), [1, 1]), axis=1), row)]

    return m.loop(m.Sub(m.frames(x), 1), [x], step)


def capped(m, x):
    def step(t, h):
        return m.Not(m.GreaterOrEqual(m.Add(t, 1), m.frames(x))), m.decay(h, m.Gather(x, t, axis=1))

    return m.loop(1000, [zeros()], step, condition=True)


def dividing_by_the_length(m, x):
    frames = m.Cast(m.frames(x), to=FLOAT)
    return m.scan([zeros()], [x], lambda h, u: twice(m.Add(h, m.Div(u, frames))))[1]


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (backward_scan, "backwards along time"),
        (backward_results, "backwards along time"),
        (backward_loop, "backwards along time"),
        (attending, "all the frames of the clip"),
        (early_exit, "depends on the signal"),
        (reading_back, "read back other results"),
        (capped, "up to a fixed number"),
        (dividing_by_the_length, "the length of the clip"),
    ],
)
def test_what_cannot_stream_is_refused_and_runs_in_a_window(pulseline, layer, cause):
    path = build(layer)
    assert cause in pulseline("inspect", path, status=2).stderr
    check_in_windows(pulseline, path, 20)


@pytest.mark.parametrize("flags", [{}, {"window": 20, "hop": 7}], ids=["along time", "in windows"])
@pytest.mark.parametrize("layer", [keras_lstm, complex_as_two_states, from_the_second_frame])
def test_a_loop_saves_and_resumes(pulseline, layer, flags):
    pipeline = save_pipeline([{"op": "model", "file": build(layer), **flags}], inputs={"x": {"channels": C}})
    x = clip(60)[0]
    first = stream(pulseline, pipeline, x[:31], "--save-state", "state", "--pulse", 4)
    second = stream(pulseline, pipeline, x[31:], "--load-state", "state", "--pulse", 4)
    assert np.concatenate([first, second]).tobytes() == stream(pulseline, pipeline, x, "--pulse", 4).tobytes()


def test_a_loop_runs_in_a_window_with_state(pulseline):
    def layer(m, x):
        return m.scan([m.input([1, C], "h")], [x], lambda h, u: [m.cell(h, u)])

    path, x = build(layer), clip(60)
    wanted = [zeros()]
    for at in (0, 20, 40):
        wanted += reference(path, x=x[:, at : at + 20], h=wanted[-1])
    node = {"op": "model", "file": path, "window": 20, "state": {"h": onnx.load(path).graph.output[0].name}}
    pipeline = save_pipeline([node], inputs={"x": {"channels": C}})
    assert_same_frames(stream(pulseline, pipeline, x[0]), np.stack(wanted[1:]))
    pulseline("verify", pipeline, "in.npy")


@pytest.mark.parametrize("linear", [True, False])
def test_a_state_that_overflows_starts_again(pulseline, linear):
    def layer(m, x):
        def step(h, u):
            return twice(m.Add(m.Mul(h if linear else m.Abs(h), 0.5), m.Mul(u, u)))

        return m.scan([zeros() + 1], [x], step)[1]

    path, x = build(layer), clip()
    x[0, 20, 1] = 1e30
    np.save("in.npy", x[0])
    assert "started again" in pulseline("run", path, "in.npy", "-o", "out.npy").stderr
    assert_same_frames(np.load("out.npy")[21:], reference(path, x=x[:, 21:])[0][0])


def test_a_sequence_is_edited_while_loading(pulseline):
    def layer(m, x):
        items = m.SequenceInsert(m.SplitToSequence(x, [1, 2, 1], axis=2), m.Neg(x), 1)
        items = m.SequenceErase(m.SequenceErase(items, 0))
        return m.Concat(m.ConcatFromSequence(items, axis=-1), m.SequenceAt(items, -1), axis=2)

    check_against_runtime(pulseline, build(layer), clip(), 1, 1, pulses=(7,))


def test_a_loop_reads_live_parameters(pulseline):
    def layer(m, x):
        keep = m.input([1], "keep")
        return m.scan([m.Mul(keep, zeros() + 1)], [x], lambda h, u: twice(m.Add(m.Mul(h, keep), u)))[1]

    path, x = build(layer), clip()
    node = {"op": "model", "file": path, "constants": {"keep": "$keep"}}
    pipeline = save_pipeline([node], inputs={"x": {"channels": C}}, parameters={"keep": 0.9})
    found = stream(pulseline, pipeline, x[0], "--set", "keep=0.5")
    assert_same_frames(found, reference(path, x=x, keep=np.float32([0.5]))[0][0])


def test_parts_that_do_not_add_up_are_refused(pulseline):
    path = build(lambda m, x: m.ConcatFromSequence(m.SplitToSequence(x, [1, 1], axis=2), axis=2))
    assert "do not add up" in pulseline("inspect", path, status=2).stderr
