"""A refusal offers only remedies that work."""

import json
import re
import shlex

import numpy as np
import pytest
from config.attention import layers
from config.lowering.whole_clip import REFUSED
from config.onnx.models import Model, stateful_model
from onnx import TensorProto
from support.pipelines import save_pipeline

import pulseline as pl

OFFER = re.compile(r'add (--.*?) \((".*?) in a pipeline\)')


def offers(said):
    """Each remedy as flags, and as attributes."""
    return [
        (shlex.split(flags), json.loads(f"{{{attributes}}}")) for flags, attributes in OFFER.findall(said)
    ]


def follow(pulseline, path, *given):
    """Follows each remedy in the refusal, and returns that."""
    said = pulseline("inspect", path, *given, status=2).stderr
    for flags, attributes in offers(said):
        pulseline("inspect", path, *given, *flags)
        if not given:
            pl.load(
                path, **{"from_" if name == "from" else name: value for name, value in attributes.items()}
            )
    # No flag is advised in other words.
    assert not re.search("--(window|hop|context|from|max-frames|quantize)", OFFER.sub("", said)), said
    return said


def conv(m, x):
    return m.Conv(x, m.noise(4, 4, 3), pads=[1, 1])


def attend(m, x):
    return m.MatMul(x, m.Softmax(m.MatMul(m.Transpose(x, perm=[0, 2, 1]), x)))


def quantised_by_range(m, x):
    codes, scale, zero = m.DynamicQuantizeLinear(x, outputs=3)
    return m.Mul(
        m.Cast(m.ConvInteger(codes, np.ones((4, 4, 1), np.uint8), zero), to=TensorProto.FLOAT), scale
    )


def lengthened_by_the_signal(m, x):
    frames = m.Cast(m.ReduceSum(m.Abs(x), keepdims=0), to=TensorProto.INT64)
    return m.Gather(x, m.Range(0, frames, 1), axis=2)


# Each takes and gives [1, 4, time].
PARTS = [
    conv,
    lambda m, x: m.Conv(x, m.noise(4, 4, 5), strides=[2]),
    lambda m, x: m.Conv(x, m.noise(4, 4, 3), dilations=[50]),
    lambda m, x: m.Tanh(x),
    lambda m, x: m.Sub(x, m.ReduceMean(x, [2])),
    attend,
    lambda m, x: m.Slice(x, [-1], [-(2**62)], [2], [-1]),
    lambda m, x: m.Add(x, m.noise(1, 4, 20)),
    lambda m, x: m.Reshape(x, [1, 4, 36]),
    lambda m, x: m.Reshape(m.Softmax(m.Reshape(x, [1, 4, -1, 7]), axis=2), [1, 4, -1]),
    lambda m, x: m.Mul(x, m.input([1, 4, 1], f"gain {len(m.inputs)}")),
    lambda m, x: m.Frobnicate(x, domain="unused.domain"),
    quantised_by_range,
    lengthened_by_the_signal,
]


@pytest.mark.parametrize("seed", range(40))
def test_each_remedy_for_a_random_model_loads(pulseline, seed):
    m = Model(seed)
    shapes = [[1, 4, "T"], ["batch", 4, "T"], ["batch", 4, 36], [1, 4, 20], ["batch", "bins", "T"]]
    x = m.input(shapes[m.random.integers(len(shapes))])
    outputs = [conv(m, x)] if m.random.random() < 0.2 else []
    for part in [*m.random.integers(len(PARTS), size=m.random.integers(3)), m.random.integers(4, len(PARTS))]:
        x = PARTS[part](m, x)
    path = m.save(conv(m, x) if m.random.random() < 0.7 else x, *outputs)
    given = ["--window", 24] if m.random.random() < 0.2 else []
    try:
        pl.load(path, window=24 if given else None)
    except pl.Error:
        follow(pulseline, path, *given)


@pytest.mark.parametrize("name", REFUSED)
def test_the_window_that_is_offered_loads(pulseline, name):
    m = Model()
    assert "--window" in follow(pulseline, m.save(REFUSED[name][0](m, m.input([1, 4, "T"]))))


@pytest.mark.parametrize(
    "build",
    [lengthened_by_the_signal, lambda m, x: m.Frobnicate(x, domain="unused.domain")],
    ids=["a length from the signal", "an unknown op"],
)
def test_no_window_is_offered_where_none_helps(pulseline, build):
    m = Model()
    assert "--window" not in follow(pulseline, m.save(build(m, attend(m, m.input([1, 4, "T"])))))


@pytest.mark.parametrize(
    ("length", "build", "window"),
    [
        ("T", lambda m, x: m.Reshape(x, [1, 2, 2, 100]), 100),
        ("T", lambda m, x: m.Reshape(x, [1, 400]), 100),
        ("T", lambda m, x: m.Add(attend(m, x), m.noise(4, 77)), 77),
        ("T", lambda m, x: m.Reshape(m.Conv(x, m.noise(2, 4, 3), strides=[3]), [1, 2, 500]), None),
        (100, lambda m, x: m.Slice(x, [10], [40], [2]), 100),
    ],
)
def test_a_length_that_was_baked_in_is_found(pulseline, length, build, window):
    m = Model()
    said = follow(pulseline, m.save(build(m, m.input([1, 4, length]))), "--axis", 2)
    found = offers(said)[0][1]["window"]
    assert found == window if window else found // 3 == 500
    assert f"baked in a length of {found} frames" in said and "dynamic_axes" in said


def test_a_crop_to_a_stored_length_may_have_been_baked_in(pulseline):
    m = Model()
    assert "baked in" in follow(pulseline, m.save(m.Slice(conv(m, m.input([1, 4, "T"])), [8], [72], [2])))


def test_a_model_that_needs_its_whole_window_is_not_told_to_export_again(pulseline):
    m = Model()
    said = follow(pulseline, m.save(attend(m, conv(m, m.input([1, 4, 20])))), "--axis", 2)
    assert "--window 20" in said and "baked" not in said


def test_a_window_of_the_wrong_length_is_corrected(pulseline):
    m = Model()
    assert "add --window 50 (" in follow(
        pulseline, m.save(m.Reshape(m.input([1, 4, "T"]), [1, 200])), "--window", 40
    )
    m = Model()
    path = m.save(m.Softmax(m.Conv(m.input([1, 4, "T"]), m.noise(4, 4, 100)), axis=2))
    said = follow(pulseline, path, "--window", 40)
    assert "add --window" in said and "baked" not in said


def test_a_context_is_offered_only_where_there_is_a_signal_to_join(pulseline):
    m = Model()
    y = attend(m, m.input([1, 4, "T"]))
    assert "--context" in follow(pulseline, m.save(y))
    assert "--context" not in follow(pulseline, m.save(m.ReduceMax(y, [2])))
    assert "--context" in follow(pulseline, m.save(m.Conv(y, m.noise(4, 4, 7), strides=[5])))


def test_a_window_is_found_that_suits_the_strides_of_a_u_net(pulseline):
    m = Model()
    skips = [attend(m, m.input([1, 4, "T"]))]
    for _ in range(2):
        skips.append(m.Conv(skips[-1], m.noise(4, 4, 5), strides=[3]))
    x = skips.pop()
    while skips:
        x = m.Add(m.ConvTranspose(x, m.noise(4, 4, 5), strides=[3]), skips.pop())
    assert "add --window" in follow(pulseline, m.save(x))


def test_flags_that_are_needed_together_are_offered_together(pulseline):
    assert "--max-frames" in follow(pulseline, layers.model_of(layers.causal))
    m = Model()
    path = m.save(m.Mul(quantised_by_range(m, m.input([1, 4, "T"])), m.input([1], "gain")))
    assert "add --constant gain=0 --quantize int8 (" in follow(pulseline, path)


def test_state_is_recognised_by_an_output_of_its_shape(pulseline):
    said = follow(pulseline, stateful_model(), "--window", 5)
    assert "--feed-back cache=next_cache --feed-back count=next_count" in said


def test_a_model_of_one_step_is_offered_a_window_of_one_frame(pulseline):
    m = Model()
    x, cache = m.input([1, 5, 1, 2]), m.input([1, 5, 3, 2], "cache")
    joined = m.Concat(cache, x, axis=2)
    path = m.save(m.Conv(joined, m.noise(5, 5, 4, 1)), m.Slice(joined, [1], [4], [2], outputs=["next"]))
    found = offers(follow(pulseline, path))
    assert found[0][1] == {"axis": 2, "window": 1, "hop": 1, "state": {"cache": "next"}}


def test_caches_of_the_last_frames_are_left_out(pulseline):
    m = Model()
    x = m.input([1, 4, "T"])
    caches = [m.Slice(x, [-n], [2**31], [2], outputs=[f"cache{n}"]) for n in (2, 3)]
    assert "add --outputs y (" in follow(pulseline, m.save(caches[0], m.Relu(x, outputs=["y"]), caches[1]))


def test_the_outputs_that_stream_are_named(pulseline):
    m = Model()
    x = m.input([1, 4, "T"])
    path = m.save(m.Relu(x, outputs=["y"]), m.Softmax(x, axis=2, outputs=["cache"]))
    assert "add --outputs y (" in follow(pulseline, path)
    np.save("in.npy", m.noise(9, 4))
    said = pulseline("run", path, "in.npy", "-o", "y=y.npy", "-o", "cache=c.npy", status=2).stderr
    assert "ask only for 'y'" in said


def test_a_pipeline_gets_the_attributes_for_its_node(pulseline):
    m = Model()
    node = {"op": "model", "file": m.save(m.Mul(attend(m, m.input([1, 4, "T"])), m.input([1], "gain")))}
    nodes = [{"op": "mul", "value": "$level"}, node]
    found = offers(
        pulseline("inspect", save_pipeline(nodes, channels=4, parameters={"level": 1}), status=2).stderr
    )
    assert len(found) == 2
    for _, attributes in found:
        pulseline(
            "inspect", save_pipeline([nodes[0], node | attributes], channels=4, parameters={"level": 1})
        )


def test_a_name_stays_text_when_a_remedy_is_pasted(pulseline):
    m = Model()
    name = 'it\'s "$(here)"; x'
    said = follow(pulseline, m.save(m.Mul(m.input([1, 4, "T"]), m.input([1], name))))
    assert offers(said) == [(["--constant", f"{name}=0"], {"constants": {name: 0}})]


def test_the_trials_stay_within_the_limits(pulseline):
    m = Model()
    path = m.save(attend(m, m.input([1, 4, 3000])))
    said = pulseline("inspect", path, "--axis", 2, "--limit", "tensor_size=1M", status=2).stderr
    assert "could not be tried" in said and "--limit tensor_size=N" in said and not offers(said)
