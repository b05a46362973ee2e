"""Places in and beside the checkout."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / os.environ.get("PULSELINE_PRESET", "release")
EXAMPLES = ROOT / "examples"
CORPUS = ROOT.parent / "shared/corpus"
# Debian's PyTorch has only the TorchScript exporter. scripts/dependencies.sh can install this one.
CURRENT_TORCH = Path(os.environ.get("PULSELINE_CURRENT_TORCH_PYTHON", ROOT / "build/torch/bin/python"))

# The Python package, with the module of that build.
sys.path.insert(0, str(BUILD / "python"))

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is not beside the checkout")
