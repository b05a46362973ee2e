"""Faults that stop a stream, and recurrent state that starts again, as each interface tells of them."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference, stream
from onnx import TensorProto, helper
from support.paths import BUILD
from support.pipelines import save_pipeline

import pulseline as pl

TABLE = np.arange(10, dtype=np.float32).reshape(5, 2)


def integers(m, x):
    return m.Cast(x, to=TensorProto.INT64)


def save_lookup():
    m = Model()
    return m.save(m.Gather(TABLE, integers(m, m.input(["T"])), name="embed"))


def rows(m, x):
    """The table, for each frame of `x`."""
    return m.Add(m.Mul(m.Unsqueeze(x, [1, 2]), 0.0), TABLE)


def column(m, x):
    return integers(m, m.Unsqueeze(x, [1, 2]))


def pairs(m, x):
    """(0, x): a column past the end of row 0 would still lie within the table."""
    return m.Mul(integers(m, m.Unsqueeze(x, [1])), [0, 1])


FAULTY = {
    "Gather": (lambda m, x: m.Gather(TABLE, integers(m, x), name="n"), 5, "index 5 .* axis of 5"),
    "negative": (lambda m, x: m.Gather(TABLE, integers(m, x), name="n"), -6, "index -6"),
    "GatherND": (lambda m, x: m.GatherND(TABLE, pairs(m, x), name="n"), 2, "index 2 .* axis of 2"),
    "GatherElements": (
        lambda m, x: m.GatherElements(rows(m, x), column(m, x), axis=2, name="n"),
        2,
        "index 2",
    ),
    "ScatterElements": (
        lambda m, x: m.ScatterElements(rows(m, x), column(m, x), m.Unsqueeze(x, [1, 2]), axis=1, name="n"),
        7,
        "index 7",
    ),
    "Div": (lambda m, x: m.Cast(m.Div(7, integers(m, x), name="n"), to=1), 0, "divided by zero"),
    "Mod": (lambda m, x: m.Cast(m.Mod(7, integers(m, x), name="n"), to=1), 0, "divided by zero"),
}


@pytest.mark.parametrize("case", FAULTY)
def test_a_frame_with_no_result_stops_the_command(pulseline, case):
    build, wrong, words = FAULTY[case]
    m = Model()
    path = m.save(build(m, m.input(["T"])))
    x = np.float32([1, -1, -2, 1, 1, -1])
    assert_same_frames(stream(pulseline, path, x), reference(path, x=x)[0])
    x[4] = wrong
    np.save("in.npy", x)
    for command in (["run", path, "in.npy", "-o", "new.npy"], ["verify", path, "in.npy"]):
        assert re.search(f"node 'n.*at frame 4, .*{words}", pulseline(*command, status=1).stderr)
    assert not Path("new.npy").exists()


@pytest.mark.parametrize("pulse", [1, 3, 64])
def test_the_earliest_fault_counts_and_all_the_frames_before_it_leave(pulseline, pulse):
    m = Model()
    x = integers(m, m.input(["T"]))
    path = m.save(m.Add(m.Gather(TABLE, x, name="wide"), m.Gather(TABLE[:3], x, name="narrow")))
    np.save("in.npy", np.float32([0, 1, 2, 1, 3, 9, 0]))
    words = ["run", path, "in.npy", "-o", "-", "--output-format", "f32le", "--pulse", pulse]
    ran = pulseline(*words, status=1, stdin=b"")
    assert re.search("narrow.*at frame 4, the index 3", ran.stderr)
    assert ran.stdout == (2 * TABLE[[0, 1, 2, 1]]).tobytes()


def test_a_branch_that_is_not_taken_cannot_stop_a_stream(pulseline):
    def branch(index, name):
        node = helper.make_node("Gather", [table, index], [name])
        return helper.make_graph([node], name, [], [helper.make_empty_tensor_value_info(name)])

    m = Model()
    index, table = integers(m, m.input([1])), m.constant(TABLE)
    chosen = m.If(m.Less(index, 5), then_branch=branch(index, "a"), else_branch=branch(m.Sub(index, 5), "b"))
    path, flags = m.save(chosen), ["--axis", 0, "--window", 1]
    assert_same_frames(stream(pulseline, path, np.float32([1, 7, 4]), *flags), TABLE[[1, 2, 4]])
    np.save("in.npy", np.float32([1, 12]))
    assert "the index 7" in pulseline("run", path, "in.npy", "-o", "out.npy", *flags, status=1).stderr


def save_with_state(m, result, following):
    node = {
        "op": "model",
        "file": m.save(result, following),
        "axis": 0,
        "window": 1,
        "state": {"s": following},
    }
    return save_pipeline([node])


def test_a_fault_inside_a_model_with_state_names_its_node_and_call(pulseline):
    m = Model()
    total = m.Add(m.input([1]), m.input([1], "s"))
    path = save_with_state(m, m.Gather(TABLE, integers(m, total), name="embed"), total)
    np.save("in.npy", np.ones(9, np.float32))
    assert re.search(
        "embed.*at frame 4, the index 5", pulseline("run", path, "in.npy", "-o", "o.npy", status=1).stderr
    )


def test_a_fault_stops_training(pulseline):
    m = Model()
    path = m.save(m.MatMul(m.Gather(TABLE, integers(m, m.input(["T"])), name="embed"), m.noise(2, 1)))
    np.save("in.npy", np.tile(np.float32([1, 7]), 2000))
    np.save("want.npy", m.noise(4000, 1))
    words = "fit", path, "--input", "in.npy", "--target", "want.npy", "-o", "trained.json", "--steps", 2
    assert re.search("embed.*the index 7", pulseline(*words, status=1).stderr)


def test_python_raises_a_fault_until_the_stream_is_reset(pulseline):
    running = pl.load(save_lookup()).stream()
    for call in (lambda: running.push([0, 8]), lambda: running.push([0]), running.flush, running.save):
        with pytest.raises(pl.Error, match="embed.*at frame 1, the index 8"):
            call()
    running.reset()
    assert running.push([4]).tolist() == [[8, 9]]


def test_a_paced_stream_in_c_returns_a_status_and_then_silence(pulseline):
    c = ctypes.CDLL(str(next(BUILD.rglob("libpulseline.so"))))
    c.pulseline_fault_text.restype = ctypes.c_char_p
    pipeline, paced = ctypes.c_void_p(), ctypes.c_void_p()
    assert c.pulseline_load(save_lookup().encode(), None, ctypes.byref(pipeline)) == 0
    assert c.pulseline_paced_stream_new(pipeline, ctypes.c_int64(1), ctypes.byref(paced)) == 0
    assert c.pulseline_fault_text(paced) is None
    x, y = np.float32([1, 5] + [1] * 9998), np.ones((10_000, 2), np.float32)
    inputs, outputs = (ctypes.byref(ctypes.c_void_p(array.ctypes.data)) for array in (x, y))
    one = ctypes.c_size_t(1)
    assert c.pulseline_process(paced, inputs, one, outputs, one, ctypes.c_int64(len(x))) == -5
    assert y[0].tolist() == [2, 3] and not y[1:].any()
    assert b"at frame 1, the index 5" in c.pulseline_fault_text(paced)
    c.pulseline_stream_free(paced)
    c.pulseline_pipeline_free(pipeline)


def test_the_daemon_ends_only_the_stream_that_has_the_fault(serve):
    daemon = serve(save_lookup())
    sound, faulty = daemon.open("model").send([1]), daemon.open("model")
    error = faulty.send([0, 1, 6, 0]).wait_for("error")
    assert error["fatal"] and error["frame"] == 2 and "at frame 2, the index 6" in error["message"]
    assert sound.send([4]).finish().ravel().tolist() == [2, 3, 8, 9]


def save_recurrent(op):
    """Two sequences, of which only the first can be ruined: its input is x^2 - x^2 + x."""
    m = Model()
    x = m.input(["T", 2, 1])
    square = m.Mul(x, x)
    x = m.Add(m.Sub(square, m.Abs(square)), x)
    if op == "CumSum":
        return m.save(m.CumSum(x, 0))
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * 3
    weights = m.noise(1, gates, 1), m.noise(1, gates, 3), m.noise(1, 2 * gates)
    options = {"linear_before_reset": 1} if op == "GRU" else {}
    y = getattr(m, op)(x, *weights, "", m.noise(1, 2, 3), hidden_size=3, name="cell", **options)
    return m.save(m.Squeeze(y, [1]))


@pytest.mark.parametrize("op", ["LSTM", "GRU", "RNN", "CumSum"])
def test_state_that_turns_nan_starts_again(pulseline, op):
    path = save_recurrent(op)
    clean = Model().noise(20, 2, 1)
    x = clean.copy()
    x[8, 0] = 1e20
    wanted = reference(path, x=clean)[0]
    wanted[8, 0] = np.nan
    wanted[9:, 0] = reference(path, x=clean[9:])[0][:, 0]
    for pulse in (1, 6):
        found = stream(pulseline, path, x, "--pulse", pulse)
        np.testing.assert_allclose(found.reshape(wanted.shape), wanted, atol=1e-5)
    pulseline("verify", path, "in.npy")
    said = pulseline("run", path, "in.npy", "-o", "out.npy").stderr
    assert re.search("started again once, in node .* at its frame 8", said) and "of the output" in said
    assert "started again" in pulseline("run", path, "in.npy", "-o", "out.npy", "--strict", status=1).stderr


def test_a_models_own_state_starts_again_and_each_interface_counts_it(pulseline, serve):
    m = Model()
    x = m.input([1])
    total = m.Add(m.Mul(x, x), m.input([1], "s"))
    path = save_with_state(m, m.Neg(total), total)
    signal, wanted = np.float32([1, 2, 1e20, 3, 1]), [-1, -5, -np.inf, -9, -10]
    assert stream(pulseline, path, signal).ravel().tolist() == wanted
    pulseline("verify", path, "in.npy")

    pipeline = pl.load(path)
    running = pipeline.stream()
    assert running.push(signal).ravel().tolist() == wanted
    assert (running.restart_count, running.non_finite_output_count) == (1, 1)
    with pytest.warns(RuntimeWarning, match="started again|1 sample of the output"):
        pipeline.run(signal)

    daemon = serve(path)
    client = daemon.open(Path(path).stem)
    assert client.send(signal).finish().ravel().tolist() == wanted
    end = client.wait_for("end")
    assert (end["restarts"], end["non_finite_outputs"]) == (1, 1) and "started again" in daemon.log
