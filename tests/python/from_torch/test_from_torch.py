"""The cases of this folder run under interpreters that have PyTorch, and compare from_torch with it."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.command import user_environment
from support.paths import CURRENT_TORCH

import pulseline as pl


def run_cases(python):
    """The report goes to a file, so that anything on stdout or stderr is from_torch's."""
    folder = Path(__file__).parent
    program = f"""
import sys, unittest
cases = unittest.defaultTestLoader.discover({str(folder)!r}, "*_cases.py")
with open("report.txt", "w") as report:
    result = unittest.TextTestRunner(report).run(cases)
sys.exit(not result.wasSuccessful() or result.testsRun == 0)
"""
    done = subprocess.run(
        [python, "-c", program], env=user_environment(), capture_output=True, text=True, timeout=1200
    )
    assert done.stdout + done.stderr == ""
    assert done.returncode == 0, Path("report.txt").read_text()


def test_with_debians_pytorch(torch_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cases(torch_python)


@pytest.mark.slow
def test_with_a_current_pytorch(tmp_path, monkeypatch):
    asked = [CURRENT_TORCH, "-c", "import sys; print(sys.implementation.cache_tag, end='')"]
    if (
        not CURRENT_TORCH.exists()
        or subprocess.check_output(asked, text=True) != sys.implementation.cache_tag
    ):
        pytest.skip("there is no current PyTorch for the Python that the module was built for")
    monkeypatch.chdir(tmp_path)
    run_cases(CURRENT_TORCH)


def test_without_pytorch_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install 'pulseline\[torch\]'"):
        pl.from_torch(None, None)
