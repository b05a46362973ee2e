"""The Python package, installed into clean environments."""

import sys
from pathlib import Path

import pytest
from support.paths import ROOT

PROGRAM = """
import sys
import numpy as np
import pulseline

stream: pulseline.Stream = pulseline.load(sys.argv[1], pulse=256).stream()
x = np.frombuffer(sys.stdin.buffer.read(), np.float32)
y = np.concatenate([stream.push(x[:100]), stream.push(x[100:]), stream.flush()])
sys.stdout.buffer.write(y.tobytes())
"""


@pytest.fixture
def python(run, tmp_path):
    """The interpreter of an environment with nothing in it."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv/bin/python"


@pytest.fixture
def pip(run, same_flags):
    return lambda *words: run(sys.executable, "-m", "pip", *words, env={"CMAKE_ARGS": " ".join(same_flags)})


def test_from_a_wheel(run, pip, python, model):
    pip("wheel", "--no-build-isolation", "--no-deps", ROOT)
    (wheel,) = Path().glob("pulseline-*.whl")
    pip("--python", python, "install", "--no-compile", wheel)
    model.check(run(python, "-c", PROGRAM, model.path, input=model.x.tobytes()))
    raw = ["--format", "f32le", "--output-format", "f32le"]
    command = python.with_name("pulseline")
    model.check(run(command, "run", model.path, "-", "-o", "-", *raw, input=model.x.tobytes()))

    # With its stubs in place, a type checker knows the package, and finds the ignored mistake.
    Path("program.py").write_text(PROGRAM + "stream.set('gain', 'loud')  # type: ignore[arg-type]\n")
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "program.py")


def test_from_a_git_url(run, pip, python, checkout, model):
    run("git", "init", "--quiet", checkout)
    run("git", "add", "--all", cwd=checkout)
    run(
        "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test", cwd=checkout
    )
    pip("--python", python, "install", "--no-compile", f"git+{checkout.as_uri()}")
    model.check(run(python, "-c", PROGRAM, model.path, input=model.x.tobytes()))
