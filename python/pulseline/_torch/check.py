"""Holds a pipeline to the PyTorch module that it was exported from.

An export keeps Python's loops and tests as they went for the example, and drops some writes in place. So the
two are compared, frame by frame, at several lengths.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pulseline._pipeline import Pipeline
from pulseline._torch.call import Call, Tensors
from pulseline._torch.roles import Roles

Array = NDArray[np.float64]

TOLERANCE = 1e-4
"""As a share of an output's peak, as for `pulseline verify`."""
FLOOR = 1e-6
"""The rounding in float32 of values near 1, of which a quiet output may be the difference."""
LOOSEST = 1e-2
"""The most that is allowed for a module that magnifies rounding, as the logarithm of a spectrum does."""
JITTERS = 24
"""The most runs of the module in which a value that differs may show that rounding decides it."""


class Check:
    def __init__(self, call: Call, roles: Roles) -> None:
        self._call = call
        self._roles = roles

    def find_difference(self, pipeline: Pipeline, windowed: bool, max_frames: int | None) -> str | None:
        """Says which output differs and at what length, if any does."""
        trials = list(self._trials(windowed, max_frames))
        for tensors, wanted in trials:
            axes = self._roles.signals
            found = pipeline.run(
                {name: _as_array(tensors[name].movedim(axes[name], 0)) for name in pipeline.inputs}
            )
            # An inner tensor may be an output too, and the module does not give that.
            for name in filter(wanted.__contains__, pipeline.outputs):
                ours = found[name] if isinstance(found, dict) else found
                axis = _growing_axis(trials[0][1][name].shape, trials[-1][1][name].shape)
                if not self._agree(
                    _in_models_order(ours, wanted[name].shape, axis), wanted[name], tensors, name
                ):
                    return f"another {name!r} on a signal of {self._frames_of(tensors)} frames"
        return None

    def _frames_of(self, tensors: Tensors) -> int:
        name, axis = next(iter(self._roles.signals.items()))
        return int(tensors[name].shape[axis])

    def _run(self, tensors: Tensors) -> dict[str, Array]:
        return {name: _as_array(each) for name, each in self._call.run(tensors).items()}

    def _trials(self, windowed: bool, max_frames: int | None) -> Iterator[tuple[Tensors, dict[str, Array]]]:
        """Signals that the module takes, shortest first, with its results. A window has only one length."""
        example, roles = self._call.example, self._roles
        axes = roles.signals | roles.masks
        # Inputs at several rates grow together, by steps of which the example has this many.
        steps = math.gcd(*(example[name].shape[axis] for name, axis in axes.items()))
        lengths = (
            [steps] if windowed else [steps, steps + 1, 2 * steps, 2 * steps + 3, 3 * steps + 10, 4 * steps]
        )
        if max_frames and not windowed:
            most = max(max_frames * steps // self._frames_of(example), 1)
            lengths = [min(length, most) for length in lengths] + [(most + 1) // 2] * (most < 2 * steps)
        for length in sorted(set(lengths)):
            tensors = dict(example)
            for name, axis in axes.items():
                start = example[name] if name in roles.masks else _varied(example[name])
                tensors[name] = _stretched(start, axis, example[name].shape[axis] // steps * length)
            tensors |= {
                name: torch.full_like(example[name], self._frames_of(tensors)) for name in roles.lengths
            }
            try:
                results = self._run(tensors)
            except Exception:  # A module may refuse a length with any exception.
                if length == steps:
                    raise
                continue
            yield tensors, results

    def _agree(self, found: Array, wanted: Array, tensors: Tensors, name: str) -> bool:
        """Beyond the tolerance, the module itself must move as far when its input is rounded otherwise.

        Up to LOOSEST, any of its values may do so. Beyond that, the very values that differ must. Random
        noise does, and so does the phase of a bin that is real and negative: rounding makes it pi or -pi.
        """
        if found.size != wanted.size:
            return False
        peak = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        distances = _distances(found, wanted)
        unexplained = distances > TOLERANCE * peak + FLOOR
        generator = torch.Generator().manual_seed(0)
        for _ in range(JITTERS):
            if not unexplained.any():
                break
            jittered = {each: _jittered(tensors[each], generator) for each in self._roles.signals}
            moved = 8 * _distances(self._run({**tensors, **jittered})[name], wanted)
            unexplained &= distances > np.maximum(moved, min(moved.max(), LOOSEST * peak))
        return not unexplained.any()


def _varied(example: Tensor) -> Tensor:
    """An example of zeros would hide nearly any fault."""
    if not example.is_floating_point() or example.min() != example.max():
        return example
    return example + torch.rand(example.shape, generator=torch.Generator().manual_seed(0)).to(example)


def _stretched(example: Tensor, axis: int, frames: int) -> Tensor:
    """The example forwards and backwards in turn, so that its values stay in the module's range."""
    pairs = -(-frames // (2 * example.shape[axis]))
    return torch.cat([example, example.flip(axis)] * pairs, axis).narrow(axis, 0, frames)


def _jittered(tensor: Tensor, generator: torch.Generator) -> Tensor:
    if not tensor.is_floating_point():
        return tensor
    size = 4 * max(torch.finfo(tensor.dtype).eps, torch.finfo(torch.float32).eps)
    return tensor * (1 + size * torch.randn(tensor.shape, generator=generator).to(tensor))


def _as_array(tensor: Tensor) -> Array:
    return np.asarray(tensor.detach().cpu().double().numpy())


def _growing_axis(short: tuple[int, ...], long: tuple[int, ...]) -> int | None:
    return next((axis for axis, (a, b) in enumerate(zip(short, long)) if a != b), None)


def _in_models_order(frames: Array, shape: tuple[int, ...], axis: int | None) -> Array:
    """Puts time back on the model's axis, which may hold several signals end to end."""
    if frames.size != math.prod(shape) or frames.size == 0 or axis is None:
        return frames
    return frames.reshape(len(frames), -1, math.prod(shape[axis + 1 :])).swapaxes(0, 1)


def _distances(found: Array, wanted: Array) -> Array:
    """For each value. It is infinite where only one has a NaN."""
    a, b = found.ravel(), wanted.ravel()
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.nan_to_num(np.abs(a - b), nan=math.inf, posinf=math.inf))
