"""A model's file, its functions, and which of its inputs, outputs and axes are used."""

import json

import numpy as np
import onnx
import pytest
from config.onnx.models import Model, assert_same_frames, check_against_runtime, reference, stream
from onnx import helper
from support.pipelines import save_pipeline


def test_all_unsupported_ops_are_listed_at_once_and_unwanted_ones_are_pruned(pulseline):
    m = Model()
    x = m.input([1, 4, "T"])
    path = m.save(
        m.Relu(x, outputs=["good"]), m.Det(m.Unique(x, name="first"), name="second", outputs=["bad"])
    )
    assert_same_frames(stream(pulseline, path, np.ones((5, 4))), np.ones((5, 4)))
    message = pulseline("run", path, "in.npy", "-o", "bad=out.npy", status=2).stderr
    assert "Unique (node 'first')" in message and "Det (node 'second')" in message
    assert "did you mean 'good'" in pulseline("run", path, "in.npy", "-o", "god=out.npy", status=2).stderr


def test_an_ambiguous_time_axis_lists_the_candidates(pulseline):
    m = Model()
    path = m.save(m.Relu(m.input(["batch", "height", "width"])))
    message = pulseline("inspect", path, status=2).stderr
    assert "1 ('height') or 2 ('width')" in message and "--axis" in message
    pulseline("inspect", path, "--axis", 2)


def test_a_fixed_length_is_freed_only_where_the_ops_allow_it(pulseline):
    def build(length, ending):
        m = Model()
        x = m.Reshape(m.input([1, length, 2]), [1, 1, length, 2])
        y = m.Conv(x, m.noise(3, 1, 3, 2))
        return m.save(
            m.Reshape(y, [1, 3, length - 2]) if ending == "free" else m.Slice(y, [0], [4], [2]),
            path=f"{ending}{length}.onnx",
        )

    x = Model().noise(1, 25, 2, scale=1)
    assert_same_frames(
        stream(pulseline, build(10, "free"), x[0], "--axis", 1), reference(build(25, "free"), x=x)[0][0].T
    )
    assert "--window" in pulseline("inspect", build(10, "bound"), "--axis", 1, status=2).stderr


def test_inputs_at_two_rates_with_a_constant_and_two_outputs(pulseline):
    m = Model()
    audio, control, gain = (
        m.input([1, 1, "T"], "audio"),
        m.input([1, 2, "F"], "control"),
        m.input([1], "gain"),
    )
    fast = m.Mul(
        m.Mul(audio, m.ConvTranspose(control, m.noise(2, 1, 4), strides=[4])), gain, outputs=["fast"]
    )
    path = m.save(fast, m.Add(m.Conv(audio, m.noise(2, 1, 4), strides=[4]), control, outputs=["slow"]))
    inputs = {"audio": m.noise(1, 1, 40, scale=1), "control": m.noise(1, 2, 10, scale=1)}
    for name, x in inputs.items():
        np.save(f"{name}.npy", x[0].T)
    pipeline = save_pipeline(
        [{"op": "model", "file": path, "constants": {"gain": 0.5}}],
        inputs={"control": {"channels": 2, "rate": 25}, "audio": {"channels": 1, "rate": 100}},
    )
    pulseline(
        "run",
        pipeline,
        "audio=audio.npy",
        "control=control.npy",
        "-o",
        "fast=fast.npy",
        "-o",
        "slow=slow.npy",
        "--pulse",
        3,
    )
    for name, whole in zip(["fast", "slow"], reference(path, gain=np.float32([0.5]), **inputs)):
        assert_same_frames(np.load(f"{name}.npy"), whole[0].T)
    assert [
        output["rate"] for output in json.loads(pulseline("inspect", pipeline, "--json").stdout)["outputs"]
    ] == [100, 25]


def test_a_function_of_the_models_own_is_written_out(pulseline):
    body = helper.make_node("LeakyRelu", ["a"], ["b"])
    body.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    function = helper.make_function(
        "own", "Leak", ["a"], ["b"], [body], [helper.make_opsetid("", 19)], ["alpha"]
    )
    m = Model()
    model = onnx.load(
        m.save(m.Leak(m.Leak(m.input([1, 4, "T"]), domain="own", alpha=0.5), domain="own", alpha=0.2))
    )
    model.functions.append(function)
    model.opset_import.append(helper.make_opsetid("own", 1))
    onnx.save(model, "model.onnx")
    check_against_runtime(pulseline, "model.onnx", m.noise(1, 4, 9, scale=1))


def leak_function(overload, then):
    body = [helper.make_node("LeakyRelu", ["a"], ["h"]), helper.make_node(then, ["h"], ["b"])]
    body[0].attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    return helper.make_function(
        "own",
        "Leak",
        ["a"],
        ["b"],
        body,
        [helper.make_opsetid("", 19)],
        attribute_protos=[helper.make_attribute("alpha", 0.5)],
        overload=overload,
    )


def test_a_call_gets_its_overload_and_the_defaults_of_its_attributes(pulseline):
    m = Model()
    x = m.input([1, 1, "T"])
    calls = [
        m.Leak(x, domain="own", name="same"),
        m.Leak(x, domain="own", name="same", overload="negated", alpha=0.25),
    ]
    model = onnx.load(m.save(m.Concat(*calls, axis=1)))
    model.functions.extend([leak_function("", "Identity"), leak_function("negated", "Neg")])
    onnx.save(model, "model.onnx")
    assert stream(pulseline, "model.onnx", np.float32([-4, 2])).tolist() == [[-2, 1], [2, -2]]


def test_nodes_may_come_in_any_order_but_not_in_a_cycle(pulseline):
    m = Model()
    x = m.input([1, 4, "T"])
    y = m.Add(m.either(np.array(True), m.Tanh(m.Neg(x)), "Relu", "Abs"), x)
    m.nodes.reverse()
    signal = m.noise(9, 4, scale=1)
    assert_same_frames(stream(pulseline, m.save(y), signal), np.maximum(np.tanh(-signal), 0) + signal)
    m.nodes[-1].input[0] = y
    assert "depends on its own result" in pulseline("inspect", m.save(y), status=2).stderr


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "BFLOAT16",
        "INT2",
        "UINT2",
        "INT4",
        "UINT4",
        "INT8",
        "UINT8",
        "INT16",
        "UINT16",
        "INT32",
        "UINT32",
        "INT64",
        "UINT64",
    ],
)
def test_weights_of_each_type_are_read_listed_or_raw(pulseline, name, raw):
    kind = getattr(onnx.TensorProto, name)
    values = np.array([1, 0, 3, 2, 1] if name[0] == "U" else [1, 0, -2, -1, 1])
    stored = values.astype(helper.tensor_dtype_to_np_dtype(kind))
    m = Model()
    m.weights.append(
        onnx.numpy_helper.from_array(stored, "w") if raw else helper.make_tensor("w", kind, [5], stored)
    )
    m.weights.append(helper.make_tensor("unused", onnx.TensorProto.STRING, [1], [b"text"]))
    path = m.save(m.Mul(m.input(["T", 1]), m.Cast("w", to=onnx.TensorProto.FLOAT)))
    assert stream(pulseline, path, np.float32([2])).tolist() == [(2 * values).tolist()]


@pytest.mark.parametrize("keep", [0, 10, 0.5, -3])
def test_a_truncated_model_is_refused(pulseline, tmp_path, keep):
    m = Model()
    data = (tmp_path / m.save(m.Conv(m.input([1, 4, "T"]), m.noise(2, 4, 3)))).read_bytes()
    (tmp_path / "model.onnx").write_bytes(data[: int(keep * len(data)) if 0 < keep < 1 else keep])
    assert "truncated" in pulseline("inspect", "model.onnx", status=2).stderr


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_a_pool_that_is_wider_than_its_axis_is_refused(pulseline, op):
    m = Model()
    path = m.save(getattr(m, op)(m.input([1, 2, "T", 1]), kernel_shape=[1, 2], strides=[1, 2]))
    assert "the kernel spans 2" in pulseline("inspect", path, status=2).stderr


def test_a_constant_with_two_values_is_refused(pulseline):
    m = Model()
    path = m.save(m.Mul(m.input([1, 2, "T"]), m.Constant(value_float=2.0, value_int=0)))
    assert "more than one value" in pulseline("inspect", path, status=2).stderr


@pytest.mark.parametrize(("op", "operands"), [("Pad", [[1, 0, 0, 1], ""]), ("Slice", [[0, 1], [3, 3]])])
def test_an_axis_that_is_named_twice_is_refused(pulseline, op, operands):
    m = Model()
    path = m.save(getattr(m, op)(m.input([1, 4, "T"]), *operands, [1, -2]))
    assert "it names an axis twice" in pulseline("inspect", path, status=2).stderr
