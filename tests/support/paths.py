"""Places in and beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
EXAMPLES = ROOT / "examples"
CORPUS = ROOT.parent / "shared/corpus"

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is not beside the checkout")
