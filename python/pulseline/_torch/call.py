"""A module with its example, as a function from named real tensors to named real tensors."""

import inspect
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor

from pulseline._native import Error
from pulseline._torch import faults
from pulseline._torch.trees import leaves, map_leaves

Tensors = Mapping[str, Tensor]


def is_named_as_length(name: str) -> bool:
    return re.search(r"(^|_)[a-z]?len(gth)?s?$", name.lower()) is not None


class Call:
    """A complex tensor, in or out, has its parts on a last axis of size 2. Other arguments stay as given."""

    example: dict[str, Tensor]
    """The tensors among the arguments, in order."""
    output_shapes: dict[str, tuple[int, ...]]
    """For the example."""

    def __init__(
        self,
        module: torch.nn.Module,
        example: Any,
        constants: Mapping[str, Any],
        lengths: Collection[str],
        state: Collection[str],
    ) -> None:
        self.module = module
        self.name = type(module).__name__
        parameters = _parameters_of(module)
        positional, keywords = _split(example, parameters)
        names = [name for name, kind in parameters.items() if kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]
        if len(names) < len(positional):
            names = [f"input_{i}" for i in range(len(positional))]
        self._positional = names[: len(positional)]
        self._arguments = dict(zip(names, positional)) | keywords
        values = {
            name: value for name, value in constants.items() if not isinstance(value, str | os.PathLike)
        }
        for name in values:
            if name in parameters and self._arguments.get(name) is None:
                self._arguments[name] = _as_tensor(values[name])

        given = dict(leaves(self._arguments))
        sizes = {size for each in given.values() if isinstance(each, Tensor) for size in each.shape}
        self.example = {}
        self._complex = set()
        for name, value in given.items():
            is_length = type(value) is int and is_named_as_length(name) and value in sizes and value > 1
            if isinstance(value, int | float) and (is_length or name in lengths or name in constants):
                value = torch.tensor(value)
            if not isinstance(value, Tensor):
                continue
            if value.is_complex():
                self._complex.add(name)
            value = self._fitted(name, _as_tensor(values[name]), value) if name in values else value
            self.example[name] = _as_real(torch.zeros_like(value) if name in state else value.detach())
        if not self.example:
            raise Error(f"{self.name}: the example has no tensor; give what the module takes, as tensors")
        try:
            self.output_shapes = {name: tuple(each.shape) for name, each in self.run(self.example).items()}
        except Exception as fault:  # A module may refuse its arguments with any exception.
            raise Error(
                f"{self.name}{faults.line_in_traceback(fault)}: it fails on the example "
                f"({faults.summary(fault)}); give arguments that it takes"
            ) from fault
        if not self.output_shapes:
            raise Error(f"{self.name}: it returns no tensor; return a tensor, or a tuple or a dict of them")

    def __call__(self, tensors: Tensors) -> dict[str, Tensor]:
        def argument(name: str, value: Any) -> Any:
            if name not in tensors:
                return value
            return torch.view_as_complex(tensors[name]) if name in self._complex else tensors[name]

        keywords = map_leaves(argument, self._arguments)
        result = self.module(*[keywords.pop(name) for name in self._positional], **keywords)
        named = leaves(result, "" if isinstance(result, Mapping) else "output")
        return {name: _as_real(each) for name, each in named if isinstance(each, Tensor)}

    def run(self, tensors: Tensors) -> dict[str, Tensor]:
        """On copies, since the module may write to its arguments."""
        return self(
            {name: each.clone(memory_format=torch.contiguous_format) for name, each in tensors.items()}
        )

    def shape(self, name: str) -> tuple[int, ...]:
        """Of an argument as the module sees it."""
        return tuple(self.example[name].shape[: -1 if name in self._complex else None])

    def _fitted(self, name: str, value: Tensor, example: Tensor) -> Tensor:
        if value.numel() not in (1, example.numel()):
            raise Error(
                f"{self.name}: the constant {name!r} has {value.numel()} values, and the example's is "
                f"{list(example.shape)}; give as many, or one for all"
            )
        return value.to(example).flatten().expand(example.numel()).reshape(example.shape).contiguous()


def _parameters_of(module: torch.nn.Module) -> dict[str, Any]:
    """The kind of each of `forward`'s parameters."""
    if isinstance(module, torch.jit.ScriptModule):
        arguments = module.forward.schema.arguments[1:]
        return {each.name: inspect.Parameter.POSITIONAL_OR_KEYWORD for each in arguments}
    return {name: each.kind for name, each in inspect.signature(module.forward).parameters.items()}


def _split(example: Any, parameters: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments by position and by keyword. As in torch.onnx.export, a last dict holds the keywords."""
    given = list(example) if isinstance(example, tuple | list) else [example]
    takes_any = inspect.Parameter.VAR_KEYWORD in parameters.values()
    if (
        given
        and isinstance(given[-1], Mapping)
        and (takes_any or given[-1].keys() & parameters.keys() or not given[-1])
    ):
        return given[:-1], dict(given[-1])
    return given, {}


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    tensor = torch.tensor(value)
    return tensor.to(torch.get_default_dtype()) if tensor.is_floating_point() else tensor


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
