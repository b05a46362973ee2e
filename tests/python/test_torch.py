import os
import subprocess
import sys
from pathlib import Path

import pytest

import pulseline as pl


def test_modules_stream_as_pytorch_runs_them(torch_python):
    environment = os.environ | {"PYTHONPATH": str(Path(pl.__file__).parents[1])}
    cases = Path(__file__).with_name("torch_cases.py")
    done = subprocess.run(
        [torch_python, cases], env=environment, capture_output=True, text=True, timeout=1200
    )
    assert done.returncode == 0, done.stderr


def test_without_pytorch_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install 'pulseline\[torch\]'"):
        pl.from_torch(None, None)
