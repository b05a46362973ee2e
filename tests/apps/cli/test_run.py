"""`run` on one signal: its result, its flags and its refusals."""

import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.pipelines import identity, save_pipeline, smoothed, smoother
from support.signals import files, load_wav, noise, save


@pytest.mark.parametrize("pulse", [1, 7, 64, 100_000])
def test_a_long_signal_gives_the_whole_clip_result(pulseline, pulse):
    x = save("in.npy", noise(150_001))
    done = pulseline("run", smoother(), "in.npy", "-o", "out.npy", "--pulse", pulse)
    assert_allclose(np.load("out.npy"), smoothed(x), atol=1e-6)
    assert done.stdout == done.stderr == ""


@pytest.mark.parametrize("chunk", [1, 5, 1000, 10**9, "random"])
def test_chunking_changes_no_bit(pulseline, chunk):
    save("in.npy", noise(70_001))
    pulseline("run", smoother(), "in.npy", "-o", "whole.npy")
    pulseline("run", smoother(), "in.npy", "-o", "chunked.npy", "--chunk", chunk)
    assert Path("chunked.npy").read_bytes() == Path("whole.npy").read_bytes()


def test_a_tail_longer_than_a_block_is_flushed(pulseline):
    x = save("in.npy", noise(10))
    pulseline("run", save_pipeline([{"op": "pad", "padding": [100_000, 200_000]}]), "in.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), np.pad(x, [(100_000, 200_000), (0, 0)]))


def test_delayed_puts_silence_before_the_same_frames(pulseline):
    x = save("in.npy", noise(100))
    pulseline("run", smoother(), "in.npy", "-o", "out.npy", "--delayed", "--pulse", 1)
    assert_allclose(np.load("out.npy"), np.pad(smoothed(x), [(2, 0), (0, 0)]), atol=1e-6)


def test_a_result_at_the_end_is_one_frame_and_has_no_delay(pulseline):
    x = save("in.npy", noise(1000))
    pipeline = save_pipeline([{"op": "global_max_pool"}])
    pulseline("run", pipeline, "in.npy", "-o", "out.npy")
    assert np.load("out.npy").ravel().tolist() == [x.max()]
    assert "--delayed" in pulseline("run", pipeline, "in.npy", "-o", "out.npy", "--delayed", status=2).stderr


def test_realtime_takes_as_long_as_the_signal(pulseline):
    x = save("in.npy", noise(4000))
    start = time.monotonic()
    pulseline("run", identity(), "in.npy", "-o", "out.npy", "--realtime")
    assert time.monotonic() - start >= 0.5
    assert_array_equal(np.load("out.npy"), x)
    refusal = pulseline("run", identity(rate=None), "in.npy", "-o", "out.npy", "--realtime", status=2)
    assert "--rate" in refusal.stderr


def test_a_float64_pipeline_keeps_every_digit(pulseline):
    x = save("in.npy", np.random.default_rng(0).normal(size=(100, 1)))
    pulseline(
        "run", identity(dtype="float64"), "in.npy", "-o", "y=out.npy", "-o", "y=out.csv", "-o", "y=out.wav"
    )
    assert_array_equal(np.load("out.npy"), x, strict=True)
    assert_array_equal(np.loadtxt("out.csv", skiprows=1, ndmin=2), x)
    assert_array_equal(load_wav("out.wav")[1], x.astype(np.float32), strict=True)


def two_rates():
    nodes = [
        {"name": "down", "op": "max_pool", "size": 4, "inputs": ["fast"]},
        {"name": "sum", "op": "add", "inputs": ["down", "slow"]},
    ]
    inputs = {"fast": {"channels": 1, "rate": 8000}, "slow": {"channels": 1, "rate": 2000}}
    return save_pipeline(nodes, inputs=inputs, outputs={"total": "sum", "peaks": "down"})


@pytest.mark.parametrize("flags", [[], ["--chunk", 1], ["--chunk", "random"], ["--pulse", 3]])
@pytest.mark.parametrize("slow_frames", [25_000, 40_000, 90_000])
def test_inputs_at_different_rates_advance_together(pulseline, flags, slow_frames):
    fast = save("fast.wav", noise(160_000))
    slow = save("slow.wav", noise(slow_frames, seed=1), rate=2000)
    outputs = ["-o", "peaks=peaks.npy", "-o", "total=total.wav"]
    pulseline("run", two_rates(), "slow=slow.wav", "fast=fast.wav", *outputs, *flags)
    peaks = fast.reshape(-1, 4, 1).max(axis=1)
    assert_array_equal(np.load("peaks.npy"), peaks)
    rate, total = load_wav("total.wav")
    assert rate == 2000
    assert_array_equal(total, peaks[:slow_frames] + slow[: len(peaks)])


def test_unnamed_files_go_to_the_inputs_in_order_and_to_the_first_output(pulseline):
    fast, slow = save("a.npy", noise(40)), save("b.npy", noise(10, seed=1))
    pulseline("run", two_rates(), "a.npy", "b.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), fast.reshape(-1, 4, 1).max(axis=1) + slow)


def test_an_equals_sign_may_be_part_of_a_path(pulseline):
    x = save("runs/gain=1.npy", noise(10))
    pulseline("run", identity(), "runs/gain=1.npy", "-o", "runs/gain=2.npy")
    assert_array_equal(np.load("runs/gain=2.npy"), x)


@pytest.mark.parametrize(
    ("name", "flags"), [("in.wav", []), ("in.npy", ["--rate", 11025]), ("in.npy", ["--rate", "x=11025"])]
)
def test_a_pipeline_without_a_rate_takes_its_inputs(pulseline, name, flags):
    save(name, noise(10), rate=11025)
    pulseline("run", identity(rate=None), name, "-o", "out.wav", *flags)
    assert load_wav("out.wav")[0] == 11025


@pytest.mark.parametrize("stored", [(5, 3, 2), (5, 1, 3, 2), (5, 3, 1, 2, 1)])
def test_axes_of_size_one_do_not_matter(pulseline, stored):
    x = save("in.npy", noise(*stored))
    pulseline("run", identity(inputs={"x": {"shape": [3, 1, 2]}}), "in.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), x.reshape(5, 3, 1, 2), strict=True)


@pytest.mark.parametrize("frames", [0, 4])
def test_a_short_input_gives_no_frames_and_a_warning(pulseline, frames):
    save("in.npy", noise(frames))
    done = pulseline("run", save_pipeline([{"op": "max_pool", "size": 5}]), "in.npy", "-o", "out.npy")
    assert np.load("out.npy").shape == (0, 1)
    assert "too short" in done.stderr


def test_an_input_too_short_to_reflect_says_so(pulseline):
    save("in.npy", noise(3))
    pipeline = save_pipeline([{"op": "pad", "padding": [8, 8], "mode": "reflect"}])
    assert "reflection" in pulseline("run", pipeline, "in.npy", "-o", "out.npy").stderr
    assert len(np.load("out.npy")) == 0


def test_bad_samples_become_zero_with_one_warning(pulseline):
    x = noise(100_000)
    x[[5, 70_000, 99_999], 0] = np.nan, np.inf, -np.inf
    save("in.npy", x)
    assert "--strict" in pulseline("run", smoother(), "in.npy", "-o", "out.npy", "--strict", status=2).stderr
    assert "out.npy" not in files()

    [warning] = pulseline("run", smoother(), "in.npy", "-o", "out.npy").stderr.splitlines()
    assert "in.npy: 3 samples are NaN or infinite" in warning
    assert_allclose(np.load("out.npy"), smoothed(np.nan_to_num(x, posinf=0, neginf=0)), atol=1e-6)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("mono.json absent.wav -o out.wav", ["absent.wav", "No such file"]),
        ("absent.json in.npy -o out.wav", ["absent.json", "No such file"]),
        ("mono.json fast.wav -o out.wav", ["fast.wav", "44100 Hz", "8000 Hz", "resample"]),
        ("mono.json in.npy -o out.wav --rate 100", ["in.npy", "100 Hz", "8000 Hz"]),
        ("free.json fast.wav -o out.wav --rate 100", ["fast.wav", "leave out --rate"]),
        ("free.json in.npy -o out.wav", ["out.wav", "--rate"]),
        ("free.json in.npy -o out.wav --rate 31.25", ["out.wav", "whole number", ".npy"]),
        ("stereo.json in.npy -o out.wav", ["in.npy", "1 channel", "2 channels"]),
        ("mono.json sideways.npy -o out.wav", ["sideways.npy", "time first"]),
        ("mono.json xx=in.npy -o out.wav", ["no input 'xx'", "'x'"]),
        ("mono.json in.npy -o yy=out.wav", ["'yy'", "'y'"]),
        ("mono.json in.npy in.npy -o out.wav", ["2 files for 1 input", "-o FOLDER/"]),
        ("two.json fast=in.npy -o out.wav", ["'slow' has no file"]),
        ("mono.json in.npy -o a.wav -o b.wav", ["NAME=FILE"]),
        ("mono.json in.npy -o y=a.wav -o y=./a.wav", ["a.wav", "one file"]),
        ("mono.json in.npy -o out.xyz", ["out.xyz", "--output-format"]),
        ("mono.json in.npy -o absent/out.wav", ["absent/out.wav", "folder"]),
        ("mono.json in.npy -o out.npy --bits 16", ["--bits", "audio"]),
        ("mono.json in.npy -o out.wav --columns 1", ["--columns", "table"]),
        ("mono.json in.npy -o out.wav --plot out.png", ["out.png", "SVG"]),
        ("mono.json in.npy -o out.wav --pulse 0", ["--pulse", "from 1"]),
        ("mono.json in.npy -o out.wav --chunk some", ["--chunk", "random"]),
        ("free.json in.npy -o out.npy --rate xx=100", ["--rate", "no input 'xx'"]),
        ("mono.json in.npy -o out.wav --rate nan", ["--rate", "not a rate"]),
        ("mono.json in.npy -o out.wav --format s16", ["--format", "s16le"]),
        ("mono.json in.npy -o out.wav --delay", ["'--delay'", "did you mean '--delayed'"]),
        ("mono.json in.npy", ["--output", "--help"]),
    ],
)
def test_a_bad_call_is_refused_and_leaves_nothing(pulseline, words, expected):
    Path(two_rates()).rename("two.json")
    identity(name="mono.json")
    identity(name="stereo.json", channels=2)
    identity(name="free.json", rate=None)
    save("in.npy", noise(100))
    save("sideways.npy", noise(2, 500))
    save("fast.wav", noise(100), rate=44100)
    before = files()
    [message] = pulseline("run", *words.split(), status=2).stderr.splitlines()
    for part in expected:
        assert part in message
    assert files() == before
