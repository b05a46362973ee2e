"""Where a signal is all there, a run takes a long pulse, and cuts a file into pieces for its threads."""

import io
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames
from support.pipelines import pipeline, save_pipeline, write
from support.signals import noise, save

import pulseline as pl


def conv(outputs, inputs, taps, **more):
    weights = noise(outputs, inputs, taps, seed=taps) / np.sqrt(inputs * taps) * 4
    return {"op": "conv", "weights": weights.tolist()} | more


ENCODER = [conv(24, 1, 32, stride=16), {"op": "tanh"}, conv(24, 24, 8, stride=4), conv(3, 24, 5)]
"""At a pulse of 64 its last convs get one frame at a time, and their kernels for that round differently."""
LONG_PULSE = 64 * 64


def result(pulseline, path, *flags):
    pulseline("run", path, "x.npy", "-o", "y.npy", *flags)
    return np.load("y.npy")


@pytest.fixture
def results(pulseline):
    """At the live pulse, and at the long one."""
    save("x.npy", noise(10_000))
    live, long = (result(pulseline, save_pipeline(ENCODER), "--pulse", n) for n in (64, LONG_PULSE))
    assert_same_frames(long, live)
    assert long.tobytes() != live.tobytes()
    return live.tobytes(), long.tobytes()


def test_files_and_folders_run_at_the_long_pulse(pulseline, results):
    assert result(pulseline, "pipeline.json").tobytes() == results[1]
    save("in/x.npy", np.load("x.npy"))
    pulseline("run", "pipeline.json", "in/", "-o", "out/")
    assert np.load("out/x.npy").tobytes() == results[1]


def test_whatever_is_like_a_live_stream_keeps_the_live_pulse(pulseline, results):
    live = results[0]
    assert result(pulseline, write("stated.json", pipeline(ENCODER, pulse=64))).tobytes() == live
    assert result(pulseline, "pipeline.json", "--save-state", "s.state").tobytes() == live
    assert result(pulseline, "pipeline.json", "--delayed").tobytes().endswith(live)
    assert result(pulseline, save_pipeline(ENCODER, "fast.json", rate=10**6), "--realtime").tobytes() == live
    pulseline("run", "pipeline.json", "-", "-o", "y.npy", stdin=Path("x.npy").read_bytes())
    assert np.load("y.npy").tobytes() == live
    assert (
        pulseline("run", "pipeline.json", "x.npy", "-o", "-", "--output-format", "f32le", stdin=b"").stdout
        == live
    )


def test_python_s_run_takes_the_long_pulse_and_its_streams_do_not(results):
    loaded, x = pl.load("pipeline.json"), np.load("x.npy")
    assert (loaded.stream().push(x).tobytes(), loaded.run(x).tobytes()) == results
    assert pl.load("pipeline.json", pulse=64).run(x).tobytes() == results[0]


def test_a_posted_file_takes_the_long_pulse(results, serve):
    daemon = serve("pipeline.json", write("stated.json", pipeline(ENCODER, pulse=64)))
    for name, wanted in zip(["stated", "pipeline"], results, strict=True):
        response = daemon.request("POST", f"/v1/pipelines/{name}/run", Path("x.npy").read_bytes())
        assert np.load(io.BytesIO(response.body)).tobytes() == wanted


def test_the_long_pulse_keeps_within_the_limits(pulseline, results):
    wanted = np.load("y.npy")
    for limit in "stream_memory=32K", "pulse_frames=100":
        assert_same_frames(result(pulseline, "pipeline.json", "--limit", limit), wanted)


def fractional_resize():
    m = Model()
    y = m.Resize(m.input([1, 1, "T"]), "", [1.0, 1.0, 0.7], mode="linear")
    return [{"op": "model", "file": m.save(y)}]


def long_fir():
    np.save("taps.npy", noise(5000)[:, 0] / 30)
    return [{"op": "max_pool", "size": 3, "stride": 3}, {"op": "fir", "taps": "taps.npy"}]


CASES = {
    "strides": lambda: ENCODER,
    "pads": lambda: [{"op": "pad", "padding": [900, 70], "mode": "reflect"}, conv(2, 1, 5, dilation=40)],
    "FFT blocks after a stride": long_fir,
    "stft": lambda: [{"op": "stft", "size": 64, "hop": 16}, {"op": "istft", "size": 64, "hop": 16}],
    "resample": lambda: [{"op": "resample", "rate": 4410}],
    "resize": fractional_resize,
    "recurrent, and so not cut": lambda: [{"op": "iir", "type": "lowpass", "frequency": 9}],
}


@pytest.mark.parametrize("case", CASES)
def test_threads_change_no_bit_of_one_file(pulseline, case):
    save("x.npy", noise(250_001))
    path = save_pipeline(CASES[case]())
    assert result(pulseline, path, "--threads", 3).tobytes() == result(pulseline, path).tobytes()


@pytest.mark.parametrize("rate", [100, 8000])
def test_pieces_follow_channels_changes_and_nans(pulseline, rate):
    x = noise(300_000, 2)
    x[[5, 70_000, 200_000], 0] = x[90_000:140_000, 1] = np.nan
    save("x.npy", x)
    nodes = [{"op": "mul", "value": "$gain"}, conv(1, 1, 9, dilation=7)]
    run = ["run", save_pipeline(nodes, rate=rate, parameters={"gain": 1}), "x.npy", "--set", "gain=2"]
    run += ["--set", "gain=5@150000+100000"]
    alone, cut = pulseline(*run, "-o", "alone.npy"), pulseline(*run, "-o", "cut.npy", "--threads", 3)
    assert Path("cut.npy").read_bytes() == Path("alone.npy").read_bytes()
    assert "50003 samples" in alone.stderr and cut.stderr == alone.stderr


def test_the_earliest_fault_among_the_pieces_is_reported(pulseline):
    m = Model()
    path = m.save(m.Gather(m.noise(4, 2), m.Cast(m.input([1, "T"]), to=7)))
    x = np.zeros((100_000, 1), np.float32)
    x[[20_000, 40_000]] = 9
    save("x.npy", x)
    done = pulseline("run", path, "x.npy", "-o", "y.npy", "--threads", 3, status=1)
    assert "20000" in done.stderr
    assert done.stderr == pulseline("run", path, "x.npy", "-o", "y.npy", status=1).stderr
