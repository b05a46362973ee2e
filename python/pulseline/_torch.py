"""A PyTorch module as a pipeline, by way of ONNX."""

import inspect
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pulseline._native import Error
from pulseline._pipeline import Pipeline, load

if TYPE_CHECKING:
    import torch

OPSET = 17


@dataclass(frozen=True)
class _Export:
    module: "torch.nn.Module"
    example: tuple["torch.Tensor", ...]
    inputs: list[str]
    outputs: list[str]
    axis: int | None
    """The axis whose length is left free. A model for a window has none."""

    def by_tracing(self, **options: Any) -> bytes:
        import torch

        if _has_dynamo():
            options["dynamo"] = False
        free = {} if self.axis is None else dict(zip(self.inputs, self._on_time_axes("time")))
        file = io.BytesIO()
        torch.onnx.export(
            self.module,
            self.example,
            file,
            input_names=self.inputs,
            output_names=self.outputs,
            dynamic_axes=free,
            opset_version=OPSET,
            **options,
        )
        return file.getvalue()

    def by_dynamo(self) -> bytes:
        import torch

        program = torch.onnx.export(
            self.module,
            self.example,
            input_names=self.inputs,
            output_names=self.outputs,
            dynamic_shapes=None if self.axis is None else self._on_time_axes(torch.export.Dim.DYNAMIC),
            dynamo=True,
            verbose=False,
        )
        return bytes(program.model_proto.SerializeToString())

    def _on_time_axes(self, mark: Any) -> tuple[dict[int, Any], ...]:
        return tuple({(self.axis or 0) % tensor.ndim: mark} for tensor in self.example)


def _has_dynamo() -> bool:
    import torch

    return "dynamo" in inspect.signature(torch.onnx.export).parameters


def _input_names(module: "torch.nn.Module", count: int) -> list[str]:
    parameters = inspect.signature(module.forward).parameters.values()
    names = [
        each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return names[:count] if len(names) >= count else [f"input_{i}" for i in range(count)]


def _output_names(result: Any, name: str = "") -> list[str]:
    """One for each tensor, in the order in which the exporters flatten them."""
    if isinstance(result, Mapping):
        return [
            each
            for key, item in result.items()
            for each in _output_names(item, f"{name}_{key}" if name else key)
        ]
    if isinstance(result, Sequence):
        return [
            each for i, item in enumerate(result) for each in _output_names(item, f"{name or 'output'}_{i}")
        ]
    return [] if result is None else [name or "output"]


def _find_time_axis(module: "torch.nn.Module", example: tuple["torch.Tensor", ...]) -> int:
    """The last axis, longer than 1, along which the module also takes twice as much."""
    import torch

    for axis in range(-1, -1 - min(tensor.ndim for tensor in example), -1):
        if example[0].shape[axis] == 1:
            continue
        try:
            module(*(torch.cat([tensor, tensor], axis) for tensor in example))
        except (RuntimeError, ValueError, AssertionError):
            continue
        return axis
    raise Error(
        f"{type(module).__name__}: it takes no other length than the example's on any axis; "
        "name the time axis with axis=, and to call it on a sliding window give window= and hop="
    )


def from_torch(
    module: "torch.nn.Module",
    example: "torch.Tensor | Sequence[torch.Tensor]",
    *,
    axis: int | None = None,
    pulse: int | None = None,
    outputs: str | Sequence[str] | None = None,
    rate: float | Mapping[str, float] | None = None,
    window: int | None = None,
    hop: int | None = None,
) -> Pipeline:
    """Exports a module, as it behaves in evaluation mode, and loads that. The keywords are those of `load`.

    Inputs have the names of `forward`'s arguments. Outputs are `output`, or for a tuple `output_0` and so on,
    or for a dict its keys.

    Args:
        example: What the module takes, with a batch of one; for several arguments, a tuple.
        axis: The example's time axis. By default, the last one whose length the module lets vary.
    """
    try:
        import torch
    except ImportError as error:
        raise ImportError("from_torch needs PyTorch; run: pip install 'pulseline[torch]'") from error

    tensors = (example,) if isinstance(example, torch.Tensor) else tuple(example)
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad(), warnings.catch_warnings():
            # The exporters remark on much that has no bearing here.
            warnings.simplefilter("ignore")
            names = _output_names(module(*tensors))
            if axis is None:
                axis = -1 if window else _find_time_axis(module, tensors)
            export = _Export(
                module, tensors, _input_names(module, len(tensors)), names, None if window else axis
            )
            path = f"{type(module).__name__}.onnx"

            def load_model(model: bytes) -> Pipeline:
                return load(
                    path,
                    files={path: model},
                    axis=axis,
                    pulse=pulse,
                    outputs=outputs,
                    rate=rate,
                    window=window,
                    hop=hop,
                )

            # Tracing takes a moment, where the newer exporter takes many seconds, but it knows fewer ops.
            try:
                model = export.by_tracing()
            except (RuntimeError, TypeError):
                if not _has_dynamo():
                    raise
                model = export.by_dynamo()
            return load_model(model)
    finally:
        for part, training in modes.items():
            part.training = training
