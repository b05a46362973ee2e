"""Whatever stops a run, an older file stays whole and nothing is left behind."""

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
from support.pipelines import identity
from support.signals import files, noise, save
from support.waiting import PATIENCE, until


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("words", [["-", "--format", "f32le"], ["in.npy", "--realtime"]])
def test_an_interrupted_run_leaves_the_older_file(pulseline, number, words):
    save("in.npy", noise(800_000))
    Path("out.wav").write_text("older")
    pipeline, before = identity(), files()

    def heed_signal():
        signal.signal(number, signal.SIG_DFL)

    with pulseline.start("run", pipeline, *words, "-o", "out.wav", preexec_fn=heed_signal) as process:
        send(process, noise(100).tobytes())
        until(lambda: files() != before)
        assert Path("out.wav").read_text() == "older"
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
        assert b"interrupted" in process.stderr.read()
    assert files() == before
    assert Path("out.wav").read_text() == "older"


def test_an_interrupted_run_fails_even_as_a_containers_first_process(pulseline):
    contain = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*contain, "true"]).returncode != 0:
        pytest.skip("this system allows no namespaces")
    words = pulseline.words(["run", identity(), "-", "--format", "f32le", "-o", "out.wav"])
    before = files()
    with subprocess.Popen([*contain, *words], stdin=subprocess.PIPE) as container:
        send(container, noise(100).tobytes())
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
