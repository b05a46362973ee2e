"""`run --save-state` and `--load-state`."""

import json
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames
from support.pipelines import save_pipeline, smoother
from support.signals import files, noise, save

SAMPLES = Path(__file__).parent / "samples"


def gru_model():
    m = Model()
    x = m.Transpose(m.Conv(m.input([1, 1, "T"]), m.noise(4, 1, 5), strides=[2]), perm=[2, 0, 1])
    states = m.GRU(x, m.noise(1, 18, 4), m.noise(1, 18, 6), hidden_size=6)
    y = m.Conv(
        m.Transpose(m.Squeeze(states, [1]), perm=[1, 2, 0]), m.noise(2, 6, 3), dilations=[9], pads=[9, 9]
    )
    return [{"op": "model", "file": m.save(y)}]


def stateful_window_model():
    m = Model()
    y = m.Tanh(m.Add(m.MatMul(m.input([1, 16]), m.noise(16, 3)), m.input([1, 3], "h")))
    return [{"op": "model", "file": m.save(y), "window": 16, "hop": 5, "axis": 1, "state": {"h": y}}]


def long_fir():
    np.save("taps.npy", noise(5000)[:, 0] / 30)
    return [{"op": "tanh"}, {"op": "fir", "taps": "taps.npy"}]


CASES = {
    "recurrent model": gru_model,
    "windowed model with state": stateful_window_model,
    "long fir": long_fir,
    "stft": lambda: [
        {"op": "stft", "size": 64, "hop": 16},
        {"op": "tanh"},
        {"op": "istft", "size": 64, "hop": 16},
    ],
    "filters": lambda: [
        {"op": "iir", "type": "lowpass", "order": 4, "frequency": 900},
        {"op": "resample", "rate": 4410},
        {"op": "moving_median", "size": 21},
        {"op": "moving_rms", "size": 50, "center": True},
    ],
    "global pool": lambda: [{"op": "max_pool", "size": 3}, {"op": "global_average_pool"}],
}


def run_in_pieces(pulseline, pipeline, x, cuts, pulses, *flags):
    results = []
    for i, (piece, pulse) in enumerate(zip(np.split(x, cuts), pulses, strict=True)):
        save("piece.npy", piece)
        state = ["--load-state", "s.state"] * (i > 0) + ["--save-state", "s.state"] * (i < len(cuts))
        done = pulseline("run", pipeline, "piece.npy", "-o", "y.npy", "--pulse", pulse, *state, *flags)
        assert done.stderr == ""
        results.append(np.load("y.npy"))
    return np.concatenate(results)


@pytest.mark.parametrize("case", CASES)
def test_a_stream_carries_on_as_if_it_had_never_stopped(pulseline, case):
    pipeline, x, cuts = save_pipeline(CASES[case]()), noise(14000), [0, 3, 1001, 9777, 14000]
    whole = run_in_pieces(pulseline, pipeline, x, [], [64])
    assert run_in_pieces(pulseline, pipeline, x, cuts, [64] * 6).tobytes() == whole.tobytes()
    assert_same_frames(run_in_pieces(pulseline, pipeline, x, cuts, [64, 5, 1000, 1, 37, 2]), whole)


def test_each_channel_and_the_delay_carry_on(pulseline):
    pipeline, x = smoother(), noise(100, 3)
    whole = run_in_pieces(pulseline, pipeline, x, [], [8], "--delayed")
    assert (run_in_pieces(pulseline, pipeline, x, [41], [8, 8], "--delayed") == whole).all()
    save("mono.npy", noise(5))
    done = pulseline("run", pipeline, "mono.npy", "-o", "y.npy", "--load-state", "s.state", status=2)
    assert "it was saved from 3 streams, and the input makes 1" in done.stderr


def test_events_keep_their_times(pulseline):
    pipeline = save_pipeline([{"op": "segments", "on": 0.5}], rate=10)
    save("a.npy", np.float32([0, 0, 0, 1, 1]))
    save("b.npy", np.float32([1, 0, 0, 1, 0]))
    pulseline("run", pipeline, "a.npy", "-o", "a.jsonl", "--save-state", "s.state")
    pulseline("run", pipeline, "b.npy", "-o", "b.jsonl", "--load-state", "s.state")
    events = [json.loads(line) for line in Path("b.jsonl").read_text().splitlines()]
    assert [(event["frame"], event["end"]) for event in events] == [(3, 0.6), (8, 0.9)]


def test_parameters_carry_on_and_frames_count_from_the_start(pulseline):
    nodes = [{"op": "mul", "value": "$gain"}, {"op": "delay", "frames": 2}]
    pipeline = save_pipeline(nodes, parameters={"gain": 1})
    save("x.npy", np.ones(5, np.float32))
    run = ["run", pipeline, "x.npy", "-o", "y.npy"]
    pulseline(*run, "--set", "gain=5@3+4", "--save-state", "s.state")
    pulseline(*run, "--load-state", "s.state", "--set", "gain=0@7")
    assert np.load("y.npy").ravel().tolist()[:5] == [2, 3, 4, 5, 0]
    assert (
        "resumes at frame 5"
        in pulseline(*run, "--load-state", "s.state", "--set", "gain=0@2", status=2).stderr
    )


def test_a_surplus_in_one_input_is_reported(pulseline):
    inputs = {"a": {"channels": 1}, "b": {"channels": 1}}
    Path("p.json").write_text(json.dumps({"inputs": inputs, "nodes": [{"op": "add"}]}))
    save("a.npy", noise(10))
    save("b.npy", noise(100_000))
    done = pulseline("run", "p.json", "a.npy", "b.npy", "-o", "y.npy", "--save-state", "s.state")
    assert "b.npy: another input ended first, so only 10 frames of this one went in" in done.stderr


def test_identity_follows_the_numbers_and_not_their_spelling(pulseline):
    save("x.npy", noise(10))
    np.save("w.npy", np.float32([1, 0.5]))
    run = ["x.npy", "-o", "y.npy"]
    pulseline("run", save_pipeline([{"op": "fir", "taps": [1, 0.5]}]), *run, "--save-state", "s.state")
    pulseline(
        "run", save_pipeline([{"taps": "w.npy", "op": "fir"}], pulse=3), *run, "--load-state", "s.state"
    )
    np.save("w.npy", np.float32([1, 0.25]))
    done = pulseline("run", "pipeline.json", *run, "--load-state", "s.state", status=2)
    assert "s.state: the state was saved from another pipeline" in done.stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:5], "is truncated"),
        (lambda data: data[:-1], "is truncated"),
        (lambda data: data + b"\n", "bytes follow its end"),
        (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "its checksum is wrong"),
        (lambda data: data[:8] + b"\x07" + data[9:], "version is 7"),
        (lambda data: b"RIFF" + data, "not a stream's saved state"),
    ],
)
def test_a_damaged_file_is_refused_and_nothing_is_replaced(pulseline, damage, cause):
    save("x.npy", noise(10))
    run = ["run", smoother(), "x.npy", "-o", "y.npy", "--save-state", "s.state"]
    pulseline(*run)
    damaged = damage(Path("s.state").read_bytes())
    Path("s.state").write_bytes(damaged)
    assert cause in pulseline(*run, "--load-state", "s.state", status=2).stderr
    assert Path("s.state").read_bytes() == damaged
    assert files() == ["pipeline.json", "s.state", "x.npy", "y.npy"]


def sample_signal():
    t = np.arange(3000)
    return np.float32(np.sin(t * 0.05) * np.sin(t * 0.0031) + 0.3 * np.sin(t * 1.3))[:, None]


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.state")), ids=lambda path: path.name)
def test_a_file_of_each_version_still_resumes(pulseline, sample):
    """Each was saved after 2,001 frames, with `--set gain=2@1990+100`. Never save them again."""
    pipeline = SAMPLES / "every-kind-of-state.json"
    signals, events = ["level", "mean", "recurrent", "stepped"], ["bursts", "crests"]

    def results(x, *flags):
        save("x.npy", x)
        outputs = [f"--output={name}={name}.npy" for name in signals]
        outputs += [f"--output={name}={name}.csv" for name in events]
        pulseline("run", pipeline, "x.npy", *outputs, *flags)
        tables = [np.loadtxt(f"{name}.csv", delimiter=",", skiprows=1, ndmin=2) for name in events]
        return [np.load(f"{name}.npy") for name in signals] + tables

    x, change = sample_signal(), ["--set", "gain=2@1990+100"]
    given = results(x[:2001], *change, "--save-state", "s.state")
    resumed = results(x[2001:], "--load-state", sample)
    for first, rest, whole in zip(given, resumed, results(x, *change)):
        assert len(rest) > 0
        assert_same_frames(rest, whole[len(first) :])
