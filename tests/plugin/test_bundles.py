"""What `pulseline plugin` writes and refuses, and what becomes of a bundle afterwards."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from examples.stand_ins import save_linear_amp, save_model
from plugin.bundles import make, ports_of, real_host
from plugin.host import Instance, Refused
from plugin.sound import assert_later, run_result
from support.command import Command, tool
from support.paths import EXAMPLES
from support.pipelines import identity, save_pipeline, smoother
from support.signals import noise, save

CONV = """m (float[1, 1, T] x) => (float[1, 1, T] y) <float[1, 1, 3] w = {0.25, 0.5, -1}> {
    y = Conv<pads = [1, 1]>(x, w)
}"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save_with_external_weights(path):
    save_model(CONV, path)
    model = onnx.load(path)
    weights = model.graph.initializer[0]
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights), "w"))
    onnx.save(model, path, save_as_external_data=True, location="conv.data", size_threshold=0)


@pytest.mark.parametrize("spelt", [lambda path: path, os.path.abspath], ids=["relative", "absolute"])
def test_a_bundle_stands_alone(pulseline, spelt):
    for folder in ["rig/main", "rig/inner", "rig/irs"]:
        Path(folder).mkdir(parents=True)
    save("rig/irs/room.wav", noise(300) / 4, 44100)
    tool("sox", "rig/irs/room.wav", "-b", 24, "rig/irs/room.flac")
    save("rig/main/taps.npy", np.array([1, 0.5]))
    save("rig/inner/taps.npy", np.array([0.25, -1]))
    save("rig/main/spelt out.npy", np.array([1, 0, 0.25]))
    save_with_external_weights("rig/inner/conv.onnx")
    inner = [{"op": "model", "file": "conv.onnx"}, {"op": "fir", "taps": "taps.npy"}]
    save_pipeline(inner, "rig/inner/inner.json", rate=None)
    nodes = [
        {"op": "pipeline", "file": "../inner/inner.json"},
        {"op": "fir", "taps": "taps.npy"},
        {"op": "fir", "taps": os.path.abspath("rig/main/spelt out.npy")},
        {"op": "fir", "taps": "../irs/room.flac"},
    ]
    path = spelt(save_pipeline(nodes, "rig/main/rig.json", rate=48000))
    x = noise(2000)
    result = run_result(pulseline, path, x, "--pulse", 64)
    bundle = make(pulseline, path)
    assert "main/rig.json" not in (bundle / "bundle.json").read_text()

    shutil.rmtree("rig")
    plugin = Instance(bundle.rename(Path("another name").resolve()))
    assert_later(plugin.process(x), result, plugin.latency, tolerance=0)


STEPPED = """
m (float[1, 32] x, float[32] past, float[32] a, float[32] b) => (float[1, 32] y, float[32] next) {
    scaled = Mul(x, a)
    moved = Add(scaled, b)
    y = Add(moved, past)
    next = ReduceMean<axes = [0], keepdims = 0>(x)
}"""
STEPPED_FLAGS = (
    "--axis 1 --window 32 --output-axis 1 --feed-back past=next --constant a=a.npy --constant b=m/a.npy"
)


@pytest.mark.parametrize(
    "model, flags", [(CONV, "--quantize float16"), (STEPPED, STEPPED_FLAGS)], ids=["conv", "stepped"]
)
def test_a_bare_model_keeps_its_flags(pulseline, model, flags):
    save("a.npy", noise(32, seed=1)[:, 0])
    save("m/a.npy", noise(32, seed=2)[:, 0])
    save_model(model.replace("0.25", "0.123456"), "m/m.onnx")
    x = noise(2048)
    flags = [*flags.split(), "--pulse", 10]
    result = run_result(pulseline, "m/m.onnx", x, *flags, rate=16000)
    assert "will run at the host's rate" in pulseline("plugin", "m/m.onnx", "-o", "q.lv2", *flags).stderr
    bundle = make(pulseline, "m/m.onnx", *flags, "--rate", 16000)
    shutil.rmtree("m")
    os.remove("a.npy")
    plugin = Instance(bundle, 16000)
    assert_later(plugin.process(x), result, plugin.latency, tolerance=0)
    assert Instance(bundle, 48000).latency > 3 * plugin.latency


def test_a_raised_limit_goes_with_the_bundle(pulseline):
    deep = [1]
    for _ in range(70):
        deep = [deep]
    path = save_pipeline([{"op": "mul", "value": 2}], rate=48000, arguments={"unused": deep})
    assert "--limit nesting" in pulseline("plugin", path, "-o", "p.lv2", status=2).stderr
    assert Instance(make(pulseline, path, "--limit", "nesting=100")).process(np.ones((1, 1))) == 2


def test_the_controls_have_their_ranges_and_units(pulseline):
    parameters = {
        "bass": {"value": -1.5, "min": -12, "max": 12, "unit": "dB"},
        "cutoff": {"value": 800, "min": 20, "max": 20000, "unit": "Hz"},
        "drive": 12,
        "mix": 0.4,
        "offset": -3,
        "floor": {"value": 0, "max": 0},
    }
    bundle = make(pulseline, identity(parameters=parameters))
    *controls, latency = ports_of("urn:pulseline:p")[2:]
    assert {c["Symbol"]: [float(c[key]) for key in ["Minimum", "Default", "Maximum"]] for c in controls} == {
        "bass": [-12, -1.5, 12],
        "cutoff": [20, 800, 20000],
        "drive": [0, 12, 50],
        "mix": [0, 0.4, 1],
        "offset": [-10, -3, 10],
        "floor": [-1, 0, 0],
    }
    assert "logarithmic" in controls[1]["Properties"] and latency["Designation"].endswith("#latency")
    assert re.findall(r"units:unit units:(\w+)", (bundle / "plugin.ttl").read_text()) == ["db", "hz", "frame"]
    described = real_host("lv2info", "urn:pulseline:p").stdout
    assert "reported by port 8" in described and "Required Features" not in described


def test_names_stay_text(pulseline):
    odd = [
        'say "hi" \\',
        '" ] , [ a lv2:AudioPort ; lv2:name "',
        "größe",
        "grüße",
        "2nd",
        "a b",
        "a_b",
        "latency",
        "x",
    ]
    parameters = {name: {"value": 1e-7, "min": -1e300, "max": 1e20, "unit": "%s\n" + name} for name in odd}
    nodes = [{"name": "<out>", "op": "mul", "value": 2}]
    name = 'My "amp" <#1> 100%'
    bundle = make(pulseline, save_pipeline(nodes, channels=["L'", "R'"], parameters=parameters), name=name)
    uri = "urn:pulseline:My%20%22amp%22%20%3C%231%3E%20100%25"
    assert real_host("lv2ls").stdout == uri + "\n" and real_host("lv2ls", "-n").stdout == name + "\n"
    ports = ports_of(uri)
    assert [port["Name"] for port in ports] == ["x L'", "x R'", "<out> L'", "<out> R'", *odd, "latency"]
    symbols = [port["Symbol"] for port in ports]
    assert len(set(symbols)) == len(ports) and symbols[-4:] == ["a_b", "latency", "x", "latency_2"]
    assert '"%f %%s x"' in (bundle / "plugin.ttl").read_text()
    assert "Found 0 errors" in real_host("lv2_validate", *bundle.glob("*.ttl")).stdout
    assert Instance(bundle, 8000, 2, 2, [0] * len(odd)).latency == 0


@pytest.mark.parametrize(
    "source, cause",
    [
        (lambda: EXAMPLES / "ecg-beats.json", "it gives no sound"),
        (lambda: save_pipeline([{"name": "y", "op": "peaks", "height": 1}]), "output 'y' is events"),
        (lambda: save_pipeline([{"name": "y", "op": "max_pool", "size": 80}]), "output 'y' is at 100 Hz"),
        (lambda: save_pipeline([{"op": "stft", "size": 16, "hop": 1}]), "has frames of ["),
        (lambda: identity(channels=257), "has frames of [257]"),
        (lambda: save_pipeline([{"op": "resample", "rate": 8000}], rate=100), "input 'x' is at 100 Hz"),
        (lambda: "missing.json", "cannot read the file"),
    ],
)
def test_what_is_not_sound_is_refused(pulseline, source, cause):
    assert cause in pulseline("plugin", source(), "-o", "p.lv2", status=2).stderr
    assert not Path("p.lv2").exists()


def test_a_model_of_spectra_is_told_what_it_needs(pulseline):
    save_model("m (float[1, 257, T, 2] x) => (float[1, 257, T, 2] y) { y = Neg(x) }", "m.onnx")
    assert "between 'stft' and 'istft'" in pulseline("plugin", "m.onnx", "-o", "p.lv2", status=2).stderr


def test_making_it_again_replaces_only_its_own_files(pulseline):
    bundle = make(pulseline, save_linear_amp("amp.nam"))
    (bundle / "files/notes.txt").write_text("mine")
    playing = Instance(bundle)
    before = contents(bundle)
    pulseline("plugin", identity(rate=100), "-o", bundle, status=2)
    assert contents(bundle) == before

    pulseline("plugin", identity(rate=48000), "-o", f"{bundle}/")
    assert sorted(os.listdir(bundle / "files")) == ["1-pipeline.json", "notes.txt"]
    x = noise(100)
    assert_later(playing.process(x), run_result(pulseline, "amp.nam", x), 0)
    assert_later(Instance(bundle).process(x), x, 0)


def remake(pulseline, control, *flags):
    """Returns what the command said, and the bundle's files for PipeWire."""
    said = pulseline("plugin", identity(parameters={control: 1}), "-o", "p.lv2", *flags).stderr
    return said, {path.name: path.read_text() for path in Path("p.lv2").glob("pipewire*")}


def test_a_microphone_follows_its_plugin_without_the_flag(pulseline):
    assert remake(pulseline, "bass")[1] == {}
    _, bass = remake(pulseline, "bass", "--pipewire")
    _, treble = remake(pulseline, "treble")
    assert treble == {"pipewire.conf": bass["pipewire.conf"].replace('"bass"', '"treble"')} != bass

    two = {name: {"channels": 1, "rate": 8000} for name in "ab"}
    Path("two.json").write_text(json.dumps({"inputs": two, "nodes": [{"op": "sub", "inputs": ["a", "b"]}]}))
    assert "no longer a microphone" in pulseline("plugin", "two.json", "-o", "p.lv2").stderr
    assert not Path("p.lv2/pipewire.conf").exists()


@pytest.mark.parametrize("flags", [[], ["--pipewire"]])
def test_edits_to_a_microphone_are_kept(pulseline, flags):
    conf = Path("p.lv2/pipewire.conf")
    edited = remake(pulseline, "bass", "--pipewire")[1][conf.name] + "# mine\n"
    conf.write_text(edited)
    said, files = remake(pulseline, "bass", *flags)
    assert "with your edits" in said and files == {conf.name: edited}
    for _ in range(2):
        said, files = remake(pulseline, "treble", *flags)
        assert "out of date" in said and files[conf.name] == edited
        assert '"treble"' in files["pipewire.conf.new"]

    Path("p.lv2/bundle.json").unlink()
    assert remake(pulseline, "treble", *flags)[1] == files
    conf.unlink()
    assert remake(pulseline, "treble", "--pipewire")[1] == {conf.name: files["pipewire.conf.new"]}


def test_what_is_not_its_bundle_is_left_alone(pulseline):
    Path("theirs.lv2").mkdir()
    for path in ["theirs.lv2/manifest.ttl", "file.lv2"]:
        Path(path).write_text("theirs")
    for output, cause in [
        ("theirs.lv2", "did not make"),
        ("file.lv2", "is a file"),
        ("p", "must end in .lv2"),
    ]:
        assert cause in pulseline("plugin", identity(), "-o", output, status=2).stderr
    assert (
        "cannot make the folder" in pulseline("plugin", identity(), "-o", "file.lv2/p.lv2", status=1).stderr
    )
    assert contents(Path("theirs.lv2")) == {"manifest.ttl": b"theirs"} and not Path("p").exists()


@pytest.mark.parametrize("file", ["bundle.json", "plugin.ttl", "files/1-conv.data", "files/2-conv.onnx"])
def test_a_damaged_bundle_fails_to_load(pulseline, capfd, file):
    save_with_external_weights("conv.onnx")
    bundle = make(pulseline, "conv.onnx")
    path = bundle / file
    whole = path.read_bytes()
    marks = [at for at in range(len(whole)) if not whole[at : at + 1].isspace()]
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in marks[:: 1 + len(marks) // 100]
    ]
    for damaged in [None, b"", whole[: len(whole) // 2], b"[" * 100_000, b"[]", b"{}", *flipped]:
        path.unlink() if damaged is None else path.write_bytes(damaged)
        with pytest.raises(Refused):
            Instance(bundle)
        assert re.search(f"p.lv2/?: {file}: .*make the bundle again", capfd.readouterr().err)
    make(pulseline, "conv.onnx")
    assert Instance(bundle).latency == 1


def test_the_library_has_one_symbol_and_needs_little(pulseline):
    library = make(pulseline, smoother()) / "pulseline.so"
    assert tool("nm", "-D", "--defined-only", "--format=just-symbols", library).split() == [b"lv2_descriptor"]
    dynamic = tool("readelf", "--dynamic", library).decode()
    needed = {name.removeprefix("lib") for name in re.findall(r"\(NEEDED\).*\[(?!ld-linux)([^.]+)", dynamic)}
    assert "c" in needed and needed <= {"c", "m", "dl", "pthread", "gcc_s", "stdc++", "fmt", "hwy"}


def test_the_library_is_found_beside_a_command_that_has_moved(pulseline, tmp_path):
    Path("bin").mkdir()
    moved = Command(Path(shutil.copy(pulseline.binary, "bin")).resolve(), tmp_path)
    assert "PULSELINE_PLUGINS" in moved("plugin", identity(), "-o", "p.lv2", status=2).stderr
    shutil.copy(pulseline.binary.with_name("pulseline-lv2.so"), "bin")
    Path("link").symlink_to(moved.binary)
    assert Instance(make(Command(tmp_path / "link", tmp_path), identity()), 8000).latency == 0
