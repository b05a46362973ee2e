"""Seeded random whole-clip models against onnxruntime."""

import numpy as np
import pytest
from config.onnx.models import check_against_runtime
from config.onnx.random_models import RandomModel


@pytest.mark.parametrize("seed", range(150))
def test_random_model(pulseline, seed):
    model = RandomModel(seed)
    x = (
        np.random.default_rng(seed)
        .uniform(-1, 1, (1, model.first_channels, model.first_frames))
        .astype(np.float32)
    )
    check_against_runtime(pulseline, "model.onnx", x)
