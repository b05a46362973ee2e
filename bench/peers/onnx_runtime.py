"""onnxruntime, called window by window with its state fed back."""

from collections.abc import Callable, Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from harness.workload import TIME, Layout, Signal, cut_into_calls

from peers import median_us

Step = Callable[[Signal], Signal]


def open_session(model: Path, input_shape: tuple[int, ...]) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # With the input's shape fixed, it can fold the model's arithmetic on shapes.
    for axis, size in zip(onnx.load(model).graph.input[0].type.tensor_type.shape.dim, input_shape):
        if axis.dim_param:
            options.add_free_dimension_override_by_name(axis.dim_param, size)
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class OnnxRuntime:
    """The model's first input takes each window of the signal, and its first output is the result.

    Both have time on the same axis. A call counts as `hop / pulse` pulses. `state` maps an input to the
    output that feeds it on the next call, from zeros.
    """

    tolerance = 1e-4

    def __init__(
        self,
        model: Path,
        layout: Layout,
        signal: Signal,
        *,
        pulse: int,
        window: int,
        hop: int,
        state: Mapping[str, str] | None = None,
        constants: Mapping[str, int] | None = None,
    ) -> None:
        self._calls = cut_into_calls(signal, layout, window, hop)
        self._session = open_session(model, self._calls[0].shape)
        self._time_axis = layout.index(TIME)
        self._pulses_per_call = hop / pulse
        self._state = state or {}
        self._constants = {name: np.array(value) for name, value in (constants or {}).items()}
        self._input = self._session.get_inputs()[0].name
        self._output = self._session.get_outputs()[0].name
        self._result = self._plain_step()(self._calls[0])

    def outputs(self) -> list[Signal]:
        step = self._bound_step()
        return [
            np.concatenate([np.moveaxis(step(call), self._time_axis, 0).flatten() for call in self._calls])
        ]

    def pulse_us(self, seconds: float) -> float:
        steps = [self._plain_step(), self._bound_step()]
        fastest = min(median_us(step, self._calls, seconds / len(steps)) for step in steps)
        return fastest / self._pulses_per_call

    def _zero_state(self) -> dict[str, Signal]:
        return {
            port.name: np.zeros([size if isinstance(size, int) else 1 for size in port.shape], np.float32)
            for port in self._session.get_inputs()
            if port.name in self._state
        }

    def _plain_step(self) -> Step:
        feeds = {**self._constants, **self._zero_state()}
        wanted = [self._output, *self._state.values()]

        def step(call: Signal) -> Signal:
            feeds[self._input] = call
            results: list[Signal] = self._session.run(wanted, feeds)
            feeds.update(zip(self._state, results[1:]))
            return results[0]

        return step

    def _bound_step(self) -> Step:
        """With IO binding. Two copies of the state take turns as input and output, so none is copied."""
        window = np.empty_like(self._calls[0])
        result = self._result.copy()
        even, odd = self._zero_state(), self._zero_state()
        turns = cycle([self._bind(window, result, even, odd), self._bind(window, result, odd, even)])

        def step(call: Signal) -> Signal:
            window[...] = call
            self._session.run_with_iobinding(next(turns)[0])
            return result

        return step

    def _bind(
        self, window: Signal, result: Signal, before: dict[str, Signal], after: dict[str, Signal]
    ) -> tuple[Any, object]:
        """A binding, and the arrays that must live as long as it does."""
        inputs = {self._input: window, **self._constants, **before}
        outputs = {self._output: result} | {self._state[name]: array for name, array in after.items()}
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array))
        for name, array in outputs.items():
            binding.bind_ortvalue_output(name, ort.OrtValue.ortvalue_from_numpy(array))
        return binding, (inputs, outputs)
