"""Streams, their parameters and their saved state, from Python."""

import contextlib
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.paths import EXAMPLES

import pulseline as pl

OVERDRIVE = EXAMPLES / "overdrive.json"
X = np.random.default_rng(6).normal(size=120_000).astype(np.float32)
GAIN = {
    "parameters": {"gain": 1},
    "inputs": {"x": {"channels": 1}},
    "nodes": [{"op": "mul", "value": "$gain"}],
}
SUM = {"inputs": {"a": {"channels": 1}, "b": {"channels": 1}}, "nodes": [{"op": "add"}]}


def heavy_stream():
    """Takes 65,536 multiply-adds a frame, with little memory."""
    nodes = [
        {"op": "conv", "weights": np.full(shape, 0.01)} for shape in [(256, 1, 1), (256, 256, 1), (1, 256, 1)]
    ]
    nodes = [each for node in nodes for each in (node, {"op": "tanh"})]
    return pl.load({"inputs": {"x": {"channels": 1}}, "nodes": nodes}).stream()


def test_chunks_of_any_size_give_the_whole_result():
    pipeline = pl.load(OVERDRIVE)
    stream = pipeline.stream()
    for _ in range(2):
        pieces = [stream.push(chunk) for chunk in np.split(X, [0, 1, 2, 70, 70, 5000, 100_000, 100_001])]
        assert stream.position == len(X)
        np.testing.assert_array_equal(np.concatenate([*pieces, stream.flush()]), pipeline.run(X))
        assert stream.flush().shape == (0, 2)
        with pytest.raises(pl.Error, match="has been flushed; call reset"):
            stream.push(X)
        stream.reset()


def test_an_input_that_is_ahead_waits_and_is_saved():
    first, second = pl.load(SUM).stream(), pl.load(SUM, pulse=3).stream()
    assert len(first.push({"a": X})) == 0
    pieces = [first.push({"b": X[:10]})]
    second.restore(first.save())
    pieces += [second.push({"b": X[10:]}), second.flush()]
    np.testing.assert_array_equal(np.concatenate(pieces)[:, 0], 2 * X)


def test_a_parameter_has_its_declared_range_and_unit():
    declared = {"bass": {"value": 0, "min": -12, "max": 6, "unit": "dB"}, "gain": 1}
    nodes = [{"op": "mul", "value": "$gain"}]
    pipeline = pl.load({"parameters": declared, "inputs": {"x": {"channels": 1}}, "nodes": nodes})
    assert pipeline.parameter_ranges == {
        "bass": pl.ParameterRange(-12, 6, "dB"),
        "gain": pl.ParameterRange(-np.inf, np.inf, ""),
    }


def test_a_parameter_changes_at_the_reported_frame():
    pipeline = pl.load(GAIN)
    assert pipeline.parameters == {"gain": 1}
    assert pipeline.run([1], {"gain": 3}).item() == 3
    stream = pipeline.stream()
    stream.push(np.ones(5))
    stream.set("gain", 5, ramp=4)
    assert (stream.get("gain"), stream.changed_at("gain")) == (5, None)
    assert stream.push(np.ones(5)).ravel().tolist() == [2, 3, 4, 5, 5]
    assert stream.changed_at("gain") == 5
    with pytest.raises(pl.Error, match="there is no parameter 'gian'; did you mean 'gain'"):
        stream.set("gian", 1)
    with pytest.raises(pl.Error, match="give a finite value"):
        stream.set("gain", np.nan)


def test_state_goes_to_the_command_and_back(pulseline):
    stream = pl.load(OVERDRIVE, pulse=100).stream()
    start = stream.push(X[:30_001])
    stream.save("a.state")
    np.save("x.npy", X[30_001:50_000])
    pulseline("run", OVERDRIVE, "x.npy", "-o", "y.npy", "--load-state", "a.state", "--save-state", "b.state")
    stream.restore("b.state")
    assert stream.position == 50_000
    y = np.concatenate([start, np.load("y.npy"), stream.push(X[50_000:]), stream.flush()])
    np.testing.assert_allclose(y, pl.load(OVERDRIVE).run(X), atol=1e-5)


def test_the_command_takes_up_frames_that_wait_in_saved_state(pulseline):
    Path("sum.json").write_text(json.dumps(SUM))
    stream = pl.load("sum.json").stream()
    assert stream.push({"a": [1, 2, 3], "b": [10]}).item() == 11
    stream.save("s.state")
    np.save("a.npy", [4.0])
    np.save("b.npy", [20.0, 30, 40])
    pulseline("run", "sum.json", "a.npy", "b.npy", "-o", "y.npy", "--load-state", "s.state")
    assert np.load("y.npy").ravel().tolist() == [22, 33, 44]


def test_bad_state_is_refused_and_changes_nothing(tmp_path):
    stream = pl.load(GAIN).stream()
    stream.push([1, 2])
    (tmp_path / "cut.state").write_bytes(stream.save()[:-3])
    with pytest.raises(pl.Error, match="cut.state: "):
        stream.restore(tmp_path / "cut.state")
    with pytest.raises(pl.Error, match="another"):
        stream.restore(pl.load(SUM).stream().save())
    with pytest.raises(FileNotFoundError):
        stream.save(tmp_path / "no/folder.state")
    assert stream.position == 2


def test_a_state_file_is_held_to_the_pipelines_limit(tmp_path):
    stream = pl.load(GAIN, limits={"file_size": "4K"}).stream()
    with pytest.raises(pl.Error, match="/dev/zero: .*'file_size' is 4K"):
        stream.restore("/dev/zero")
    with pytest.raises(FileNotFoundError):
        stream.restore(tmp_path / "missing.state")
    with pytest.raises(pl.Error, match="this is a folder"):
        stream.restore(tmp_path)


def test_saving_keeps_a_files_links_and_mode_and_writes_to_a_fifo(tmp_path):
    stream = pl.load(GAIN).stream()
    real, link, fifo = (tmp_path / name for name in ["real", "link", "fifo"])
    real.touch(0o600)
    link.symlink_to(real)
    assert stream.save(link) == real.read_bytes()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert stream.save(fifo) == reader.read()
    with pytest.raises(OSError, match="/dev/full: writing failed .*; free some space"):
        stream.save("/dev/full")


def test_other_threads_run_during_a_push_but_may_not_join_it():
    stream = heavy_stream()
    was_seen = threading.Event()

    def push_until_seen():
        while not was_seen.is_set():
            stream.push(X[:5000])

    thread = threading.Thread(target=push_until_seen)
    thread.start()
    try:
        # Were the GIL held, this thread could never find the stream busy.
        with pytest.raises(pl.Error, match="another thread is using this stream"):
            for _ in range(100_000_000):
                stream.reset()
    finally:
        was_seen.set()
        thread.join()


def test_a_second_thread_is_refused_while_the_first_converts_its_array():
    stream = pl.load(GAIN).stream()
    refusals = []

    def push(frames):
        x, taken = np.ones(frames), 0  # NumPy lets other threads run while it makes this float32.
        for _ in range(100_000):
            try:
                taken += len(stream.push(x))
            except pl.Error as error:
                refusals.append(str(error))
            if len(refusals) >= 200:
                break
        return taken

    with ThreadPoolExecutor(2) as pool:
        taken = sum(pool.map(push, [100_000, 200_000]))
    assert refusals and all("another thread" in refusal for refusal in refusals)
    assert stream.position == taken > 0


def test_a_signal_interrupts_a_long_push():
    def interrupt(*_):
        raise KeyboardInterrupt

    stream = heavy_stream()
    x = np.zeros(30_000_000, np.float32)
    with contextlib.ExitStack() as stack, pytest.raises(KeyboardInterrupt):
        stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, interrupt))
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        stream.push(x)
    assert stream.position < len(x)


def test_the_stub_names_all_that_the_module_has():
    stub = (Path(pl.__file__).parent / "_native.pyi").read_text()
    things = [pl._native, *(value for value in vars(pl._native).values() if isinstance(value, type))]
    names = {name for thing in things for name in vars(thing) if not name.startswith("_")}
    assert "push" in names
    assert [name for name in names if not any(f"{name}{end}" in stub for end in ":(")] == []
