"""What each of PyTorch's operations does to pairs.

A rule is given PyTorch's function and then its arguments, with a `Pair` for each complex tensor or number. It
returns the result in the same way, or NotImplemented.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from pulseline._torch.pair import Pair
from pulseline._torch.trees import leaves, map_leaves

Rule = Callable[..., Any]

REAL_TYPES = {torch.complex32: torch.float16, torch.complex64: torch.float32, torch.complex128: torch.float64}
ONE, HALF, TURN = Pair(1), Pair(0.5), Pair(0, 1)


def is_complex_type(value: Any) -> bool:
    return isinstance(value, torch.dtype) and value in REAL_TYPES


def _call(function: Rule, change: Callable[[Pair], Any], args: Any, kwargs: Any) -> Any:
    """Calls PyTorch's function with something real for each pair, and for each complex type."""

    def real(_: str, leaf: Any) -> Any:
        return change(leaf) if isinstance(leaf, Pair) else REAL_TYPES[leaf] if is_complex_type(leaf) else leaf

    return function(*map_leaves(real, args), **map_leaves(real, kwargs))


def _linear(function: Rule, *args: Any, **kwargs: Any) -> Any:
    """For what moves or sums elements, and so does the same to each part."""

    def whole(z: Pair) -> Pair:
        return z.filled() if isinstance(z.real, Tensor) or isinstance(z.imag, Tensor) else z

    real = _call(function, lambda z: whole(z).real, args, kwargs)
    imag = _call(function, lambda z: whole(z).imag, args, kwargs)
    return tuple(map(Pair, real, imag)) if isinstance(real, tuple | list) else Pair(real, imag)


def _spelt(function: Rule) -> Rule:
    """For a linear function that a trace cannot export under its own name."""
    return lambda _, *args, **kwargs: _linear(function, *args, **kwargs)


def _unflatten(input: Tensor, dim: int, sizes: Any) -> Tensor:
    axis = dim % input.ndim
    return input.reshape(*input.shape[:axis], *sizes, *input.shape[axis + 1 :])


def _diff(input: Tensor, n: int = 1, dim: int = -1) -> Tensor:
    before = (slice(None),) * (dim % input.ndim)
    for _ in range(n):
        input = input[*before, 1:] - input[*before, :-1]
    return input


def _joining(**places: int) -> Rule:
    """Linear in the arguments with these keywords or positions, of which some may be real."""

    def rule(function: Rule, *args: Any, **kwargs: Any) -> Any:
        def promoted(value: Any) -> Any:
            return map_leaves(lambda _, leaf: None if leaf is None else Pair.of(leaf), value)

        given = [promoted(each) if i in places.values() else each for i, each in enumerate(args)]
        named = {key: promoted(each) if key in places else each for key, each in kwargs.items()}
        return _linear(function, *given, **named)

    return rule


def _product(function: Rule, *args: Any, **kwargs: Any) -> Pair:
    """Linear in each complex operand: a term for each choice of parts, times i for each imaginary one."""
    factors = [leaf.filled() for _, leaf in leaves((args, kwargs)) if isinstance(leaf, Pair)]
    total = Pair(0)
    for choice in itertools.product((False, True), repeat=len(factors)):
        parts = iter([z.imag if is_imag else z.real for z, is_imag in zip(factors, choice)])
        term = _call(function, lambda _: next(parts), args, kwargs)  # noqa: B023
        signed = Pair(0, term) if sum(choice) % 2 else Pair(term)
        total = total - signed if sum(choice) % 4 >= 2 else total + signed
    return total


def _layer(function: Rule, input: Any, weight: Any, bias: Any = None, *args: Any, **kwargs: Any) -> Pair:
    y = _product(function, input, weight, None, *args, **kwargs)
    if bias is None:
        return y
    spatial = [1] * (Pair.of(weight).shaped_like().ndim - 2)
    return y + Pair.of(_linear(lambda b: b.reshape(-1, *spatial), Pair.of(bias)))


def _of_shape(function: Rule, *args: Any, **kwargs: Any) -> Any:
    """For what reads only a tensor's shape or device."""
    return _call(function, Pair.shaped_like, args, kwargs)


def _shaped_as(function: Rule, input: Any, other: Any) -> Any:
    like = Pair.of(other).shaped_like()
    return _linear(function, input, like) if isinstance(input, Pair) else function(input, like)


def _is_result_complex(args: Any, kwargs: Any) -> bool:
    """A stated type decides. Without one, the result has the type of the last tensor."""
    given = [*args, *kwargs.values()]
    types = [each for each in given if isinstance(each, torch.dtype)]
    tensors = [each for each in given if isinstance(each, Tensor | Pair)]
    return is_complex_type(types[0]) if types else isinstance(tensors[-1], Pair)


def _factory(function: Rule, *args: Any, **kwargs: Any) -> Any:
    real = _of_shape(function, *args, **kwargs)
    return Pair(real) if _is_result_complex(args, kwargs) else real


def _cast(function: Rule, input: Any, *args: Any, **kwargs: Any) -> Any:
    def cast(part: Any) -> Any:
        return _of_shape(function, part, *args, **kwargs)

    z = Pair.of(input)
    if not _is_result_complex((input, *args), kwargs):
        return cast(z.filled().real)
    return Pair(cast(z.real)) if z.is_real else Pair(cast(z.filled().real), cast(z.filled().imag))


def _cast_to(dtype: torch.dtype) -> Rule:
    return lambda _, input: _cast(Tensor.to, input, dtype)


def _sum(sign: Rule) -> Rule:
    return lambda _, input, other, *, alpha=1: sign(Pair.of(input), Pair.of(other) * Pair.of(alpha))


def _arithmetic(function: Rule) -> Rule:
    return lambda _, *args, **kwargs: function(*map(Pair.of, (*args, *kwargs.values())))


def _divide(_: Rule, input: Any, other: Any, *, rounding_mode: None = None) -> Pair:
    return Pair.of(input) / Pair.of(other)


def _adjoint(_: Rule, input: Pair) -> Any:
    return _linear(Tensor.transpose, input.conj(), -1, -2)


def _equal(a: Pair, b: Pair) -> Any:
    return (a.real == b.real) & (a.imag == b.imag)


def _cosh(z: Pair) -> Pair:
    return (z.exp() + (Pair(0) - z).exp()) * HALF


def _sinh(z: Pair) -> Pair:
    return (z.exp() - (Pair(0) - z).exp()) * HALF


_RULES: dict[str, Any] = {
    "getitem select narrow index_select gather diagonal tril triu flip roll": _linear,
    "reshape view flatten squeeze unsqueeze expand repeat repeat_interleave": _linear,
    "permute transpose movedim t T chunk split tensor_split unbind": _linear,
    "mT": _spelt(lambda x: x.transpose(-1, -2)),
    "swapaxes swapdims": _spelt(torch.transpose),
    "moveaxis": _spelt(torch.movedim),
    "broadcast_to": _spelt(Tensor.expand),
    "unflatten": _spelt(_unflatten),
    "diff": _spelt(_diff),
    "neg negative": _spelt(torch.neg),
    "contiguous clone detach data cpu resolve_conj resolve_neg": _spelt(lambda x, **_: x.clone()),
    "sum mean cumsum": _linear,
    "stack": _joining(tensors=0),
    "cat concat concatenate": lambda _, *args, **kwargs: _joining(tensors=0)(torch.cat, *args, **kwargs),
    "where": lambda function, *args, **kwargs: (
        _joining(input=1, other=2) if function is torch.where else _joining(input=0, other=2)
    )(function, *args, **kwargs),
    "masked_fill setitem": _joining(input=0, value=2),
    "pad": _joining(input=0, value=3),
    "index_add scatter scatter_add": _joining(input=0, source=3, src=3),
    "matmul mm bmm mv dot outer einsum tensordot": _product,
    "linear conv1d conv2d conv_transpose1d conv_transpose2d": _layer,
    "shape size dim ndim ndimension numel len device is_cuda layout requires_grad is_contiguous": _of_shape,
    "is_nested is_sparse repr format": _of_shape,
    "view_as reshape_as expand_as": _shaped_as,
    "zeros ones empty zeros_like ones_like empty_like new_zeros new_ones new_empty": _factory,
    "to type type_as": _cast,
    "cfloat": _cast_to(torch.complex64),
    "cdouble": _cast_to(torch.complex128),
    "float": _cast_to(torch.float32),
    "double": _cast_to(torch.float64),
    "dtype": lambda _, z: torch.promote_types(z.shaped_like().dtype, torch.complex64),
    "is_complex": lambda _, input: True,
    "is_floating_point": lambda _, input: False,
    "real": lambda _, input: input.filled().real,
    "imag": lambda _, input: input.filled().imag,
    "view_as_real": lambda _, input: input.stacked(),
    "copy": lambda _, input, other: _linear(lambda a, b: torch.zeros_like(a) + b, input, Pair.of(other)),
    "zero": lambda _, input: Pair(torch.zeros_like(input.shaped_like())),
    "add": _sum(operator.add),
    "sub subtract": _sum(operator.sub),
    "mul multiply": _arithmetic(operator.mul),
    "div divide truediv true_divide": _divide,
    "pow": _arithmetic(operator.pow),
    "eq": _arithmetic(_equal),
    "ne": _arithmetic(lambda a, b: ~_equal(a, b)),
    "conj conj_physical": _arithmetic(Pair.conj),
    "adjoint mH H": _adjoint,
    "abs absolute": _arithmetic(Pair.abs),
    "angle": _arithmetic(Pair.angle),
    "sgn": _arithmetic(Pair.sgn),
    "exp": _arithmetic(Pair.exp),
    "log": _arithmetic(Pair.log),
    "square": _arithmetic(lambda z: z * z),
    "sqrt": _arithmetic(lambda z: z**HALF),
    "reciprocal": _arithmetic(lambda z: ONE / z),
    "cosh": _arithmetic(_cosh),
    "sinh": _arithmetic(_sinh),
    "cos": _arithmetic(lambda z: _cosh(z * TURN)),
    "sin": _arithmetic(lambda z: _sinh(z * TURN) / TURN),
    "norm linalg_norm linalg_vector_norm": lambda function, *args, **kwargs: _call(
        function, Pair.abs, args, kwargs
    ),
}

RULES: dict[str, Rule] = {name: rule for names, rule in _RULES.items() for name in names.split()}
"""By the function's name, without the underscores of an operator or of a change in place."""
