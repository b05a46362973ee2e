"""PyTorch's two exporters of ONNX."""

import contextlib
import gc
import inspect
import io
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pulseline._torch import faults
from pulseline._torch.call import Call
from pulseline._torch.real_mode import NoRule, RealMode

OPSET = 17
HAS_DYNAMO = "dynamo" in inspect.signature(torch.onnx.export).parameters


class Failure(Exception):
    """An export failed. The text is one line, for the user."""

    def __init__(self, message: str, lacks_rule: bool) -> None:
        super().__init__(message)
        self.lacks_rule = lacks_rule


class _Flat(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Takes the example's tensors in order, and gives a tuple."""

    def __init__(self, call: Call, in_pairs: bool) -> None:
        super().__init__()
        self.training = False
        self._call = call
        self._in_pairs = in_pairs
        # As a child, the module would put its own name before each weight's, and `fit` goes by those names.
        for table in ("_parameters", "_buffers", "_non_persistent_buffers_set", "_modules"):
            self.__dict__[table] = call.module.__dict__[table]

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        with RealMode() if self._in_pairs else contextlib.nullcontext():
            return tuple(self._call(dict(zip(self._call.example, tensors))).values())


def by_tracing(call: Call, free: Mapping[str, int], verbose: bool = False) -> bytes:
    """`free` has the axes whose length may vary. With `verbose`, each node tells where it came from."""
    file = io.BytesIO()
    _export(
        call,
        in_pairs=True,
        f=file,
        dynamic_axes={name: {axis: "time"} for name, axis in free.items()},
        opset_version=OPSET,
        verbose=verbose,
        **({"dynamo": False} if HAS_DYNAMO else {}),
    )
    return file.getvalue()


def by_dynamo(call: Call, free: Mapping[str, int], in_pairs: bool) -> bytes:
    shapes = tuple({free[name]: torch.export.Dim.DYNAMIC} if name in free else {} for name in call.example)
    program = _export(call, in_pairs, dynamic_shapes=(shapes,) if free else None, dynamo=True, verbose=False)
    return bytes(program.model_proto.SerializeToString())


def _export(call: Call, in_pairs: bool, **options: Any) -> Any:
    example = tuple(each.clone(memory_format=torch.contiguous_format) for each in call.example.values())
    names = {"input_names": list(call.example), "output_names": list(call.output_shapes)}
    # TorchScript runs no Python, so it can be neither wrapped nor followed.
    flat = call.module if isinstance(call.module, torch.jit.ScriptModule) else _Flat(call, in_pairs)
    try:
        with faults.silenced():
            return torch.onnx.export(flat, example, **names, **options)
    except NoRule as fault:
        failure = Failure(
            f"{call.name}{faults.line_in_traceback(fault)}: {fault} cannot be exported with complex numbers; "
            "write it on .real and .imag",
            lacks_rule=True,
        )
    except Exception as fault:  # The exporters raise exceptions of every kind.
        failure = Failure(faults.describe_export(call.name, fault), lacks_rule=False)
    # The traceback held handles to a graph that is now freed. While they live, PyTorch takes a new graph at
    # the same address for one of them, and the next export fails at random.
    gc.collect()
    raise failure
