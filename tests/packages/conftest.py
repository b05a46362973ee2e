"""Fixtures for the tests that install pulseline and use it from outside the checkout."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save
from support.paths import BUILD, ROOT


def call(*words, **options):
    """Runs a program that must succeed, and returns its standard output as bytes."""
    options["env"] = os.environ | {"PYTHONPATH": ""} | options.get("env", {})
    done = subprocess.run([str(word) for word in words], capture_output=True, timeout=3600, **options)
    assert done.returncode == 0, (done.stdout[-4000:] + done.stderr[-4000:]).decode(errors="replace")
    return done.stdout


@pytest.fixture(scope="session")
def run():
    return call


@pytest.fixture(scope="session")
def same_flags():
    """CMake's options for a build whose objects are all in the release build's ccache."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    names = "PULSELINE_WERROR|CMAKE_CXX_COMPILER|CMAKE_BUILD_TYPE"
    return [f"-D{name}={value}" for name, value in re.findall(rf"^({names}):\w+=(.*)$", cache, re.MULTILINE)]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the working tree."""
    ignored = shutil.ignore_patterns("build", ".git", ".*_cache", "__pycache__", ".venv")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=ignored)


class Model:
    """An ONNX file of a centred conv and a tanh, a signal, and what NumPy makes of it."""

    DELAY = 2

    def __init__(self, folder):
        random = np.random.default_rng(6)
        taps = random.normal(size=5).astype(np.float32)
        self.x = random.normal(size=4321).astype(np.float32)
        self.y = np.tanh(np.correlate(self.x, taps, "same"))
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, "time"]) for name in "xy")
        nodes = [
            helper.make_node("Conv", ["x", "w"], ["c"], pads=[2, 2]),
            helper.make_node("Tanh", ["c"], ["y"]),
        ]
        graph = helper.make_graph(nodes, "model", [x], [y], [numpy_helper.from_array(taps[None, None], "w")])
        self.path = folder / "model.onnx"
        save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), self.path)

    def check(self, found, delayed=False):
        """`found` is raw float32: the whole result, or as many frames of the delayed one."""
        wanted = np.pad(self.y, (self.DELAY, 0))[: len(self.y)] if delayed else self.y
        np.testing.assert_allclose(np.frombuffer(found, np.float32), wanted, atol=1e-5)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Model(tmp_path)
