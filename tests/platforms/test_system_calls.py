"""What the command asks of the system. scripts/test-windows runs these too, under wine."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from support.command import receive, send
from support.pipelines import identity, save_pipeline, smoothed, smoother
from support.waiting import PATIENCE

RAW = ["--format", "s16le", "--output-format", "s16le"]
X = np.linspace(-1, 1, 500, dtype=np.float32)[:, None]


@pytest.fixture(autouse=True)
def signal(pulseline):
    np.save("x.npy", X)


def drafts():
    return list(Path().rglob(".pulseline-*"))


@pytest.mark.parametrize("name", ["größe", "音 声", "🎸"])
def test_names_in_any_script(pulseline, name):
    Path(name).mkdir()
    np.save(f"{name}/{name}-taps.npy", [0.5, 0.25])
    np.save(f"{name}/{name}.npy", X)
    pipeline = save_pipeline([{"op": "fir", "taps": f"{name}-taps.npy"}], name=f"{name}/{name}.json")
    pulseline("run", pipeline, f"{name}/{name}.npy", "-o", f"{name}-out/")
    wanted = np.convolve(X[:, 0], [0.5, 0.25])[: len(X)]
    np.testing.assert_allclose(np.load(f"{name}-out/{name}.npy").ravel(), wanted, atol=1e-6)
    assert f"{name}.wav" in pulseline("run", pipeline, f"{name}.wav", "-o", "y.npy", status=2).stderr


def test_every_byte_passes_through_the_pipes(pulseline):
    data = bytes(range(256)) * 2 + b"\r\n\x1a\n"
    assert pulseline("run", identity(), "-", "-o", "-", *RAW, stdin=data).stdout == data


def test_a_pipe_is_answered_before_it_ends(pulseline):
    process = pulseline.start("run", identity(), "-", "-o", "-", *RAW, "--pulse", 4)
    with process:
        for block in (b"\n\x1a" * 64, b"\r\n" * 64):
            send(process, block)
            assert receive(process, len(block)) == block
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def test_a_format_that_seeks_reaches_a_pipe_whole(pulseline):
    pulseline("run", smoother(), "x.npy", "-o", "y.npy")
    piped = pulseline("run", smoother(), "x.npy", "-o", "-", "--output-format", "npy", stdin=b"").stdout
    assert piped == Path("y.npy").read_bytes()


def test_a_file_is_replaced_in_one_step(pulseline):
    Path("y.npy").write_bytes(b"older")
    os.link("y.npy", "witness")
    pulseline("run", smoother(), "x.npy", "-o", "y.npy")
    np.testing.assert_allclose(np.load("y.npy").reshape(X.shape), smoothed(X), atol=1e-6)
    assert Path("witness").read_bytes() == b"older" and drafts() == []


def test_a_run_that_fails_leaves_the_older_file(pulseline):
    Path("y.npy").write_bytes(b"older")
    Path("x.csv").write_text("x\n" + "0.5\n" * 40_000 + '"open\n1\n')
    assert "never ends" in pulseline("run", identity(), "x.csv", "-o", "y.npy", status=2).stderr
    assert Path("y.npy").read_bytes() == b"older" and drafts() == []


def test_an_input_is_known_under_another_name(pulseline):
    os.link("x.npy", "alias.npy")
    assert (
        "would replace an input" in pulseline("run", smoother(), "x.npy", "-o", "alias.npy", status=2).stderr
    )


def test_a_missing_folder_is_named_as_the_cause(pulseline):
    assert "create its folder" in pulseline("run", smoother(), "x.npy", "-o", "no/y.npy", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_a_table_in_another_encoding(pulseline, encoding):
    Path("x.csv").write_bytes("Größe,b\r\n1.5,7\r\n2.5,8\r\n".encode(encoding))
    pulseline("run", identity(), "x.csv", "--encoding", encoding, "--columns", "Größe", "-o", "y.npy")
    assert np.load("y.npy").ravel().tolist() == [1.5, 2.5]


def test_denormals_are_flushed(pulseline):
    np.save("x.npy", np.float32([1e-20, 1]))
    pulseline("run", save_pipeline([{"op": "mul", "value": 1e-20}]), "x.npy", "-o", "y.npy")
    assert np.load("y.npy").ravel().tolist() == [0, np.float32(1e-20)]


def test_the_reports_and_threads(pulseline):
    assert json.loads(pulseline("inspect", smoother(), "--json").stdout)["outputs"]
    assert json.loads(
        pulseline("bench", smoother(), "--json", "--seconds", 0.02, "--streams", 4, "--threads", 2).stdout
    )
    pulseline("verify", smoother(), "x.npy")
    assert "conv" in pulseline("ops").stdout
