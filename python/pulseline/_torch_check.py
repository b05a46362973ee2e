"""Holds a pipeline to the PyTorch module that it was exported from.

An export keeps Python's loops and tests as they went for the example, and drops some writes in place. So the
two are compared, frame by frame, at several lengths.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pulseline._pipeline import Pipeline

if TYPE_CHECKING:
    import torch

Tensors = Sequence["torch.Tensor"]
Results = dict[str, NDArray[np.float64]]

TOLERANCE = 1e-4
"""As a share of an output's peak, as for `pulseline verify`."""
FLOOR = 1e-6
"""The rounding in float32 of values near 1, of which a quiet output may be the difference."""
LOOSEST = 1e-2
"""The most that is allowed for a module that magnifies rounding, as the logarithm of a spectrum does."""


class Check:
    """`call` runs the module, and names its results. `axis` is that of time in each tensor of `example`."""

    def __init__(
        self,
        call: Callable[[Tensors], dict[str, "torch.Tensor"]],
        example: Tensors,
        inputs: list[str],
        axis: int,
    ) -> None:
        self._call = call
        self._example = example
        self._inputs = inputs
        self._axis = axis

    def find_difference(self, pipeline: Pipeline, windowed: bool) -> str | None:
        """Says which output differs and at what length, if any does."""
        trials = list(self._trials(windowed))
        longest = trials[-1][1]
        for tensors, wanted in trials:
            signals = dict(zip(self._inputs, (_as_array(each.movedim(self._axis, 0)) for each in tensors)))
            found = pipeline.run({name: signals[name] for name in pipeline.inputs})
            for name in pipeline.outputs:
                ours = found[name] if isinstance(found, dict) else found
                axis = _growing_axis(trials[0][1][name].shape, longest[name].shape)
                distance = _distance(_in_models_order(ours, wanted[name].shape, axis), wanted[name])
                if not self._is_rounding(distance, tensors, name, wanted[name]):
                    return f"another {name!r} on a signal of {tensors[0].shape[self._axis]} frames"
        return None

    def _run(self, tensors: Tensors) -> Results:
        # The module may write to its arguments.
        return {
            name: _as_array(each) for name, each in self._call([each.clone() for each in tensors]).items()
        }

    def _trials(self, windowed: bool) -> Iterator[tuple[Tensors, Results]]:
        """Signals that the module takes, shortest first, with its results. A window has only one length."""
        sizes = [each.shape[self._axis] for each in self._example]
        # Inputs at several rates grow together, by steps of which the example has this many.
        steps = math.gcd(*sizes)
        lengths = (
            [steps] if windowed else [steps, steps + 1, 2 * steps, 2 * steps + 3, 3 * steps + 10, 4 * steps]
        )
        for length in sorted(set(lengths)):
            tensors = [
                self._stretched(each, size // steps * length) for each, size in zip(self._example, sizes)
            ]
            try:
                results = self._run(tensors)
            except (RuntimeError, ValueError, AssertionError, IndexError):
                if length == steps:
                    raise
                continue
            yield tensors, results

    def _stretched(self, example: "torch.Tensor", frames: int) -> "torch.Tensor":
        """The example forwards and backwards in turn, so that its values stay in the module's range."""
        import torch

        if example.is_floating_point() and example.min() == example.max():
            # An example of zeros would hide nearly any fault.
            noise = torch.rand(example.shape, generator=torch.Generator().manual_seed(0))
            example = example + noise.to(example)
        pairs = -(-frames // (2 * example.shape[self._axis]))
        joined = torch.cat([example, example.flip(self._axis)] * pairs, self._axis)
        return joined.narrow(self._axis, 0, frames).contiguous()

    def _is_rounding(self, distance: float, tensors: Tensors, name: str, wanted: NDArray[np.float64]) -> bool:
        """Beyond the tolerance, the module itself must move as far when its input is rounded otherwise."""
        import torch

        peak = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        if distance <= TOLERANCE * peak + FLOOR:
            return True
        generator = torch.Generator().manual_seed(0)

        def jittered(tensor: "torch.Tensor") -> "torch.Tensor":
            if not tensor.is_floating_point():
                return tensor
            size = 4 * max(torch.finfo(tensor.dtype).eps, torch.finfo(torch.float32).eps)
            return tensor * (1 + size * torch.randn(tensor.shape, generator=generator).to(tensor))

        spread = _distance(self._run([jittered(each) for each in tensors])[name], wanted)
        return distance <= min(8 * spread, LOOSEST * peak)


def _as_array(tensor: "torch.Tensor") -> NDArray[np.float64]:
    import torch

    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return np.asarray(real.detach().cpu().double().numpy())


def _growing_axis(short: tuple[int, ...], long: tuple[int, ...]) -> int | None:
    return next((axis for axis, (a, b) in enumerate(zip(short, long)) if a != b), None)


def _in_models_order(
    frames: NDArray[np.float64], shape: tuple[int, ...], axis: int | None
) -> NDArray[np.float64]:
    """Puts time back on the model's axis, which may hold several signals end to end."""
    if frames.size != math.prod(shape) or frames.size == 0 or axis is None:
        return frames
    return frames.reshape(len(frames), -1, math.prod(shape[axis + 1 :])).swapaxes(0, 1)


def _distance(found: NDArray[np.float64], wanted: NDArray[np.float64]) -> float:
    """The largest difference. It is infinite if the sizes differ, or if only one has a NaN at some place."""
    if found.size != wanted.size:
        return math.inf
    a, b = found.ravel(), wanted.ravel()
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return float(np.nan_to_num(np.abs(a[differs] - b[differs]), nan=math.inf, posinf=math.inf).max(initial=0))
