"""tract, which like pulseline turns a whole-clip model into a streaming one."""

import tempfile
from collections.abc import Mapping, Sequence
from ctypes import byref, c_void_p, sizeof
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tract
from harness.faults import Unavailable
from harness.workload import TIME, Layout, Signal, Workload, cut_into_calls
from tract.bindings import check, lib

from peers import median_us


@dataclass(frozen=True)
class StreamedModel:
    """An ONNX model, and how its inputs stream."""

    file: Path
    layouts: Sequence[Layout]
    constants: Mapping[str, Any] = field(default_factory=dict)
    outputs: int = 1
    """How many of the model's outputs are wanted, from the first."""


def specialise(model: StreamedModel) -> Any:
    """The model with its constants built in, and without the shapes that contradict a streaming input."""
    proto = onnx.load(model.file)
    graph = proto.graph
    for port in [port for port in graph.input if port.name in model.constants]:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        value = np.asarray(model.constants[port.name], dtype)
        graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
        graph.input.remove(port)
    del graph.output[model.outputs :]
    del graph.value_info[:]
    for port in graph.output:
        port.type.tensor_type.ClearField("shape")
    return proto


def pulsify(model: StreamedModel, pulse: int) -> Any:
    try:
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(specialise(model), file.name)
            loaded = tract.onnx().load(file.name)
        for index, layout in enumerate(model.layouts):
            loaded.set_input_fact(index, ",".join("S" if n == TIME else str(n) for n in layout) + ",f32")
        typed = loaded.into_model()
        typed.transform(tract.Pulse(pulse, symbol="S"))
        return typed.into_runnable()
    except tract.TractError as error:
        raise Unavailable(str(error).splitlines()[0]) from error


class Tract:
    """`delay`, in output frames, replaces the one that tract reports."""

    tolerance = 1e-4

    def __init__(self, model: StreamedModel, work: Workload, delay: int | None = None) -> None:
        self._runnable = pulsify(model, work.pulse)
        self._delays = [delay] if delay else self._runnable.property("pulse.delay").to_numpy()
        inputs = [
            cut_into_calls(signal, layout, work.pulse, work.pulse)
            for signal, layout in zip(work.signals, model.layouts, strict=True)
        ]
        self._pulses = [[tract.Tensor.from_numpy(array) for array in arrays] for arrays in zip(*inputs)]

    def outputs(self) -> list[Signal]:
        state = self._runnable.spawn_state()
        results = [[tensor.to_numpy() for tensor in state.run(pulse)] for pulse in self._pulses]
        axes = self._runnable.property("pulse.output_axes").to_numpy()
        return [
            np.moveaxis(np.concatenate(pieces, axis), axis, 0)[delay:]
            for pieces, axis, delay in zip(zip(*results), axes, self._delays)
        ]

    def pulse_us(self, seconds: float) -> float:
        """Through the C API with prepared tensors, so that Python adds only its foreign calls."""
        state = self._runnable.spawn_state()
        pulses = [(c_void_p * len(pulse))(*(tensor.ptr for tensor in pulse)) for pulse in self._pulses]
        results = (c_void_p * state.output_count())()
        slots = [byref(results, index * sizeof(c_void_p)) for index in range(len(results))]

        def step(pulse: object) -> None:
            check(lib.tract_state_run(state.ptr, pulse, results))
            for slot in slots:
                lib.tract_tensor_destroy(slot)

        return median_us(step, pulses, seconds)
