"""Pipelines that ask for too much, and the ways to allow more."""

import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from support.pipelines import save_pipeline

import pulseline as library

MONO = {"x": {"channels": 1, "rate": 48000}}
LARGEST = 2**31 - 1
RELU = {"op": "relu"}


def upsampler(stride):
    return {"op": "conv_transpose", "weights": [[[1]]], "stride": stride, "padding": "causal"}


def pool(stride):
    return {"op": "max_pool", "size": 1, "stride": stride}


def shaped(*shape):
    return {"x": {"shape": shape, "rate": 48000}}


@pytest.mark.parametrize(
    ("limit", "inputs", "nodes"),
    [
        ("nodes", MONO, [RELU] * 1_000_000),
        ("nodes", MONO, [{"op": "add", "inputs": ["x"] * 1_000_000}]),
        ("tensor_size", shaped(LARGEST), [RELU]),
        ("tensor_size", shaped(LARGEST, LARGEST, LARGEST), [RELU]),
        ("tensor_size", MONO, [{"op": "dense", "weights": {"shape": [LARGEST, 1]}}]),
        ("tensor_size", MONO, [{"op": "pad", "padding": [[0, 0], [0, LARGEST]]}]),
        ("tensor_size", shaped(4, 1), [{"op": "max_pool", "size": 1, "padding": [[0, 0], [LARGEST, 0]]}]),
        ("tensor_size", shaped(1000), [{"op": "stft", "size": 2**22}]),
        ("tensor_size", MONO, [upsampler(2**29)]),
        ("stream_memory", shaped(64), [{"op": "delay", "frames": 16_000_000}]),
        ("stream_memory", MONO, [{"op": "delay", "frames": 16_000_000}] * 100),
        ("stream_memory", MONO, [{"op": "conv", "weights": [[[1, 1]]], "dilation": LARGEST}]),
        ("stream_memory", MONO, [{"op": "max_pool", "size": LARGEST, "stride": 1}]),
        ("stream_memory", shaped(1000), [{"op": "moving_median", "size": 16_000_000}]),
        ("stream_memory", shaped(60_000_000), [{"op": "delay", "frames": 8}]),
        ("pulse_frames", MONO, [upsampler(1000)] * 3),
        ("pulse_frames", MONO, [{"op": "resample", "rate": 48e12}]),
        ("pulse_frames", MONO, [{"op": "pad", "padding": [LARGEST, 0]}]),
        ("pulse_frames", MONO, [{"op": "pad", "padding": [0, LARGEST]}]),
        ("pulse_frames", MONO, [pool(10_000), {"op": "pad", "padding": [0, 1_000_000]}]),
        ("load_memory", MONO, [{"op": "add", "inputs": ["x"] * 10_000, "name": "n" * 2**20}]),
        ("load_work", MONO, [pool(2**24)]),
        ("load_work", MONO, [pool(4096), pool(4093), *[{"op": "crop", "end": 1}] * 100]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0]["op"] if isinstance(value, list) else "",
)
def test_a_refusal_is_quick_and_names_the_limit_and_its_flag(refusal, limit, inputs, nodes):
    np.save("in.npy", np.zeros(4))
    message = refusal("run", save_pipeline(nodes, inputs=inputs), "in.npy", "-o", "out.npy")
    assert f"the limit '{limit}'" in message and f"--limit {limit}=N" in message
    assert not Path("out.npy").exists()


@pytest.mark.parametrize(
    ("inputs", "nodes", "pulse"),
    [
        (shaped(2**18), [RELU], 64),
        (shaped(2**18 + 1), [RELU], 32),
        (shaped(20_000_000), [RELU], 1),
        (shaped(1024, 1), [{"op": "dense", "weights": [[1]] * 1024}], 16),
        (MONO, [{"op": "stft", "size": 2**20, "hop": 2**19}], 64),
    ],
)
def test_large_frames_shorten_the_default_pulse(pulseline, inputs, nodes, pulse):
    report = pulseline("inspect", save_pipeline(nodes, inputs=inputs), "--json").stdout
    assert json.loads(report)["pulse"] == pulse


def test_many_tensors_are_limited_in_total(refusal):
    np.save("w.npy", np.zeros(8_000_000))
    message = refusal("inspect", save_pipeline([{"op": "mul", "value": "w.npy"}] * 500))
    assert "--limit load_" in message


@pytest.mark.parametrize(
    "nodes",
    [
        [{"op": "conv", "weights": [[[1, 1]]], "dilation": 2**63 - 1}],
        [upsampler(1000)] * 8,
        [pool(1000)] * 8,
        [pool(2**23), {"op": "crop", "start": LARGEST}, pool(2), upsampler(2**20), upsampler(2**20)],
        [{"op": "stft", "size": LARGEST}],
        [{"op": "resample", "rate": 1e-9}],
        [{"op": "resample", "rate": 1e300}],
        [{"op": "fir", "frequency": 100, "size": LARGEST}],
        [{"op": "reshape", "shape": [1] * 100_000}],
    ],
    ids=lambda nodes: nodes[0]["op"],
)
def test_sizes_that_could_overflow_are_clear_errors(refusal, nodes):
    message = refusal("inspect", save_pipeline(nodes))
    assert message.startswith("pulseline: error: pipeline.json: ") and "; " in message


def test_a_huge_pulse_is_refused(refusal):
    assert "--limit pulse_frames=N" in refusal("bench", save_pipeline([RELU]), "--pulse", 2**30)


@pytest.mark.parametrize("name", ["huge.json", "huge.onnx", "huge.nam"])
def test_a_large_file_is_refused_unread(refusal, name):
    Path(name).touch()
    os.truncate(name, 2**36)
    assert "--limit file_size=N" in refusal("inspect", name)


def test_a_file_without_an_end_is_refused(refusal):
    assert "--limit file_size=N" in refusal("inspect", "/dev/zero")
    np.save("in.npy", np.zeros(4))
    flags = ["in.npy", "-o", "out.npy", "--load-state", "/dev/zero"]
    assert "--limit file_size=N" in refusal("run", save_pipeline([RELU]), *flags)
    os.mkfifo("w.npy")
    assert "a device or a pipe" in refusal("inspect", save_pipeline([{"op": "mul", "value": "w.npy"}]))


def test_nesting_is_limited_in_every_kind_of_json(refusal):
    deep = '{"a": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}"
    Path("deep.json").write_text(deep)
    Path("deep.nam").write_text(deep)
    Path("w.safetensors").write_bytes(struct.pack("<Q", len(deep)) + deep.encode())
    for path in (
        "deep.json",
        "deep.nam",
        save_pipeline([{"op": "mul", "value": "w.safetensors#a"}]),
    ):
        assert "--limit nesting=N" in refusal("inspect", path)


def test_json_that_would_outgrow_memory_is_refused_unparsed(refusal):
    Path("wide.json").write_bytes(b"[" + b"0," * 50_000_000 + b"0]")
    assert "--limit load_memory=N" in refusal("inspect", "wide.json")


@pytest.mark.parametrize(
    "limit",
    [
        "file_size",
        "nesting",
        "nodes",
        "tensor_size",
        "stream_memory",
        "pulse_frames",
        "load_memory",
        "load_work",
    ],
)
def test_each_limit_follows_its_flag(pulseline, limit):
    path = save_pipeline([{"op": "fir", "frequency": 100, "size": 20_000}, RELU])
    assert (
        f"the limit '{limit}' is 2;" in pulseline("inspect", path, "--limit", f"{limit}=2", status=2).stderr
    )
    pulseline(
        "inspect", path, "--limit", f"{limit}=2", "--limit", f"{limit}={'9' if limit == 'nesting' else '32M'}"
    )


def test_a_raised_limit_lets_a_pipeline_run(pulseline):
    np.save("in.npy", np.ones(3, np.float32))
    words = ["run", save_pipeline([RELU]), "in.npy", "-o", "out.npy", "--pulse", 2**24 + 1]
    pulseline(*words, status=2)
    pulseline(*words, "--limit", "pulse_frames=17M,nodes=1K")
    assert np.load("out.npy").ravel().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "in.npy", "-o", "out.npy"],
        ["inspect"],
        ["verify"],
        ["bench"],
        ["fit", "--input", "in.npy", "--target", "in.npy", "-o", "trained.json"],
        ["serve", "--listen", "127.0.0.1:0"],
    ],
    ids=lambda words: words[0],
)
def test_every_command_that_loads_takes_the_flag(refusal, words):
    np.save("in.npy", np.ones(1000))
    path = save_pipeline([RELU, RELU])
    assert "the limit 'nodes' is 2;" in refusal(words[0], path, *words[1:], "--limit", "nodes=2")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("node=5", "did you mean 'nodes'"),
        ("nodes", "cannot be ''"),
        ("nodes=0", "from 1 to"),
        ("nodes=5X", "from 1 to"),
        ("nesting=1000", "from 1 to 256"),
        (f"file_size={2**62}G", "from 1 to"),
    ],
)
def test_a_bad_setting_is_refused(refusal, setting, words):
    assert words in refusal("inspect", save_pipeline([RELU]), "--limit", setting)


def test_python_sets_limits_for_one_load():
    pipeline = {"inputs": MONO, "nodes": [RELU, RELU]}
    with pytest.raises(library.Error, match="the limit 'nodes' is 2;"):
        library.load(pipeline, limits={"nodes": 2})
    with pytest.raises(library.Error, match="did you mean 'nodes'"):
        library.load(pipeline, limits={"node": 2})
    assert library.load(pipeline).run(np.ones(1000)).sum() == 1000
    assert library.load(pipeline, limits={"tensor_size": "1K"}).run(np.ones(1000)).sum() == 1000
