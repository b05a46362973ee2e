"""The package in node, against the command."""

import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from examples.stand_ins import save_model
from support.paths import CORPUS, EXAMPLES, needs_corpus
from support.pipelines import save_pipeline
from support.signals import load_wav, noise, save
from web.built import PACKAGE, assert_equal_to_rounding, call, in_node, install, needs_web_build

pytestmark = [needs_web_build, pytest.mark.usefixtures("pulseline")]

HERE = Path(__file__).parent
MODEL = """
    m (float[1, 1, T] x) => (float[T, 1, 1, 1] y)
    <float[1, 1, 3] k = {0.25, 0.5, 0.25},
     float[1, 3, 1] w = {0.5, -1, 2}, float[1, 3, 1] r = {1, 0.5, -0.5}> {
        smooth = Conv<pads = [1, 1]>(x, k)
        frames = Transpose<perm = [2, 0, 1]>(smooth)
        y = GRU<hidden_size = 1>(frames, w, r)
    }"""


def signal(*shape):
    """Saves it as x.npy for the command, and as x.f32 for JavaScript."""
    save("x.npy", noise(*shape)).tofile("x.f32")
    return np.load("x.npy")


def run_case(name, *flags):
    install()
    return call("node", *flags, shutil.copy(HERE / name, "."))


def test_pipelines_and_streams():
    run_case("stream_cases.js")


@pytest.mark.parametrize("flags", [[], ["--no-opt"]], ids=["optimised", "interpreted"])
def test_the_callback_allocates_nothing(flags):
    """The young generation is too large to be collected meanwhile."""
    run_case("allocation_case.js", "--expose-gc", "--min-semi-space-size=32", *flags)


def test_the_download_is_under_a_megabyte():
    assert sum(len(gzip.compress(path.read_bytes())) for path in PACKAGE.iterdir()) < 1_000_000


@pytest.mark.skipif(not shutil.which("tsc"), reason="scripts/test-web installs TypeScript")
def test_the_types():
    install()
    call("tsc", "--noEmit", "--strict", "--module", "nodenext", shutil.copy(HERE / "usage.ts", "."))


def test_the_types_have_each_option_and_member():
    types = (PACKAGE / "index.d.ts").read_text()

    def declared(name):
        body = re.search(rf"^export interface {name}\b.*?^}}", types, re.MULTILINE | re.DOTALL)[0]
        return set(re.findall(r"^  (?:readonly )?(\w+)\??[:(]", body, re.MULTILINE))

    found = in_node(
        """const members = (it) => [it, Object.getPrototypeOf(it)].flatMap(Object.getOwnPropertyNames);
        const pipeline = await open(name);
        for (const option of options) await open(name, {[option]: option === "files" ? {} : null});
        tell({Pipeline: members(pipeline), Stream: members(pipeline.stream()),
              Port: Object.keys(pipeline.inputs[0]), Parameter: Object.keys(pipeline.parameters[0])});""",
        name=str(EXAMPLES / "fuzz.json"),
        options=sorted(declared("LoadOptions")),
    )
    assert {name: set(names) - {"constructor"} for name, names in found.items()} == {
        name: declared(name) for name in found
    }


@pytest.mark.parametrize(("name", "channels"), [("overdrive", 1), ("headphones", 2), ("fuzz", 1)])
def test_an_example_gives_what_run_does(pulseline, name, channels):
    signal(12000, channels)
    path = str(EXAMPLES / f"{name}.json")
    pulseline("run", path, "x.npy", "-o", "y.npy")
    in_node('write("y.f32", (await open(path)).run(floats("x.f32")));', path=path)
    assert_equal_to_rounding(np.fromfile("y.f32", "f4"), np.load("y.npy"))


def test_bytes_with_no_name_are_told_apart_and_take_a_models_options(pulseline, workshop):
    signal(16000)
    for name, flags, options in [
        ("amp.nam", [], {}),
        ("pedal.onnx", ["--constant", "knobs=1,2"], {"constants": {"knobs": [1, 2]}}),
        ("vad.onnx", ["--window", 400, "--hop", 160], {"window": 400, "hop": 160}),
    ]:
        pulseline("run", name, "x.npy", "-o", "y.npy", *flags)
        script = 'write("y.f32", (await load(read(name), options)).run(floats("x.f32")));'
        in_node(script, name=name, options=options)
        assert_equal_to_rounding(np.fromfile("y.f32", "f4"), np.load("y.npy"))


def test_errors_are_the_commands(pulseline, workshop):
    Path("cut.onnx").write_bytes(Path("model.onnx").read_bytes()[:40])
    Path("page.nam").write_text("<!DOCTYPE html>")
    Path("comma.json").write_text('{"nodes": [,]}')
    Path("taps.txt").write_text("1\n0x2\n")
    names = [
        "cut.onnx",
        "page.nam",
        "comma.json",
        save_pipeline([{"op": "tanhh"}], "op.json"),
        save_pipeline([{"op": "fir", "taps": "taps.txt"}], "text.json"),
        save_pipeline([{"op": "iir", "frequency": 4000.5}], "nyquist.json"),
        save_pipeline([{"op": "fir", "taps": {"shape": [65536, 65537]}}], "huge.json"),
    ]
    messages = in_node(
        """const files = {"taps.txt": read("taps.txt")};
        tell(await Promise.all(names.map((name) => open(name, {files}).catch(({message}) => message))));""",
        names=names,
    )
    for name, message in zip(names, messages):
        assert pulseline("verify", name, status=2).stderr == f"pulseline: error: {message}\n"
        assert message.startswith(f"{name}: ")


def test_saved_state_passes_to_and_from_the_command(pulseline):
    save_model(MODEL, "gru.onnx")
    nodes = [
        {"op": "iir", "frequency": 500},
        {"op": "model", "file": "gru.onnx"},
        {"op": "moving_median", "size": 5},
        {"op": "compressor", "threshold": "$threshold"},
        {"op": "stft", "size": 64, "hop": 24},
    ]
    name = save_pipeline(nodes, parameters={"threshold": -30})
    x = signal(3000)
    pulseline("run", name, "x.npy", "-o", "whole.npy")
    save("first.npy", x[:1001])
    save("third.npy", x[2002:])
    pulseline("run", name, "first.npy", "-o", "a.npy", "--save-state", "a.state")
    in_node(
        """const stream = (await open(name, {pulse: 7, files: {"gru.onnx": read("gru.onnx")}})).stream();
        stream.restore(read("a.state"));
        write("b.f32", stream.push(floats("x.f32").subarray(1001, 2002)));
        write("b.state", stream.save());""",
        name=name,
    )
    pulseline("run", name, "third.npy", "-o", "c.npy", "--load-state", "b.state")
    parts = [np.load("a.npy").ravel(), np.fromfile("b.f32", "f4"), np.load("c.npy").ravel()]
    assert_equal_to_rounding(np.concatenate(parts), np.load("whole.npy"))


DECAY = """
    m (float[1, 1] x, float[1, 1] s) => (float[1, 1] y, float[1, 1] t) <float k = {0.9}> {
        kept = Mul(s, k)
        t = Add(kept, x)
        y = Identity(t)
    }"""
# Each cell keeps 0.88 of its state a step, and with no input its candidate is 0.
CELLS = {
    "GRU": "float[1, 3, 1] w = {0, 0, 1}, float[1, 3, 1] r = {0, 0, 0}, float[1, 6] b = {2, 0, 0, 0, 0, 0}",
    "LSTM": """float[1, 4, 1] w = {0, 0, 0, 1}, float[1, 4, 1] r = {0, 0, 0, 0},
               float[1, 8] b = {0, 0, 2, 0, 0, 0, 0, 0}""",
    "RNN": "float[1, 1, 1] w = {1}, float[1, 1, 1] r = {0.88}, float[1, 2] b = {0, 0}",
}
DECAYING = {
    "iir": {"op": "iir", "frequency": 200, "order": 4},
    "live iir": {"op": "iir", "frequency": "$frequency"},
    "direct form": {"op": "iir", "b": [1], "a": [1, -2.4, 2.1, -0.65]},
    "envelope": {"op": "envelope", "release": 0.002},
    "integrate": {"op": "integrate", "leak": 100},
    "compressor": {"op": "compressor", "threshold": -40, "release": 0.002},
    "fed back": {"op": "model", "file": "decay.onnx", "axis": 1, "window": 1, "state": {"s": "t"}},
} | {cell: {"op": "model", "file": f"{cell}.onnx", "axis": 0} for cell in CELLS}


def test_silence_leaves_no_denormals():
    """They are what would make it slow. Then the state is that of a stream which has heard only silence."""
    save_model(DECAY, "decay.onnx")
    for cell, weights in CELLS.items():
        head = f"m (float[T, 1, 1] x) => (float[T, 1, 1, 1] y) <{weights}>"
        save_model(f"{head} {{ y = {cell}<hidden_size = 1>(x, w, r, b) }}", f"{cell}.onnx")
    names = [
        save_pipeline(
            [node], f"{name}.json", **({"parameters": {"frequency": 200}} if "live" in name else {})
        )
        for name, node in DECAYING.items()
    ]
    signal(100)
    restless = in_node(
        """const files = Object.fromEntries(models.map((name) => [name, read(name)]));
        const restless = [];
        for (const name of names) {
          const pipeline = await open(name, {files});
          const [heard, quiet] = [floats("x.f32"), new Float32Array(100)].map((start) => {
            const stream = pipeline.stream();
            stream.push(start);
            stream.push(new Float32Array(40000).fill(1e-40));
            return stream.save();
          });
          // Only the sign of a zero may differ, and so the checksum.
          if (heard.subarray(0, -8).some((byte, at) => (byte ^ quiet[at]) & 0x7f)) restless.push(name);
        }
        tell(restless);""",
        names=names,
        models=[path.name for path in Path().glob("*.onnx")],
    )
    assert restless == []


def corpus_cases():
    cases = json.loads((CORPUS / "cases.json").read_text()) if CORPUS.exists() else []
    wanted = re.compile("nam-|silero|gtcrn|denoise|spring-reverb|fbank")
    return [pytest.param(case, id=case["name"]) for case in cases if wanted.match(case["name"])]


@needs_corpus
@pytest.mark.parametrize("case", corpus_cases())
def test_the_corpus(case):
    source = CORPUS / case["inputs"][0]
    x = np.load(source) if source.suffix == ".npy" else load_wav(source)[1]
    (x / (-float(np.iinfo(x.dtype).min) if x.dtype.kind == "i" else 1)).astype("f4").tofile("x.f32")
    expected = np.load(CORPUS / case["expected"][""])
    for pulse in case.get("pulses", [1, 7, 256]):
        lookahead = in_node(
            """const files = {};
            const attempt = () => open(path, {pulse, files}).catch((error) => {
              if (!error.missingFile) throw error;
              files[error.missingFile] = read(error.missingFile);
              return attempt();
            });
            const pipeline = await attempt();
            write("y.f32", pipeline.run(floats("x.f32")));
            tell(pipeline.outputs[0].lookahead);""",
            path=str(CORPUS / case["pipeline"]),
            pulse=pulse,
        )
        assert_equal_to_rounding(np.fromfile("y.f32", "f4"), expected, case.get("tolerance", 1e-4))
        assert lookahead == case.get("lookahead", lookahead)
