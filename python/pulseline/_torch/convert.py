"""Exports a module, loads that, and holds it to the module."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from pulseline._native import Error
from pulseline._pipeline import Pipeline, load
from pulseline._torch import export, faults, onnx_file
from pulseline._torch.call import Call
from pulseline._torch.check import Check
from pulseline._torch.roles import Roles, Stated, find_roles

UNCHECKED = ("quantize", "context", "output_axis", "weights")
"""With these a pipeline is meant to differ from the module, so it is checked without them."""


def convert(module: torch.nn.Module, example: Any, options: dict[str, Any]) -> Pipeline:
    """`options` are keywords of `load`."""
    constants, lengths, rate = options["constants"] or {}, options["lengths"] or (), options["rate"]
    # With `from_`, the axis and the window are those of the inner tensors, and say nothing of the example.
    axis, window = (None, None) if options["from_"] else (options["axis"], options["window"])
    stated = Stated(
        axis,
        constants,
        [lengths] if isinstance(lengths, str) else lengths,
        options["state"] or {},
        window,
        list(rate) if isinstance(rate, Mapping) else [],
    )
    call = Call(module, example, stated.constants, stated.lengths, stated.state)
    readings = [_Reading(call, roles, options) for roles in find_roles(call, stated)]

    # Tracing takes a moment. The newer exporter takes many seconds, but knows more ops.
    failures: list[str] = []
    refusal: Callable[[], str] | None = None
    in_pairs = True
    for is_traced in (True, False) if export.HAS_DYNAMO else (True,):
        for reading in readings:
            try:
                return reading.load(reading.by_tracing() if is_traced else reading.by_dynamo(in_pairs))
            except Error as error:
                if is_traced:
                    refusal = partial(reading.with_lines, str(error))
                refusal = refusal or partial(str, str(error))
            except export.Failure as failure:
                failures.append(str(failure))
                # The newer exporter's own complex ops are the last hope for one that pairs lack.
                in_pairs &= not failure.lacks_rule
    # The refusal of an export that succeeded says more than the failure of another.
    raise Error(refusal() if refusal else failures[0])


class _Reading:
    """The module with one choice of roles for its tensors."""

    def __init__(self, call: Call, roles: Roles, options: dict[str, Any]) -> None:
        self._call = call
        self._roles = roles
        self._options = options
        # The length of a model for a window is fixed.
        self._free = {} if options["window"] and not options["from_"] else roles.signals | roles.masks

    def by_tracing(self) -> bytes:
        return export.by_tracing(self._call, self._free)

    def by_dynamo(self, in_pairs: bool) -> bytes:
        return export.by_dynamo(self._call, self._free, in_pairs)

    def load(self, model: bytes) -> Pipeline:
        path = f"{self._call.name}.onnx"
        own = self._options | self._sides(onnx_file.input_names(model))
        plain: dict[str, Any] = own | {name: None for name in UNCHECKED if own.get(name) is not None}
        given = self._options["constants"] or {}
        files = {name: value for name, value in given.items() if isinstance(value, str | os.PathLike)}

        pipeline = load(path, files={path: model}, **own | {"constants": own["constants"] | files})
        # A pipeline that begins within the module has inputs for which there is no example.
        if not own["from_"]:
            is_plain = not files and all(own.get(name) is None for name in UNCHECKED)
            self._check(pipeline if is_plain else load(path, files={path: model}, **plain))
        return pipeline

    def with_lines(self, refusal: str) -> str:
        """Adds the user's line to each node that a refusal of the traced model names."""
        named = re.compile(r"node '([^']+)'( \(\w+\))?")
        if not named.search(refusal):
            return refusal
        stacks = onnx_file.node_docs(export.by_tracing(self._call, self._free, verbose=True))
        return named.sub(lambda m: m[0] + faults.line_in_trace(stacks.get(m[1], "")), refusal)

    def _sides(self, inputs: set[str]) -> dict[str, Any]:
        """The keywords of `load` for these roles. An export lacks the inputs that are never read."""
        roles, example = self._roles, self._call.example
        taken = {*roles.signals, *roles.lengths, *(self._options["state"] or ())}
        constants = {
            name: float(tensor.flatten()[0]) if name in roles.masks else tensor.cpu().double().numpy()
            for name, tensor in example.items()
            if name in inputs and name not in taken
        }
        axes = {name: roles.signals[name] for name in example if name in roles.signals and name in inputs}
        from_end = {axis - example[name].ndim for name, axis in axes.items()}
        axis = self._options["axis"]
        if not self._options["from_"] and any(each != axis for each in axes.values()):
            axis = from_end.pop() if len(from_end) == 1 else list(axes.values())
        return {"axis": axis, "constants": constants, "lengths": [n for n in roles.lengths if n in inputs]}

    def _check(self, pipeline: Pipeline) -> None:
        windowed = bool(self._options["window"])
        check = Check(self._call, self._roles)
        if difference := check.find_difference(pipeline, windowed, self._options["max_frames"]):
            remedy = (
                "write it with no test of a value, and no write in place to a view"
                if windowed
                else "write it with no Python loop over time, test of a length or write in place to a view, "
                "or call it on a sliding window with window= and hop="
            )
            raise Error(f"{self._call.name}: its export gives {difference}; {remedy}")
