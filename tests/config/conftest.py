import subprocess

import pytest
from support.paths import CURRENT_TORCH


@pytest.fixture
def export(torch_python):
    """Runs a script in a PyTorch that has the exporter: `export(script, "dynamo", ...)`."""

    def run(script, exporter, *args):
        if exporter == "dynamo" and not CURRENT_TORCH.exists():
            pytest.skip(f"there is no current PyTorch at {CURRENT_TORCH}")
        python = CURRENT_TORCH if exporter == "dynamo" else torch_python
        subprocess.run([python, "-I", script, exporter, *map(str, args)], check=True)

    return run
