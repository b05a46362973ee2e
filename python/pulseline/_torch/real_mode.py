"""Runs a module with no complex tensor, so that PyTorch's exporters can follow it.

Within `RealMode` each call of a PyTorch function comes here first. Where the module would get a complex
tensor it gets a stand-in: a real tensor of the same shape, which carries the `Pair` of real tensors that
holds the numbers. A call with a stand-in among its arguments is done on the pairs, by complex_ops.py. So

    y = torch.istft(torch.stft(x, 512, return_complex=True) * mask, 512)

is exported as framing, a DFT, two real products, an inverse DFT and an overlap-add. Nothing reads a
stand-in's own numbers, so they drop out of the export.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from pulseline._torch import spectra
from pulseline._torch.complex_ops import RULES, is_complex_type
from pulseline._torch.pair import Pair, Part, atan2
from pulseline._torch.trees import leaves, map_leaves

PAIR = "_pulseline_pair"
"""The attribute of a stand-in."""

REWRITTEN: dict[str, Callable[..., Any]] = spectra.TRANSFORMS | {
    "complex": lambda real, imag: Pair(real, imag),
    "polar": lambda abs, angle: Pair.polar(abs, angle),
    "view_as_complex": lambda input: Pair.unstacked(input),
    "atan2": lambda input, other: atan2(input, other),
    "arctan2": lambda input, other: atan2(input, other),
    "hypot": lambda input, other: Pair(input, other).abs(),
}
"""Functions that are spelt otherwise even for real arguments."""

TABLES = {f"{name}_window" for name in ("bartlett", "blackman", "hamming", "hann", "kaiser")}
TABLES |= {"fft_fftfreq", "fft_rfftfreq"}
"""Functions of a size that a trace cannot export, and whose results become constants."""

OPERATORS = ("add", "sub", "mul", "div", "truediv", "pow", "matmul")


class NoRule(Exception):
    """The module does something to a complex tensor that cannot be done to a pair. It names the operation."""


class _StandIn(Tensor):  # type: ignore[misc, unused-ignore]
    """`z.real = x` is the one call that no mode hears of, so this turns it into another."""

    __torch_function__ = torch.nn.Parameter.__torch_function__  # Results are plain tensors.
    real = property(torch.real, lambda self, value: self.real.copy_(value))
    imag = property(torch.imag, lambda self, value: self.imag.copy_(value))


class RealMode(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if name in TABLES and torch.jit.is_tracing():
            return _table(function, args, kwargs)
        is_complex = name in ("cfloat", "cdouble") or any(_is_complex(x) for _, x in leaves((args, kwargs)))
        if rewritten := _rewritten(function, name):
            result = rewritten(*_as_pairs(args), **_as_pairs(kwargs))
            if result is not NotImplemented:
                return _as_stand_ins(result, copy=True)
        if is_complex and name not in ("tensor", "as_tensor"):
            return _on_pairs(function, name, args, kwargs)
        result = function(*args, **kwargs)
        if isinstance(result, Tensor) and result.is_complex() and name not in ("tensor", "as_tensor"):
            raise NoRule(name)
        return result


def _rewritten(function: Any, name: str) -> Callable[..., Any] | None:
    if function is functional.fold:
        return spectra.fold
    return spectra.unfold if function is Tensor.unfold else REWRITTEN.get(name)


def _table(function: Any, args: Any, kwargs: Any) -> Tensor:
    table = function(*args, **kwargs)
    return torch.tensor(table.tolist(), dtype=table.dtype, device=table.device)


def _is_complex(value: Any) -> bool:
    if isinstance(value, Tensor):
        return hasattr(value, PAIR) or value.is_complex()
    return isinstance(value, complex) or is_complex_type(value)


def _as_pairs(tree: Any) -> Any:
    def pair(_: str, value: Any) -> Any:
        if isinstance(value, complex):
            return Pair(value.real, value.imag)
        if not isinstance(value, Tensor) or not value.is_complex():
            return getattr(value, PAIR, value)
        # All that depends on an input is a stand-in, so this is a weight.
        if not torch.jit.is_tracing():
            return Pair.unstacked(torch.view_as_real(value))
        array = value.detach().cpu().resolve_conj().numpy()
        return Pair(*(torch.tensor(part, device=value.device) for part in (array.real, array.imag)))

    return map_leaves(pair, tree)


def _copied(z: Pair) -> Pair:
    """`z + 1` has the imaginary part of `z` itself, and a write to one must not reach the other."""

    def copied(part: Part) -> Part:
        if not isinstance(part, Tensor):
            return part
        # `1j * torch.arange(n)` has an imaginary part of integers.
        return part.clone() if part.is_floating_point() else part.to(torch.get_default_dtype())

    return Pair(copied(z.real), copied(z.imag))


def _as_stand_ins(result: Any, copy: bool) -> Any:
    if isinstance(result, tuple) and any(isinstance(each, Pair) for each in result):
        return tuple(_as_stand_ins(each, copy) for each in result)
    if not isinstance(result, Pair):
        return result
    result = _copied(result) if copy else result
    stand_in = result.shaped_like().clone()
    if type(stand_in) is Tensor:  # torch.export's tensors must keep their class.
        stand_in.__class__ = _StandIn
    setattr(stand_in, PAIR, result)
    return stand_in


def _on_pairs(function: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name == "__get__":
        name = function.__self__.__name__
    is_operator = name.startswith("__")
    in_place = name.endswith("_") and not is_operator
    name = name.strip("_")
    if is_operator and name[1:] in OPERATORS:
        in_place = name[0] == "i"
        args = args if in_place else args[::-1]
        name = name[1:]
        function = getattr(torch, name, function)
    elif in_place:
        function = getattr(Tensor, name, function)
    if name not in RULES or kwargs.get("out") is not None:
        raise NoRule(name)

    if name in ("real", "imag", "setitem") and hasattr(args[0], PAIR):
        # These let the module write to a part, which must then be a tensor of its own.
        setattr(args[0], PAIR, getattr(args[0], PAIR).filled())
    result = RULES[name](function, *_as_pairs(args), **_as_pairs(kwargs))
    if name == "setitem":
        return None
    if in_place:
        setattr(args[0], PAIR, _copied(result))
        return args[0]
    # A slice stays a view of the parts, so that a write to it reaches them.
    return _as_stand_ins(result, copy=name != "getitem")
