"""Bare models, on the command line and by PUT."""

import json
from pathlib import Path

import numpy as np
import pytest
from config.attention import layers
from config.onnx.models import Model
from examples.stand_ins import save_linear_amp
from support.offline import offline, same_bits
from support.pipelines import pipeline, write
from support.signals import noise

WINDOWS = "--axis", 2, "--window", 20, "--hop", 8


def save_onnx(path, length="time"):
    m = Model()
    return m.save(m.Tanh(m.Conv(m.input([1, 1, length]), m.noise(2, 1, 5), pads=[2, 2])), path=path)


def test_a_rate_for_an_input_that_no_pipeline_has_is_pointed_out(serve):
    assert "no pipeline has an input 'mic'" in serve(save_onnx("net.onnx"), "--rate", "mic=100").log
    assert "no pipeline has" not in serve("net.onnx", "--rate", 100).log


def test_the_flags_for_an_onnx_file_leave_other_models_alone(pulseline, serve):
    x = noise(500)
    daemon = serve(save_onnx("net.onnx", 20), save_linear_amp("amp.nam"), *WINDOWS)
    assert same_bits(daemon.open("net").send(x).finish(), offline(pulseline, "net.onnx", x, *WINDOWS))
    assert same_bits(daemon.open("amp").send(x).finish(), offline(pulseline, "amp.nam", x))


@pytest.mark.parametrize(
    ("save", "query", "flags"),
    [
        (lambda: save_linear_amp("amp.nam"), "", ()),
        (lambda: save_onnx("net.onnx"), "?pulse=7&rate=100", ("--pulse", 7, "--rate", 100)),
        (lambda: save_onnx("net.onnx", 20), "?axis=2&window=20&hop=8", WINDOWS),
    ],
    ids=["nam", "onnx", "windows"],
)
def test_a_model_that_is_put_is_served_and_recorded(pulseline, serve, save, query, flags):
    x, model = noise(500), save()
    daemon = serve("--record", "record")
    daemon.put("p" + query, Path(model).read_bytes(), status=201)
    assert daemon.json("GET", "/v1/pipelines/p") == json.loads(
        pulseline("inspect", model, "--json", *flags).stdout
    )
    y = daemon.open().send(x).finish()
    assert same_bits(y, offline(pulseline, model, x, *flags))
    assert daemon.stop() == 0
    pulseline("run", *Path("record/p").glob("2*"), "-o", "replay.npy")
    assert same_bits(np.load("replay.npy"), y)


def test_max_frames_lets_attention_see_all_of_the_past(pulseline, serve):
    daemon, path, x = serve(), layers.model_of(layers.causal), layers.clip(21)[0]
    assert "max_frames" in str(daemon.put("p", Path(path).read_bytes(), status=400))
    daemon.put("p?max_frames=20", Path(path).read_bytes(), status=201)
    wanted = offline(pulseline, path, x[:20], "--max-frames", 20)
    assert same_bits(daemon.open().send(x[:20]).finish().ravel(), wanted.ravel())
    too_long = daemon.open().send(x)
    assert "longer than the 20 frames" in too_long.wait_for("error")["message"]


def test_a_model_that_does_not_load_is_explained(serve):
    daemon, model = serve(), Path(save_onnx("net.onnx")).read_bytes()
    assert daemon.put("p", model[:50], status=400)["message"].startswith("p.onnx: ")
    assert "whole number" in daemon.put("p?pulse=0", model, status=400)["message"]
    assert "did you mean 'window'" in daemon.put("p?widow=9", model, status=400)["message"]


def test_an_inner_pipeline_reads_only_the_folder_of_models(pulseline, serve):
    Path("models").mkdir()
    write("models/gain.json", {"arguments": {"by": "../by.npy"}, "nodes": [{"op": "mul", "value": "$by"}]})
    write("outside.json", {"nodes": []})
    for name in ["by.npy", "models/by.npy"]:
        np.save(name, [3.0])
    daemon = serve("--models", "models", "--record", "record")
    for file in ["gain.json", "../outside.json"]:
        refusal = daemon.put("p", pipeline([{"op": "pipeline", "file": file}]), status=400)
        assert "no such file in the folder of models" in refusal["message"]
    daemon.put(
        "p", pipeline([{"op": "pipeline", "file": "gain.json", "arguments": {"by": "by.npy"}}]), status=201
    )
    assert daemon.open().send([2]).finish() == [6]
    assert daemon.stop() == 0
    pulseline("run", *Path("record/p").glob("2*"), "-o", "replay.npy")
    assert np.load("replay.npy") == [6]
