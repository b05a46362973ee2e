"""A pipeline's node in Chromium, against the command."""

import numpy as np
import pytest
from examples.stand_ins import save_model
from support.paths import CORPUS, needs_corpus
from support.pipelines import save_pipeline, smoother, write
from support.signals import load_wav, noise, save
from web.built import assert_equal_to_rounding, needs_web_build

pytestmark = needs_web_build

RENDER = """
const pipeline = await load(fetch(name), {files: new Map(files.map((file) => [file, fetch(file)]))});
const planar = await floats("x.f32"), length = planar.length / channels;
const context = new OfflineAudioContext(2, length, rate);
const buffer = context.createBuffer(channels, length, rate);
for (let c = 0; c < channels; c++) buffer.copyToChannel(planar.subarray(c * length, (c + 1) * length), c);
const source = new AudioBufferSourceNode(context, {buffer});
const node = await pipeline.node(context, parameters);
const told = {delay: node.delay, event: [], frames: [], fault: []};
node.addEventListener("event", ({detail}) => told.event.push(detail));
node.addEventListener("frames", ({detail}) => told.frames.push(...detail.frames));
node.addEventListener("fault", (event) => (event.preventDefault(), told.fault.push(event.detail.message)));
const pause = change && context.suspend(change.frame / rate);
if (pause) pause.then(() => node.set(...change.to)).then(() => context.resume());
source.connect(node).connect(context.destination);
source.start();
const rendered = await context.startRendering();
await node.collect();
return {...told, sound: [0, 1].map((c) => [...rendered.getChannelData(c)])};
"""


@pytest.fixture
def render(in_page):
    def run(name, x, rate, **values):
        x.T.astype("f4").tofile("x.f32")
        values = {"files": [], "parameters": {}, "change": None} | values
        told = in_page(RENDER, name=name, rate=rate, channels=x.shape[1], **values)
        return told | {"sound": np.array(told["sound"]).T}

    return run


def assert_is_late(told, expected, tolerance=1e-5):
    """`expected` is the whole clip's result, so the node's is a little less of it."""
    sound, delay = told["sound"][:, : expected.shape[1]], told["delay"]
    assert not sound[:delay].any()
    assert_equal_to_rounding(sound[delay:], expected[: len(sound) - delay], tolerance)


@pytest.mark.parametrize(("name", "channels"), [("overdrive", 1), ("headphones", 2)])
def test_its_output_is_runs_later_by_its_delay(pulseline, render, name, channels):
    x = save("x.npy", noise(12800, channels))
    pulseline("run", f"examples/{name}.json", "x.npy", "-o", "y.npy")
    told = render(f"examples/{name}.json", x, 48000)
    assert told["delay"] > 0
    assert_is_late(told, np.load("y.npy"))


@needs_corpus
@pytest.mark.parametrize(("model", "sound"), [("a1-standard.nam", "guitar"), ("gtcrn.onnx", "noisy")])
def test_real_models(pulseline, render, tmp_path, model, sound):
    """The tolerance is the corpus's. Only the command fuses its multiply-adds, and an amp magnifies that."""
    (tmp_path / model).write_bytes((CORPUS / "models" / model).read_bytes())
    name = model
    if model.endswith(".onnx"):
        name = "denoise.json"
        (tmp_path / name).write_text((CORPUS / "pipelines" / name).read_text().replace("../models/", ""))
    rate, x = load_wav(CORPUS / f"signals/{sound}.wav")
    x = save("x.npy", (x[:25600] / np.abs(x).max() / 2).astype("f4"))
    pulseline("run", name, "x.npy", "-o", "y.npy")
    assert_is_late(render(name, x, rate, files=[model]), np.load("y.npy"), tolerance=1e-4)


def test_a_context_of_another_rate_is_resampled_to_and_from(pulseline, render):
    x = save("x.npy", noise(12800))
    nodes = [{"op": "iir", "frequency": 1000}, {"op": "tanh"}]
    there, back = ({"op": "resample", "rate": rate} for rate in (16000, 44100))
    pulseline("run", save_pipeline([there, *nodes, back], "both.json", rate=44100), "x.npy", "-o", "y.npy")
    assert_is_late(render(save_pipeline(nodes, rate=16000), x, 44100), np.load("y.npy"))


def test_a_pipeline_with_no_rate_takes_the_contexts(pulseline, render):
    x = save("x.npy", noise(1280))
    pulseline("run", smoother(rate=None), "x.npy", "-o", "y.npy")
    told = render("pipeline.json", x, 22050)
    assert told["delay"] == 2
    assert_is_late(told, np.load("y.npy"))


def test_ports_lie_side_by_side(render):
    nodes = [
        {"name": "less", "op": "sub", "inputs": ["a", "b"]},
        {"name": "size", "op": "abs", "inputs": "b"},
    ]
    ports = {"inputs": {"a": {"channels": 1}, "b": {"channels": 1}}, "outputs": ["less", "size"]}
    x = noise(256, 2)
    told = render(write("two.json", ports | {"nodes": nodes}), x, 48000)
    assert_is_late(told, np.stack([x[:, 0] - x[:, 1], abs(x[:, 1])], axis=1))


def test_a_parameter_changes_as_it_plays(render):
    name = save_pipeline([{"op": "mul", "value": "$gain"}], parameters={"gain": 1})
    change = {"frame": 256, "to": ["gain", 0.25, 64]}
    sound = render(name, np.ones((512, 1)), 8000, parameters={"gain": 0.75}, change=change)["sound"][:, 0]
    assert set(sound[:256]) == {0.75} and set(sound[320:]) == {0.25}
    np.testing.assert_allclose(np.diff(sound[256:319]), -0.5 / 64, atol=1e-6)


def test_outputs_that_are_not_sound_are_told(render):
    nodes = [{"name": "level", "op": "max_pool", "size": 100}, {"name": "loud", "op": "segments", "on": 0.5}]
    x = np.zeros((2560, 1))
    x[1000:1300] = 0.75
    told = render(save_pipeline(nodes, outputs=["level", "loud"]), x, 8000)
    assert not told["sound"].any()
    assert told["frames"] == [0] * 10 + [0.75] * 3 + [0] * 12
    assert told["event"] == [
        {"output": "loud", "start": 1000, "end": 1300, "value": 0.75, "channel": 0, "label": None}
    ]


def test_a_fault_is_told_once_and_ends_the_sound(render):
    save_model(
        """m (float[1, T] x) => (float[1, T] y) <float[2] table = {0.25, 0.5}> {
            index = Cast<to = 7>(x)
            y = Gather(table, index)
        }""",
        "table.onnx",
    )
    x = np.ones((1280, 1))
    x[300] = 2
    told = render("table.onnx", x, 8000)
    assert told["sound"][:, 0].tolist() == [0.5] * 300 + [0] * 980
    (message,) = told["fault"]
    assert "at frame 300" in message


def test_what_cannot_play_is_refused(in_page):
    names = [
        save_pipeline([{"op": "abs"}], "slow.json", rate=100),
        save_pipeline([{"op": "abs"}], "wide.json", channels=80),
        save_pipeline([{"op": "global_average_pool"}], "whole.json"),
    ]
    messages = in_page(
        """const context = new OfflineAudioContext(1, 128, 8000);
        const attempt = async (name) => (await load(fetch(name))).node(context);
        return Promise.all(names.map((name) => attempt(name).catch(({message}) => message)));""",
        names=names,
    )
    for message, name, cause in zip(messages, names, ["100 frames a second", "[80]", "waits for the end"]):
        assert message.startswith(name) and cause in message
