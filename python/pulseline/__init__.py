"""Runs whole-clip signal models live.

pipeline = pulseline.load("model.onnx", pulse=256)
y = pipeline.run(x)                  # time first
stream = pipeline.stream()
stream.push(chunk); stream.flush()   # each returns the frames that are ready
"""

from pulseline import _native
from pulseline._batch import Batch
from pulseline._native import Error
from pulseline._pipeline import Pipeline, load
from pulseline._ports import ParameterRange, Port
from pulseline._stream import Stream
from pulseline._torch import from_torch
from pulseline._training import Training

__all__ = ["Batch", "Error", "ParameterRange", "Pipeline", "Port", "Stream", "Training", "from_torch", "load"]
__version__ = _native.version
