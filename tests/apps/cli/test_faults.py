"""Whatever stops a run, an older file stays whole, a capture is kept, and nothing else is left behind."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.command import receive, send
from support.pipelines import identity, save_pipeline
from support.signals import files, noise, save
from support.waiting import PATIENCE, until


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_the_older_file(pulseline, number):
    words = ["in.npy", "--realtime"]
    save("in.npy", noise(800_000))
    Path("out.wav").write_text("older")
    pipeline, before = identity(), files()

    def heed_signal():
        signal.signal(number, signal.SIG_DFL)

    with pulseline.start("run", pipeline, *words, "-o", "out.wav", preexec_fn=heed_signal) as process:
        until(lambda: files() != before)
        assert Path("out.wav").read_text() == "older"
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
        assert b"interrupted" in process.stderr.read()
    assert files() == before
    assert Path("out.wav").read_text() == "older"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("kind", ["f32le", "wav", "npy", "csv"])
def test_an_interrupted_capture_is_flushed_and_kept(pulseline, kind, number):
    pipeline = save_pipeline([{"op": "conv", "weights": [[[0.25, 0.5, 0.25]]], "padding": "same_upper"}])
    x = noise(1002)
    save("in.npy", x[:-1])
    pulseline("run", pipeline, "in.npy", "-o", "expected.npy")
    if kind == "csv":
        data = "".join(f"{value:.12f}\n" for value in x[:, 0]).encode()
    elif kind == "f32le":
        data = x.tobytes()
    else:
        save(f"whole.{kind}", x)
        data = Path(f"whole.{kind}").read_bytes()
    before = files()
    flags = ["--format", kind] if kind == "f32le" else []
    with pulseline.start("run", pipeline, "-", *flags, "-o", "out.npy") as process:
        send(process, data[:-3])  # It stops in the middle of the last frame.
        until(lambda: files() != before)
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
        assert process.stderr.read().decode().splitlines() == [
            "pulseline: interrupted; the results of the input so far were kept"
        ]
    assert_array_equal(np.load("out.npy"), np.load("expected.npy"))


def test_a_capture_is_kept_when_ctrl_c_ends_the_whole_chain(pulseline):
    x = noise(1000)
    words = ["-", "--format", "f32le", "-o", "y=-", "-o", "y=out.npy"]
    with pulseline.start("run", identity(), *words) as process:
        send(process, x[:640].tobytes())
        receive(process, 640 * 4)
        process.send_signal(signal.SIGINT)
        process.stdout.close()
        with contextlib.suppress(BrokenPipeError), process.stdin:  # It may have ended already.
            send(process, x[640:].tobytes())
        assert process.wait(PATIENCE) == -signal.SIGINT
    found = np.load("out.npy")
    assert len(found) >= 640
    assert_array_equal(found, x[: len(found)])


def test_an_interrupted_run_fails_even_as_a_containers_first_process(pulseline):
    contain = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*contain, "true"]).returncode != 0:
        pytest.skip("this system allows no namespaces")
    save("in.npy", noise(800_000))
    words = pulseline.words(["run", identity(), "in.npy", "--realtime", "-o", "out.wav"])
    before = files()
    with subprocess.Popen([*contain, *words]) as container:
        until(lambda: files() != before)
        first = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        os.kill(first, signal.SIGTERM)
        assert container.wait(PATIENCE) == 128 + signal.SIGTERM
    assert files() == before


@pytest.mark.parametrize("name", ["out.npy", "out.wav", "out.flac", "out.csv"])
@pytest.mark.parametrize("short_by", [1, 50_000])
def test_a_full_disk_leaves_the_older_file(pulseline, name, short_by):
    save("in.npy", noise(50_000))
    pulseline("run", identity(), "in.npy", "-o", name)
    older, before = Path(name).read_bytes(), files()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(older) - short_by,) * 2)

    done = pulseline("run", identity(), "in.npy", "-o", name, status=1, preexec_fn=limit_files)
    assert name in done.stderr and "free some space" in done.stderr
    assert files() == before
    assert Path(name).read_bytes() == older


def test_a_closed_pipe_is_a_failure_and_commits_no_other_output(pulseline):
    save("in.wav", noise(500_000))
    with pulseline.start("run", identity(), "in.wav", "-o", "y=-", "-o", "y=out.npy") as process:
        receive(process, 100)
        process.stdout.close()
        assert process.wait(PATIENCE) == 1
        assert b"standard output: the pipe was closed" in process.stderr.read()
    assert files() == ["in.wav", "pipeline.json"]


@pytest.mark.parametrize("output", ["in.npy", "./in.npy", "link.npy", "."])
def test_an_output_may_not_replace_the_input(pulseline, output):
    x = save("in.npy", noise(10))
    Path("link.npy").symlink_to("in.npy")
    assert "would replace an input" in pulseline("run", identity(), "in.npy", "-o", output, status=2).stderr
    assert_array_equal(np.load("in.npy"), x)


def test_replacing_a_file_keeps_its_links_and_permissions(pulseline):
    x = save("in.npy", noise(10))
    Path("real.npy").touch(0o600)
    Path("link.npy").symlink_to("real.npy")
    pulseline("run", identity(), "in.npy", "-o", "link.npy")
    assert Path("link.npy").is_symlink()
    assert Path("real.npy").stat().st_mode & 0o777 == 0o600
    assert_array_equal(np.load("real.npy"), x)


def test_a_fifo_is_written_and_not_replaced(pulseline):
    save("in.npy", np.float32([0.5, 2]))
    os.mkfifo("out.csv")
    with pulseline.start("run", identity(), "in.npy", "-o", "out.csv") as process:
        assert Path("out.csv").read_text() == "y\n0.5\n2\n"
        assert process.wait(PATIENCE) == 0
    assert Path("out.csv").is_fifo()


def test_a_terminal_gets_a_progress_bar_but_no_binary_data(pulseline):
    save("in.npy", noise(6000))
    screen, terminal = pty.openpty()
    with pulseline.start(
        "run", identity(), "in.npy", "-o", "out.npy", "--realtime", stderr=terminal
    ) as process:
        assert process.wait(PATIENCE) == 0
    shown = os.read(screen, 65536).decode()
    assert "[###" in shown and "%" in shown and shown.endswith("\r\x1b[K")

    with pulseline.start("run", identity(), "in.npy", "-o", "-", stdout=terminal) as process:
        assert process.wait(PATIENCE) == 2
        assert b"terminal" in process.stderr.read()
    os.close(screen)
    os.close(terminal)
