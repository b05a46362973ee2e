"""A model may begin and end at inner tensors."""

import numpy as np
import onnx
import pytest
from config.onnx.models import Model, assert_same_frames, reference, stream
from onnx import TensorProto
from support.pipelines import save_pipeline

import pulseline as pl


def decoder(m, z):
    return m.ConvTranspose(m.Relu(m.Conv(z, m.noise(5, 4, 3), pads=[1, 1])), m.noise(5, 1, 4), strides=[2])


def centred(m):
    x = m.input(["batch", 4, "T"])
    return decoder(m, m.Sub(x, m.ReduceMean(x, [2]), outputs=["z"]))


def both_ways(m):
    x = m.Transpose(m.input([1, "T", 3]), perm=[1, 0, 2])
    z = m.GRU(x, m.noise(2, 6, 3), m.noise(2, 6, 2), direction="bidirectional", hidden_size=2, outputs=["z"])
    return decoder(m, m.Reshape(m.Transpose(z, perm=[2, 1, 3, 0]), [1, 4, -1]))


def after_an_unknown_op(m):
    x = m.Det(m.input([1, "T", 4, 2, 2]), outputs=["z"])
    return decoder(m, m.Pad(m.Transpose(m.Mul(x, 2.0), perm=[0, 2, 1]), [0, 0, 2, 0, 0, 0]))


def dense_after_an_unknown_op(m):
    return m.MatMul(m.Det(m.input([1, "T", 4, 2, 2]), outputs=["z"]), m.noise(4, 3))


def fixed_length(m):
    x = m.input([1, 4, 9])
    return decoder(m, m.Softmax(x, axis=2, outputs=["z"]))


# The model, its input's shape, and the axis of time in z and in the result.
MODELS = {
    "a conv shows the shape": (centred, [1, 4, 9], 2, 2),
    "only the nodes before it do": (both_ways, [1, 9, 3], 0, 2),
    "a conv shows it through moves": (after_an_unknown_op, [1, 9, 4, 2, 2], 1, 2),
    "a dense layer shows it": (dense_after_an_unknown_op, [1, 9, 4, 2, 2], 1, 1),
    "a fixed length": (fixed_length, [1, 4, 9], 2, 2),
}


@pytest.mark.parametrize("states_shapes", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_the_rest_streams_from_the_tensor_that_inspect_names(pulseline, name, states_shapes):
    build, shape, axis, axis_out = MODELS[name]
    m = Model()
    y = build(m)
    wanted, z = reference(m.save(y, "z"), x=m.noise(*shape, scale=1))
    path = m.save(y)
    if states_shapes:
        onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    assert "add --from z (" in pulseline("inspect", path, status=2).stderr
    found = stream(pulseline, path, np.moveaxis(z, axis, 0), "--from", "z", "--pulse", 2)
    assert_same_frames(found, np.moveaxis(wanted, axis_out, 0))


def test_the_earliest_tensor_lies_after_the_last_obstacle(pulseline):
    m = Model()
    x = m.input([1, 4, "T"])
    for name in ["first", "second", "third"]:
        x = m.Add(x, m.Softmax(m.Conv(x, m.noise(4, 4, 1)), axis=2), outputs=[name])
    path = m.save(decoder(m, m.Tanh(x)))
    assert "'third' [1, 4, time], add --from third (" in pulseline("inspect", path, status=2).stderr


def test_no_tensor_is_named_if_no_layer_comes_after_it(pulseline):
    m = Model()
    path = m.save(m.Tanh(m.Softmax(m.input([1, 4, "T"]), axis=2)))
    assert "--from" not in pulseline("inspect", path, status=2).stderr


def test_two_tensors_and_a_speaker_feed_the_rest(pulseline):
    m = Model()
    x, speaker = m.input([1, 4, "T"]), m.input([1, 4, 1], "speaker")
    z = m.Softmax(x, axis=2, outputs=["z"])
    gain = m.Softmax(m.ReduceMax(x, [1]), axis=2, outputs=["gain"])
    y = m.Mul(m.Conv(m.Add(z, speaker), m.noise(2, 4, 3), pads=[2, 0]), gain)
    voice = m.noise(1, 4, 1)
    wanted, z, gain = reference(m.save(y, z, gain), x=m.noise(1, 4, 9), speaker=voice)
    assert "--from gain,z --constant speaker=0" in pulseline("inspect", m.save(y), status=2).stderr
    rest = pl.load("model.onnx", from_=["z", "gain"], constants={"speaker": voice})
    assert {name: port.shape for name, port in rest.inputs.items()} == {"z": (4,), "gain": (1,)}
    assert_same_frames(rest.run({"z": z[0].T, "gain": gain[0].T}), wanted[0].T)


def test_tokens_stay_whole_numbers(pulseline):
    m = Model()
    table = m.noise(7, 4)
    tokens = m.Cast(m.Det(m.input([1, "T", 2, 2])), to=TensorProto.INT64, outputs=["tokens"])
    path = m.save(m.Gather(table, tokens))
    assert_same_frames(stream(pulseline, path, np.float32([6, 0, 3]), "--from", "tokens"), table[[6, 0, 3]])


def test_an_inner_tensor_is_an_output_like_any_other(pulseline):
    m = Model()
    hidden = m.Conv(m.input([1, 2, "T"]), m.noise(3, 2, 3), name="layer", outputs=["/layer/Conv_output_0"])
    y = m.Softmax(hidden, axis=2)
    x = m.noise(1, 2, 9)
    wanted = reference(m.save(hidden), x=x)[0][0].T
    path = m.save(y)
    assert_same_frames(stream(pulseline, path, x[0].T, "--outputs", hidden), wanted)
    pulseline("run", path, "in.npy", "-o", f"{hidden}=hidden.npy")
    assert_same_frames(np.load("hidden.npy"), wanted)
    assert_same_frames(pl.load(path, outputs=hidden).run(x[0].T), wanted)
    nodes = [
        {"name": "net", "op": "model", "file": path},
        {"op": "mul", "inputs": [f"net.{hidden}"], "value": 2},
    ]
    assert_same_frames(stream(pulseline, save_pipeline(nodes, channels=2), x[0].T), 2 * wanted)


def test_a_node_of_a_pipeline_begins_at_an_inner_tensor(pulseline):
    m = Model()
    path, z = m.save(centred(m)), m.noise(9, 4)
    pipeline = save_pipeline([{"op": "model", "file": path, "from": "z"}], channels=4)
    assert_same_frames(stream(pulseline, pipeline, z), stream(pulseline, path, z, "--from", "z"))


@pytest.mark.parametrize(
    ("tensor", "words"),
    [
        ("hiden", "did you mean 'hidden'"),
        ("layer", "'layer' is a node, not a tensor; name its result, 'hidden'"),
        ("unread", "no output that is asked for comes from 'unread'"),
        ("shapeless", "the shape of 'shapeless' is not stated"),
    ],
)
def test_a_tensor_that_will_not_do_is_explained(pulseline, tensor, words):
    m = Model()
    x = m.input([1, "T", 2, 2])
    m.Relu(x, outputs=["unread"])
    path = m.save(m.Neg(m.Relu(m.Det(x, outputs=["shapeless"]), name="layer", outputs=["hidden"])))
    assert words in pulseline("inspect", path, "--from", tensor, status=2).stderr


@pytest.mark.parametrize("shape", [["T", "B", 4], ["unk__1", "unk__2", 4]])
def test_an_inner_tensor_may_have_time_before_the_batch(pulseline, shape):
    m = Model()
    path = m.save(m.CumSum(m.Transpose(m.input(["B", "T", 4]), perm=[1, 0, 2], outputs=["z"]), 0))
    model = onnx.load(path)
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("z", TensorProto.FLOAT, shape))
    onnx.save(model, path)
    z = m.noise(5, 4)
    assert_same_frames(stream(pulseline, path, z, "--from", "z"), z.cumsum(axis=0))
