"""Small models that ask for too much."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from compatibility.command_names import onnx_ops
from config.onnx.models import END, Model
from onnx import AttributeProto, helper
from support.paths import ROOT

ONE = np.float32([[[1]]])


def repeated(count, step, value):
    for _ in range(count):
        value = step(value)
    return value


def filled(m, *shape):
    return m.ConstantOfShape(list(shape))


def fixed_axis(m, x):
    return m.Unsqueeze(x, [3])


CASES = {
    "constant": ("tensor_size", lambda m, x: m.Add(x, m.ReduceSum(filled(m, 2**20, 2**20)))),
    "empty constant": ("tensor_size", lambda m, x: m.Add(x, m.ReduceSum(filled(m, 0, 2**40)))),
    "range": ("tensor_size", lambda m, x: m.Add(x, m.ReduceSum(m.Range(0.0, 2e9, 1.0)))),
    "tile": ("tensor_size", lambda m, x: m.Tile(x, [1, 2**40, 1])),
    "pad": ("tensor_size", lambda m, x: m.Pad(x, [0, 0, 0, 0, 2**31 - 1, 0])),
    "resize": ("tensor_size", lambda m, x: m.Resize(x, "", [1.0, 2e9, 1.0])),
    "resize in time": ("tensor_size", lambda m, x: m.Resize(x, "", [1.0, 1.0, 1e9])),
    "window": ("tensor_size", lambda m, x: m.LRN(x, size=2**31 - 2)),
    "spatial pads": (
        "tensor_size",
        lambda m, x: m.Conv(fixed_axis(m, x), ONE[None], pads=[0, 2**31 - 1] * 2),
    ),
    "doubling": (
        "load_work",
        lambda m, x: m.ReduceSum(repeated(40, lambda y: m.Concat(y, y, axis=1), x), [1]),
    ),
    "shape arithmetic": ("tensor_size", lambda m, x: m.Reshape(x, m.Expand(m.length(x, 2), [2**24]))),
    "many foldings": ("load_", lambda m, x: m.Add(x, m.ReduceSum(repeated(999, m.Neg, filled(m, 2**22))))),
    "a folded product": (
        "load_work",
        lambda m, x: m.Add(x, m.ReduceSum(m.MatMul(*[filled(m, 2000, 2000)] * 2))),
    ),
    "a folded pool": (
        "load_work",
        lambda m, x: m.Add(x, m.ReduceSum(m.MaxPool(filled(m, 1, 1, 10**6), kernel_shape=[10**5]))),
    ),
    "a folded transform": ("load_work", lambda m, x: m.Add(x, m.ReduceSum(m.DFT(filled(m, 1, 999_983, 1))))),
    "long periods": ("load_", lambda m, x: repeated(999, m.Relu, m.Conv(x, ONE, strides=[2**23]))),
    "upsamplers": (
        "pulse_frames",
        lambda m, x: repeated(3, lambda y: m.ConvTranspose(y, ONE, strides=[1000]), x),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_model_that_asks_for_too_much_is_refused(refusal, case):
    limit, build = CASES[case]
    m = Model()
    assert f"--limit {limit}" in refusal("inspect", m.save(build(m, m.input([1, 1, "T"]))))


@pytest.mark.parametrize(
    "build",
    [
        lambda m, x: m.Conv(x, m.noise(1, 1, 3), dilations=[END]),
        lambda m, x: m.Conv(x, m.noise(1, 1, 3), pads=[END, END]),
        lambda m, x: m.Conv(x, m.noise(1, 1, 3), group=END),
        lambda m, x: repeated(8, lambda y: m.ConvTranspose(y, ONE, strides=[1000]), x),
        lambda m, x: m.ConvTranspose(fixed_axis(m, x), ONE[None], output_shape=[-END, -END]),
        lambda m, x: m.Pad(x, [0, 0, END, 0, 0, END]),
        lambda m, x: m.Reshape(x, [END, END, -1]),
        lambda m, x: m.Unsqueeze(x, list(range(100_000))),
    ],
)
def test_sizes_that_could_overflow_are_clear_errors(refusal, build):
    m = Model()
    message = refusal("inspect", m.save(build(m, m.input([1, 1, "T"]))))
    assert "error: model.onnx: " in message and "; " in message


@pytest.mark.parametrize("scatters", [False, True])
def test_fractional_indices_cannot_reach_outside_a_frame(refusal, scatters):
    m = Model()
    x, indices = m.input([2, 2, "T"]), [[1.9, 1.9]]
    y = m.ScatterND(x, indices, m.Gather(m.Gather(x, 0), [0])) if scatters else m.GatherND(x, indices)
    assert "an index is out of range" in refusal("inspect", m.save(y))


def test_a_huge_window_is_refused(refusal):
    m = Model()
    path = m.save(m.Relu(m.input([1, 1, "T"])))
    assert "--limit tensor_size=N" in refusal("inspect", path, "--window", 2**30, "--hop", 1)


def field(number, content):
    """A protobuf field that holds bytes, with its length as a varint of four."""
    length = [len(content) >> shift & 127 | (128 if shift < 21 else 0) for shift in (0, 7, 14, 21)]
    return bytes([number << 3 | 2, *length]) + content


def save_graph(fields):
    """Field 7 of a model is its graph, 12 of a graph an output, and 8 of a model its opset."""
    Path("model.onnx").write_bytes(field(7, fields + field(12, b"")) + field(8, b"\x10\x13"))
    return "model.onnx"


def test_bytes_that_would_outgrow_memory_are_refused(refusal):
    # Field 1 of a graph is a node, and 1 of a node an input.
    assert "--limit nodes=N" in refusal("inspect", save_graph(b"\x0a\x00" * 2**20))
    path = save_graph(field(1, b"\x0a\x00" * 2**20))
    assert "--limit load_memory=N" in refusal("inspect", path, "--limit", "load_memory=16M")


def test_graphs_cannot_nest_without_bound(refusal):
    # Field 5 of a node is an attribute, whose field 20 says that it holds a graph, and 6 does so.
    graph = repeated(2000, lambda inner: field(1, field(5, b"\xa0\x01\x05" + field(6, inner))), b"")
    assert "--limit nesting=N" in refusal("inspect", save_graph(graph))


def call(level, value, result, **attributes):
    return helper.make_node(f"f{level}", [value], [result], domain="own", **attributes)


def save_with_functions(bodies, **attributes):
    """The model calls the last of the functions f0, f1, ..., each from x to y."""
    m = Model()
    m.nodes.append(call(len(bodies) - 1, m.input([1, 1, "T"]), "y", **attributes))
    model = onnx.load(m.save("y"))
    for level, body in enumerate(bodies):
        model.functions.append(
            helper.make_function("own", f"f{level}", ["x"], ["y"], body, model.opset_import)
        )
    onnx.save(model, "model.onnx")
    return "model.onnx"


def test_functions_cannot_multiply_or_nest_without_bound(refusal):
    relu = [helper.make_node("Relu", ["x"], ["y"])]
    doubling = [[call(level, "x", "h"), call(level, "h", "y")] for level in range(40)]
    assert "--limit nodes=N" in refusal("inspect", save_with_functions([relu, *doubling]))
    nested = [[call(level, "x", "y")] for level in range(10_000)]
    assert "--limit nesting=N" in refusal("inspect", save_with_functions([relu, *nested]))
    assert "calls itself" in refusal("inspect", save_with_functions([[call(0, "x", "y")]]))


def test_a_branch_that_functions_pass_on_cannot_multiply(refusal):
    def both_branches():
        node = helper.make_node("If", ["x"], ["y"])
        for name in ("then_branch", "else_branch"):
            node.attribute.append(AttributeProto(name=name, ref_attr_name="g", type=AttributeProto.GRAPH))
        return node

    def graph(node):
        return helper.make_graph([node], "g", [], [helper.make_empty_tensor_value_info("y")])

    bodies = [[both_branches()], *([call(level, "x", "y", g=graph(both_branches()))] for level in range(28))]
    path = save_with_functions(bodies, g=graph(helper.make_node("Relu", ["x"], ["y"])))
    assert "--limit nodes=N" in refusal("inspect", path)


@pytest.mark.parametrize(
    ("limit", "architecture", "config", "weights"),
    [
        ("tensor_size", "ConvNet", {"channels": 1, "dilations": [2**31 - 1], "activation": "Tanh"}, 5),
        ("tensor_size", "Linear", {"receptive_field": 1, "in_channels": 2**31 - 1}, 1),
        ("load_work", "LSTM", {"hidden_size": 100, "num_layers": 1}, 41_101),
    ],
)
def test_a_capture_that_asks_for_too_much_is_refused(refusal, limit, architecture, config, weights):
    model = {"architecture": architecture, "config": config, "weights": [0] * weights, "sample_rate": 1e7}
    Path("amp.nam").write_text(json.dumps(model))
    assert f"--limit {limit}=N" in refusal("inspect", "amp.nam")


@pytest.mark.parametrize("is_joined", [False, True])
def test_ten_times_the_parts_of_a_frame_take_ten_times_the_work(pulseline, is_joined):
    for count, work in [(1000, "2M"), (10_000, "20M")]:
        m = Model()
        x = m.input([1, count, "time"])
        if is_joined:
            x = m.Concat(*map(m.Neg, m.Split(x, axis=1, outputs=count, num_outputs=count)), axis=1)
        path = m.save(m.Sum(*m.Split(x, axis=1, outputs=count, num_outputs=count)))
        pulseline("inspect", path, "--limit", f"load_work={work}")


@pytest.mark.parametrize("op", [op for op in onnx_ops() if op != "SequenceEmpty"])
def test_an_op_without_its_inputs_is_refused_by_name(refusal, op):
    m = Model()
    x = m.input([1, 1, "time"])
    assert "bare" in refusal("inspect", m.save(m.Add(x, getattr(m, op)(name="bare"))))


@pytest.mark.parametrize(
    "name, words",
    [("scatter-of-higher-rank", "its updates have more axes"), ("bias-along-time", "runs along time")],
)
def test_an_operand_of_the_wrong_form_is_refused(refusal, name, words):
    assert words in refusal("inspect", ROOT / f"fuzz/inputs/onnx/found-{name}.onnx")
