"""Complex arithmetic on pairs of real tensors."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Part = Any
"""A real tensor, or a plain number."""


def _is(part: Part, number: float) -> bool:
    return not isinstance(part, Tensor) and part == number


def _plus(a: Part, b: Part) -> Part:
    return b if _is(a, 0) else a if _is(b, 0) else a + b


def _minus(a: Part, b: Part) -> Part:
    return a if _is(b, 0) else -b if _is(a, 0) else a - b


def _times(a: Part, b: Part) -> Part:
    return 0 if _is(a, 0) or _is(b, 0) else b if _is(a, 1) else a if _is(b, 1) else a * b


def _over(a: Part, b: Part) -> Part:
    return a if _is(a, 0) else a / b


def atan2(y: Tensor, x: Tensor) -> Tensor:
    """ONNX has only Atan. PyTorch's own spelling gives NaN at the origin, and so for every bin of silence."""
    upright = x == 0
    angle = torch.atan(y / x.masked_fill(upright, 1))
    half_turn = torch.where(y < 0, angle - math.pi, angle + math.pi)
    return torch.where(upright, torch.sign(y) * (math.pi / 2), torch.where(x < 0, half_turn, angle))


@dataclass(frozen=True)
class Pair:
    """A complex tensor as its two parts, which broadcast against each other.

    A part that is the number 0 or 1 costs nothing. So `mag * (x + 1j * y)` comes to two products, and a real
    mask on a spectrum to two, where the full rule takes four.
    """

    real: Part
    imag: Part = 0

    @staticmethod
    def of(value: Any) -> "Pair":
        """A pair as it is, and anything real with no imaginary part."""
        return value if isinstance(value, Pair) else Pair(value)

    @staticmethod
    def polar(size: Part, angle: Tensor) -> "Pair":
        return Pair(_times(size, torch.cos(angle)), _times(size, torch.sin(angle)))

    @staticmethod
    def unstacked(tensor: Tensor) -> "Pair":
        """From the parts on a last axis of size 2."""
        return Pair(tensor.select(tensor.ndim - 1, 0), tensor.select(tensor.ndim - 1, 1))

    def stacked(self) -> Tensor:
        z = self.filled()
        return torch.stack([z.real, z.imag], z.real.ndim)

    @property
    def is_real(self) -> bool:
        return _is(self.imag, 0)

    def shaped_like(self) -> Tensor:
        """Some real tensor of the whole's shape."""
        tensors = [part for part in (self.real, self.imag) if isinstance(part, Tensor)]
        return tensors[0] if tensors[0].shape == tensors[-1].shape else tensors[0] + tensors[1]

    def filled(self) -> "Pair":
        """With both parts as tensors of one shape."""
        if not isinstance(self.real, Tensor) and not isinstance(self.imag, Tensor):
            return Pair(torch.tensor(float(self.real)), torch.tensor(float(self.imag)))
        whole = self.shaped_like()

        def fill(part: Part) -> Tensor:
            if not isinstance(part, Tensor):
                return torch.full_like(whole, part)
            # A trace exports `expand_as` of a constant with axes missing.
            return part if part.shape == whole.shape else part + torch.zeros_like(whole)

        return Pair(fill(self.real), fill(self.imag))

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(_plus(self.real, other.real), _plus(self.imag, other.imag))

    def __sub__(self, other: "Pair") -> "Pair":
        return Pair(_minus(self.real, other.real), _minus(self.imag, other.imag))

    def __mul__(self, other: "Pair") -> "Pair":
        # A product with the number 0 must keep its shape.
        if other.is_real and _is(other.real, 0) or self.is_real and _is(self.real, 0):
            return Pair(self.real * other.real, self.imag * other.imag)
        return Pair(
            _minus(_times(self.real, other.real), _times(self.imag, other.imag)),
            _plus(_times(self.real, other.imag), _times(self.imag, other.real)),
        )

    def __truediv__(self, other: "Pair") -> "Pair":
        if other.is_real:
            return Pair(_over(self.real, other.real), _over(self.imag, other.real))
        return self * other.conj() / Pair(other.power())

    def __pow__(self, exponent: "Pair") -> "Pair":
        if not exponent.is_real:
            return (exponent * self.log()).exp()
        n = exponent.real
        # Products are exact where the polar form is not: it leaves i^2 an imaginary part of 1e-7.
        if not isinstance(n, Tensor) and n in (1, 2, 3, 4):
            return math.prod([self] * int(n - 1), start=self)
        return Pair.polar(self.abs() ** n, self.angle() * n)

    def conj(self) -> "Pair":
        return Pair(self.real, -self.imag)

    def power(self) -> Part:
        return _plus(_times(self.real, self.real), _times(self.imag, self.imag))

    def abs(self) -> Tensor:
        return torch.sqrt(self.filled().power())

    def angle(self) -> Tensor:
        z = self.filled()
        return atan2(z.imag, z.real)

    def sgn(self) -> "Pair":
        size = self.abs()
        return self / Pair(size.masked_fill(size == 0, 1))

    def exp(self) -> "Pair":
        size = torch.exp(self.real) if isinstance(self.real, Tensor) else math.exp(self.real)
        return Pair.polar(size, self.imag if isinstance(self.imag, Tensor) else self.filled().imag)

    def log(self) -> "Pair":
        return Pair(torch.log(self.abs()), self.angle())
