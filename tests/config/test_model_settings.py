"""A bare model takes every attribute of the `model` op: as a flag, as a keyword, and in a PUT."""

import inspect
import json
import pickle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from compatibility.command_names import flags_of
from config.nam.captures import save_amp
from config.onnx.models import Model, stateful_model, stream
from onnx import TensorProto
from support.pipelines import save_pipeline

import pulseline as pl

FLAG_NAMES = {"constants": "constant", "state": "feed_back"}
SPEAKER = np.linspace(-1, 1, 40, dtype=np.float32)


def conditioned():
    """With a speaker, a length and two outputs, and weights that are large enough to quantise."""
    m = Model()
    x, speaker = m.input([1, 2, "T"]), m.input([1, 40, 1], "speaker")
    length = m.input([1], "length", TensorProto.INT64)
    hidden = m.Add(m.Conv(m.Slice(x, [0], length, [2]), m.noise(40, 2, 3), pads=[1, 1]), speaker)
    return m.save(m.Conv(hidden, m.noise(32, 40, 1), outputs=["y"]), m.Relu(hidden, outputs=["z"]))


SIDE_INPUTS = {"constants": {"speaker": 0.5}, "lengths": ["length"]}
# The model, its channels, and its attributes.
CASES = {
    "a number": (conditioned, 2, SIDE_INPUTS),
    "a list": (conditioned, 2, SIDE_INPUTS | {"constants": {"speaker": SPEAKER.tolist()}}),
    "a file": (conditioned, 2, SIDE_INPUTS | {"constants": {"speaker": "speaker.npy"}}),
    "outputs": (conditioned, 2, SIDE_INPUTS | {"outputs": ["z"], "axis": 2, "seed": 4}),
    "weights": (conditioned, 2, SIDE_INPUTS | {"weights": {"w2": "taps.npy"}}),
    "state": (
        stateful_model,
        2,
        {"window": 5, "output_axis": -1, "state": {"cache": "next_cache", "count": "next_count"}},
    ),
    "loudness": (save_amp, 1, {"loudness": -18.5, "size": 1}),
    "levels": (save_amp, 1, {"input_level": 20, "output_level": 20}),
}


def as_query(attributes):
    def text(value):
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    for name, value in attributes.items():
        words = [f"{k}={text(v)}" for k, v in value.items()] if isinstance(value, dict) else [text(value)]
        yield from ((FLAG_NAMES.get(name, name), word) for word in words)


def as_flags(attributes):
    return [word for key, value in as_query(attributes) for word in ("--" + key.replace("_", "-"), value)]


def first(result):
    return next(iter(result.values())) if isinstance(result, dict) else result


def test_no_attribute_is_left_out(pulseline):
    node = json.loads(pulseline("ops", "--schema").stdout)["$defs"]["op_model"]["properties"]
    attributes = node.keys() - {"op", "name", "inputs", "labels", "file"}
    flags = {"--" + FLAG_NAMES.get(name, name).replace("_", "-") for name in attributes}
    for command in ["run", "live", "inspect", "verify", "bench", "fit", "serve"]:
        assert flags <= set(flags_of(pulseline, command))
    assert attributes <= {name.rstrip("_") for name in inspect.signature(pl.load).parameters}


@pytest.mark.parametrize("name", CASES)
def test_flags_keywords_and_queries_do_what_the_attributes_do(pulseline, serve, name):
    build, channels, attributes = CASES[name]
    model, x = build(), Model().noise(30, channels, scale=1)
    np.save("speaker.npy", SPEAKER)
    np.save("taps.npy", Model(1).noise(40, 2, 3))
    node = {"op": "model", "file": model} | attributes
    wanted = stream(pulseline, save_pipeline([node], rate=48000, channels=channels, pulse=5), x)
    assert stream(pulseline, model, x, "--pulse", 5, *as_flags(attributes)).tobytes() == wanted.tobytes()
    assert first(pl.load(model, pulse=5, **attributes).run(x)).tobytes() == wanted.tobytes()

    daemon = serve("--models", ".", "--record", "record")
    daemon.put("p?pulse=5&" + urlencode(list(as_query(attributes))), Path(model).read_bytes(), status=201)
    assert daemon.open().send(x).finish().tobytes() == wanted.tobytes()
    assert daemon.stop() == 0
    Path("speaker.npy").unlink()
    pulseline("run", *Path("record/p").glob("2*"), "-o", "replay.npy")
    assert np.load("replay.npy").tobytes() == wanted.tobytes()


def test_quantize_is_the_same_from_the_command_from_python_and_by_put(pulseline, serve):
    model, x, daemon = conditioned(), Model().noise(30, 2, scale=1), serve()
    flags = ["--pulse", 5, *as_flags(SIDE_INPUTS)]
    exact = stream(pulseline, model, x, *flags)
    for kind in ["float16", "int8"]:
        narrow = stream(pulseline, model, x, *flags, "--quantize", kind)
        assert 0 < np.abs(narrow - exact).max() < 0.03 * np.abs(exact).max()
        assert pl.load(model, pulse=5, quantize=kind, **SIDE_INPUTS).run(x)["y"].tobytes() == narrow.tobytes()
        query = urlencode([("pulse", 5), ("quantize", kind), *as_query(SIDE_INPUTS)])
        daemon.put(f"{kind}?{query}", Path(model).read_bytes(), status=201)
        assert daemon.open(kind).send(x).finish().tobytes() == narrow.tobytes()


def test_an_array_goes_with_a_pickle_and_into_a_saved_pipeline(pulseline):
    Path("models").mkdir()
    model, x = Path(conditioned()).rename("models/m.onnx"), Model().noise(30, 2, scale=1)
    np.save("speaker.npy", SPEAKER)
    for speaker in [SPEAKER, "speaker.npy"]:
        loaded = pl.load(model, constants={"speaker": speaker}, lengths="length")
        loaded.save("saved.json")
        for again in [pickle.loads(pickle.dumps(loaded)), pl.load("saved.json")]:
            np.testing.assert_array_equal(first(again.run(x)), loaded.run(x)["y"])


def test_a_put_reads_only_the_folder_of_models(serve):
    Path("models").mkdir()
    model = Path(conditioned()).read_bytes()
    np.save("speaker.npy", SPEAKER)
    daemon = serve("--models", "models")
    for path in ["speaker.npy", "../speaker.npy", Path("speaker.npy").resolve()]:
        refusal = daemon.put(f"p?lengths=length&constant=speaker={path}", model, status=400)
        assert "no such file in the folder of models" in refusal["message"]


def test_a_stream_does_not_resume_under_another_constant(pulseline):
    model = conditioned()
    np.save("in.npy", Model().noise(30, 2))
    run = "run", model, "in.npy", "-o", "out.npy", "--lengths", "length", "--constant"
    pulseline(*run, "speaker=1", "--save-state", "state")
    pulseline(*run, "speaker=1.0", "--load-state", "state")
    assert "another pipeline" in pulseline(*run, "speaker=2", "--load-state", "state", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--constant", "speaker"], "--constant: 'speaker' is not allowed; give NAME=VALUE"),
        (["--constant", "speaker=nan"], "finite numbers"),
        (["--constant", "speakr=1"], "did you mean 'speaker'"),
        (["--constant", "speaker=1,2"], "constant 'speaker'"),
        (["--constant", "speaker=absent.npy"], "absent.npy"),
        (["--window", "0"], "from 1 to"),
        (["--lengths", "length,"], "names, with commas"),
        (["--loudness", "loud"], "give a number"),
        (["--loudness", "-18"], "does not apply to an ONNX model"),
    ],
)
def test_a_bad_flag_is_named(pulseline, flags, words):
    assert words in pulseline("inspect", conditioned(), *flags, status=2).stderr


def test_a_pipeline_file_takes_none_of_them(pulseline):
    said = pulseline("inspect", save_pipeline([]), "--feed-back", "a=b", status=2).stderr
    assert "--feed-back is for a bare model" in said and "'state'" in said
