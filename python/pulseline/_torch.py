"""A PyTorch module as a pipeline, by way of ONNX."""

import inspect
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pulseline._native import Error
from pulseline._pipeline import Pipeline, load
from pulseline._torch_check import Check

if TYPE_CHECKING:
    import torch

OPSET = 17


@dataclass(frozen=True)
class _Export:
    module: "torch.nn.Module"
    example: tuple["torch.Tensor", ...]
    inputs: list[str]
    outputs: list[str]
    axis: int
    windowed: bool
    """The length of a model for a window is fixed. Any other's is left free."""

    def load(self, **options: Any) -> Pipeline:
        """Tracing takes a moment. The newer exporter takes many seconds, but knows more ops."""
        path = f"{type(self.module).__name__}.onnx"
        faults: list[Exception] = []
        for export in (self.by_tracing, self.by_dynamo) if _has_dynamo() else (self.by_tracing,):
            try:
                pipeline = load(path, files={path: export()}, **options)
                self.check(pipeline)
                return pipeline
            except (Error, ImportError, RuntimeError, TypeError) as fault:
                faults.append(fault)
        if refusal := next((fault for fault in faults if isinstance(fault, Error)), None):
            raise refusal
        if isinstance(faults[-1], ImportError):
            raise faults[-1]
        cause = str(faults[-1]).strip().partition("\n")[0]
        raise Error(
            f"{type(self.module).__name__}: PyTorch cannot export it ({cause}); "
            "write that part with other ops, or try a newer PyTorch"
        ) from faults[-1]

    def check(self, pipeline: Pipeline) -> None:
        check = Check(
            lambda tensors: _named_tensors(self.module(*tensors)), self.example, self.inputs, self.axis
        )
        if difference := check.find_difference(pipeline, self.windowed):
            remedy = (
                "write it with no test of a value, and no write in place to a view"
                if self.windowed
                else "write it with no Python loop over time, test of a length or write in place to a view, "
                "or call it on a sliding window with window= and hop="
            )
            raise Error(f"{type(self.module).__name__}: its export gives {difference}; {remedy}")

    def by_tracing(self) -> bytes:
        import torch

        options = {"dynamo": False} if _has_dynamo() else {}
        free = {} if self.windowed else dict(zip(self.inputs, self._on_time_axes("time")))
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
            dynamic_shapes=None if self.windowed else self._on_time_axes(torch.export.Dim.DYNAMIC),
            dynamo=True,
            verbose=False,
        )
        return bytes(program.model_proto.SerializeToString())

    def _on_time_axes(self, mark: Any) -> tuple[dict[int, Any], ...]:
        return tuple({self.axis % tensor.ndim: mark} for tensor in self.example)


def _has_dynamo() -> bool:
    import torch

    return "dynamo" in inspect.signature(torch.onnx.export).parameters


def _input_names(module: "torch.nn.Module", count: int) -> list[str]:
    parameters = inspect.signature(module.forward).parameters.values()
    names = [
        each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return names[:count] if len(names) >= count else [f"input_{i}" for i in range(count)]


def _named_tensors(result: Any, name: str = "") -> dict[str, "torch.Tensor"]:
    """Those in a module's result, in the order in which the exporters flatten them."""
    if isinstance(result, Mapping):
        parts = {f"{name}_{key}" if name else str(key): item for key, item in result.items()}
    elif isinstance(result, Sequence):
        parts = {f"{name or 'output'}_{i}": item for i, item in enumerate(result)}
    else:
        return {} if result is None else {name or "output": result}
    return {key: tensor for part, item in parts.items() for key, tensor in _named_tensors(item, part).items()}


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
    quantize: str | None = None,
    outputs: str | Sequence[str] | None = None,
    rate: float | Mapping[str, float] | None = None,
    window: int | None = None,
    hop: int | None = None,
    max_frames: int | None = None,
    limits: Mapping[str, int | str] | None = None,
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

    tensors = tuple(each.detach() for each in ([example] if isinstance(example, torch.Tensor) else example))
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad(), warnings.catch_warnings():
            # The exporters remark on much that has no bearing here.
            warnings.simplefilter("ignore")
            names = list(_named_tensors(module(*tensors)))
            if axis is None:
                axis = -1 if window else _find_time_axis(module, tensors)
            export = _Export(module, tensors, _input_names(module, len(tensors)), names, axis, bool(window))
            options = {"pulse": pulse, "outputs": outputs, "rate": rate, "window": window, "hop": hop}
            return export.load(axis=axis, max_frames=max_frames, limits=limits, quantize=quantize, **options)
    finally:
        for part, training in modes.items():
            part.training = training
