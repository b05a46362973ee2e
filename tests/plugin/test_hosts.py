"""Plug-ins in real hosts, and the recipes of docs/plugins.md."""

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from docs.pages import block_with
from examples.stand_ins import NEGATION_AS_DENOISER, copy_examples, save_model
from plugin.bundles import make, real_host
from plugin.host import Instance
from plugin.pipewire import RATE, PipeWire
from plugin.sound import assert_later, run_result, tones
from scipy.signal import resample_poly
from support.paths import CORPUS, EXAMPLES, needs_corpus
from support.pipelines import TAPS, save_pipeline, write
from support.signals import decoded, load_wav, noise, save
from support.waiting import until


@pytest.fixture
def pipewire():
    with tempfile.TemporaryDirectory() as folder:
        server = PipeWire(Path(folder))
        yield server
        server.stop()


def pedal():
    nodes = [
        {"op": "mul", "value": "$drive"},
        {"op": "conv", "weights": [[TAPS]], "padding": [2, 2]},
        {"op": "tanh"},
    ]
    return save_pipeline(nodes, rate=48000, parameters={"drive": 0.3})


def test_lv2apply_with_mono_in_and_stereo_out(pulseline):
    path = EXAMPLES / "overdrive.json"
    latency = Instance(make(pulseline, path), outputs=2).latency
    x = save("in.wav", noise(12_000), 48000)
    real_host("lv2apply", "-i", "in.wav", "-o", "out.wav", "urn:pulseline:p")
    assert_later(load_wav("out.wav")[1], run_result(pulseline, path, x), latency)


def test_ffmpeg_with_a_mono_pipeline_on_each_of_two_channels(pulseline):
    path = pedal()
    make(pulseline, path, "--channels", 2)
    x = save("in.wav", noise(12_000, 2), 48000)
    real_host(
        "ffmpeg",
        "-i",
        "in.wav",
        "-af",
        r"lv2=p=urn\\:pulseline\\:p:c=drive=0.75",
        "-c:a",
        "pcm_f32le",
        "out.wav",
    )
    assert_later(decoded("out.wav", 2), run_result(pulseline, path, x, "--set", "drive=0.75"), 2)


def test_ffmpeg_ends_with_an_error_at_a_damaged_bundle(pulseline):
    (make(pulseline, pedal()) / "files/1-pipeline.json").write_text("{")
    save("in.wav", noise(100), 48000)
    done = real_host("ffmpeg", "-i", "in.wav", "-af", r"lv2=p=urn\\:pulseline\\:p", "out.wav", check=False)
    assert done.returncode > 0 and "make the bundle again" in done.stderr  # A crash would be negative.


def test_the_recipe_for_files(pulseline):
    copy_examples()
    x = save("guitar.wav", noise(14_000), 48000)
    for command in block_with("lv2apply -i").parts():
        program, *words = shlex.split(command.replace("~/.lv2", "lv2"))
        pulseline(*words) if program == "pulseline" else real_host(program, *words)
    result = run_result(pulseline, "examples/fuzz.json", x, "--set", "drive=20")
    for name in ["fuzzy.wav", "fuzzy.flac"]:
        assert_later(decoded(name), result, 0)


def any_take_is_later(takes, result_of, latency, tolerance):
    """A take begins in the middle of the sound, so its first frames are not compared."""
    for spoken, heard in takes:
        late = result_of(spoken)[100 : len(spoken) - latency]
        if np.abs(spoken).mean() > 0.1 and np.abs(heard[100 + latency :] - late).max() < tolerance:
            return True
    return False


@pytest.mark.parametrize("in_server", [False, True], ids=["a program of its own", "in the server"])
def test_pipewire_has_the_microphone(pulseline, pipewire, in_server):
    path = pedal()
    name = 'my "mic" } #1'
    told = pulseline("plugin", path, "-o", f"it's here/{name}.lv2", "--pipewire").stderr
    command = told.partition("start the microphone with: ")[2]
    if in_server:
        shutil.move("it's here", pipewire.folder / ".lv2")
        (pipewire.folder / "own.conf.d").mkdir()
        shutil.copy(pipewire.folder / f".lv2/{name}.lv2/pipewire.conf", pipewire.folder / "own.conf.d")
    pipewire.serve()
    if not in_server:
        pipewire.start("env", *shlex.split(command))
    node = pipewire.node("pulseline.my__mic_____1")
    assert node["media.class"] == "Audio/Source" and node["node.description"] == f"{name} (pulseline)"
    takes = pipewire.through_microphone("my__mic_____1", noise(12_000))
    assert any_take_is_later(takes, lambda x: run_result(pulseline, path, x), 2, 2e-6)


@pytest.mark.parametrize("lost", ["manifest.ttl", "bundle.json", "files/1-pipeline.json"])
def test_a_damaged_bundle_leaves_pipewire_running(pulseline, pipewire, lost):
    bundle = pipewire.folder / ".lv2/p.lv2"
    pulseline("plugin", pedal(), "-o", bundle, "--pipewire")
    (bundle / lost).unlink()
    (pipewire.folder / "own.conf.d").mkdir()
    shutil.copy(bundle / "pipewire.conf", pipewire.folder / "own.conf.d")
    with open("log", "w") as log:
        pipewire.serve(stderr=log)
    if lost != "manifest.ttl":
        pipewire.through_microphone("p", noise(12_000))
        until(lambda: b"make the bundle again" in Path("log").read_bytes())
    assert pipewire.node("clock")


def follow_the_recipe(pulseline, pipewire, download):
    """Returns the plug-in's latency. `download` stands in for curl."""
    fetching, making, starting = (
        shlex.split(command.replace("\\\n", "").replace("~", str(pipewire.folder)), comments=True)
        for command in block_with("gtcrn.onnx https://").parts()
    )
    copy_examples()
    assert fetching[0] == "curl" and "--create-dirs" in fetching and making[0] == "pulseline"
    model = Path(fetching[fetching.index("-o") + 1])
    model.parent.mkdir()
    download(model)
    told = pulseline(*making[1:], env=os.environ | pipewire.environment).stderr
    shutil.rmtree("examples")
    pipewire.serve()
    pipewire.start(*starting)
    return int(re.search(r"latency (\d+) frames", told)[1])


def test_the_recipe_for_a_clean_microphone(pulseline, pipewire):
    latency = follow_the_recipe(pulseline, pipewire, lambda path: save_model(NEGATION_AS_DENOISER, path))
    x = tones(12_000, RATE).astype(np.float32)
    takes = pipewire.through_microphone("denoise", x)
    assert any_take_is_later(takes, np.negative, latency, 1e-4)


@needs_corpus
def test_the_recipe_with_gtcrn_itself(pulseline, pipewire):
    published = CORPUS / "models/gtcrn-stepped.onnx"
    latency = follow_the_recipe(pulseline, pipewire, lambda path: shutil.copy(published, path))
    noisy, clean = decoded(CORPUS / "signals/noisy.wav"), np.load(CORPUS / "expected/denoise.npy")[:, None]
    plugin = Instance(pipewire.folder / ".lv2/denoise.lv2", 16000)
    assert_later(plugin.process(noisy[:32_000]), clean, plugin.latency, 3e-4)

    # The model's hops fall elsewhere in a take than in a file, so the two results are only alike.
    def is_clean(spoken, heard):
        result = resample_poly(run_result(pulseline, "denoise.json", spoken, "--resample"), 3, 1)
        wanted, late = result[8000:20_000], heard[8000 + latency : 20_000 + latency]
        return np.std(late - wanted) < 0.3 * np.std(spoken[8000:20_000] - wanted)

    denoiser = json.loads((EXAMPLES / "denoise.json").read_text())
    denoiser["nodes"][1]["file"] = str(published)
    write("denoise.json", denoiser)
    takes = pipewire.through_microphone("denoise", resample_poly(noisy[16_000:24_000], 3, 1))
    assert any(is_clean(*take) for take in takes)
