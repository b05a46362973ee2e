"""Tells a module's signals from its side inputs, and finds their time axes, by trying longer arguments."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from pulseline._native import Error
from pulseline._ports import unknown_name
from pulseline._torch.call import Call, is_named_as_length

Axes = dict[str, int]
"""The time axis of some arguments, counted from the front."""

MOST_TRIALS = 300
"""Calls of the module for one guess at the first signal's axis. Twenty tensors of state allow thousands."""


@dataclass(frozen=True)
class Roles:
    """What a module's tensors are. Any that is not listed is a constant."""

    signals: Axes
    masks: Axes = field(default_factory=dict)
    """Constants of one value that are as long as a signal."""
    lengths: Sequence[str] = ()
    """These hold the first signal's length."""


@dataclass(frozen=True)
class Stated:
    """What the user said, as keywords of `from_torch`."""

    axis: int | Sequence[int] | None
    constants: Mapping[str, Any]
    lengths: Sequence[str]
    state: Mapping[str, str]
    window: int | None
    rated: Sequence[str]
    """The inputs that were given a rate by name."""


def find_roles(call: Call, stated: Stated) -> list[Roles]:
    """The readings to try, in order.

    A tensor that must grow with the first signal is a signal too, and one that cannot grow is a constant.
    One that may have any length is either: a second branch, or a reference voice that is averaged, or a cache
    that is joined to the front. The first reading takes all those for signals, and a second for constants.
    """
    named = [*stated.constants, *stated.lengths, *stated.state]
    for name in named:
        if name not in call.example:
            raise Error(f"{call.name}: {unknown_name('input', name, call.example)}")
    free = [name for name in call.example if name not in named]
    if isinstance(stated.axis, Sequence):
        return [_as_listed(call, stated, free, stated.axis)]
    readings: list[Roles] = []
    for first in sorted(free, key=lambda name: name not in stated.rated):
        for axis in _axes_to_try(call, stated, first):
            search = _Search(call, stated, first, axis, [name for name in free if name != first])
            if stated.window:
                return [search.by_size()]
            if found := search.by_trial():
                widest, narrowest = found
                readings = readings or [widest]
                if narrowest:
                    return readings + [narrowest] * (narrowest != readings[0])
                break
    if readings:
        return readings
    if free and stated.axis is not None and (axes := _axes_to_try(call, stated, free[0])):
        return [_Search(call, stated, free[0], axes[0], free[1:]).by_size()]
    if stated.axis is not None or stated.window or not free:
        shapes = ", ".join(f"{name} {list(call.shape(name))}" for name in free) or "none is left"
        wanted = f"{stated.window} frames" if stated.window else "time"
        place = "" if stated.axis is None else f" on axis {stated.axis}"
        raise Error(f"{call.name}: no argument has {wanted}{place} ({shapes}); give an example that has")
    raise Error(
        f"{call.name}: it takes no other length than the example's on any axis; "
        "name the time axis with axis=, and to call it on a sliding window give window= and hop="
    )


def _as_listed(call: Call, stated: Stated, free: list[str], axes: Sequence[int]) -> Roles:
    ranks = [len(call.shape(name)) for name in free]
    if len(axes) != len(free) or not all(-rank <= axis < rank for axis, rank in zip(axes, ranks)):
        shapes = ", ".join(f"{name} {list(call.shape(name))}" for name in free)
        raise Error(
            f"{call.name}: axis={list(axes)} does not suit the signals ({shapes}); "
            "give an axis for each, and name any other tensor in constants= or lengths="
        )
    return Roles({name: axis % rank for name, axis, rank in zip(free, axes, ranks)}, {}, stated.lengths)


def _axes_to_try(call: Call, stated: Stated, name: str) -> list[int]:
    shape = call.shape(name)
    axes = list(reversed(range(len(shape))))
    if isinstance(stated.axis, int):
        axes = [axis for axis in axes if stated.axis in (axis, axis - len(shape))]
    if stated.window:
        return [axis for axis in axes if shape[axis] == stated.window]
    return [axis for axis in axes if shape[axis] > 1]


class _Search:
    """For the other tensors' roles, given that time is on `axis` of the tensor `first`."""

    def __init__(self, call: Call, stated: Stated, first: str, axis: int, others: list[str]) -> None:
        self._call = call
        self._stated = stated
        self._first = {first: axis}
        self._frames = call.shape(first)[axis]
        self._from_end = axis - len(call.shape(first))
        self._whole_numbers = [name for name in others if _is_whole_number(call.example[name])]
        self._lengths = [
            *stated.lengths,
            *(n for n in self._whole_numbers if call.example[n] == self._frames),
        ]
        self._others = [name for name in others if name not in self._lengths and call.shape(name)]
        self._uniform = [name for name, value in stated.constants.items() if isinstance(value, int | float)]

    def by_size(self) -> Roles:
        """With no other length to try, a signal is what has as many frames as the first, or its own rate."""
        axes = self._as_long_as_first(self._others)
        rated = {name: self._axes_of(name)[0] for name in self._others if name in self._stated.rated}
        return self._roles(self._first | rated | axes)

    def by_trial(self) -> tuple[Roles, Roles | None] | None:
        """With all that may grow as signals, and with only what must, unless an output then stops growing."""
        for companions in itertools.islice(self._companions(), MOST_TRIALS):
            needed = self._first | companions
            if (narrow := self._grown_outputs(needed)) is not None:
                break
        else:
            return None
        possible, wide = needed, narrow
        for name in self._others:
            for axis in self._axes_of(name) if name not in needed else ():
                trial = possible | {name: axis}
                if self._call.shape(name)[axis] > 1 and (grown := self._grown_outputs(trial)) is not None:
                    possible, wide = trial, grown
                    break
        return self._roles(possible), self._roles(needed) if wide <= narrow else None

    def _roles(self, axes: Axes) -> Roles:
        for name in self._whole_numbers:
            if is_named_as_length(name) and name not in self._lengths:
                raise Error(
                    f"{self._call.name}: {name!r} is {int(self._call.example[name])}, and the example has "
                    f"{self._frames} frames; if it is the clip's length give lengths={name!r}, "
                    "and otherwise name it in constants="
                )
        in_order = {name: axes[name] for name in self._call.example if name in axes}
        signals = self._first | {name: axis for name, axis in in_order.items() if name not in self._uniform}
        return Roles(signals, {name: axes[name] for name in self._uniform if name in axes}, self._lengths)

    def _axes_of(self, name: str) -> list[int]:
        """That like the first signal's, and then any other that is longer than 1."""
        shape = self._call.shape(name)
        alike = self._stated.axis if isinstance(self._stated.axis, int) else self._from_end
        first = [alike % len(shape)] if -len(shape) <= alike < len(shape) else []
        return first + [axis for axis in reversed(range(len(shape))) if shape[axis] > 1 and axis not in first]

    def _as_long_as_first(self, names: list[str]) -> Axes:
        shape = self._call.shape
        return {n: a for n in names for a in reversed(self._axes_of(n)) if shape(n)[a] == self._frames}

    def _companions(self) -> Iterator[Axes]:
        """Sets of tensors that may have to grow with the first: small ones, and the likely large ones."""
        names = self._others + self._uniform
        for count in range(len(names) + 1):
            if count == 2:
                yield self._as_long_as_first(names)
                yield {name: axes[0] for name in self._others if (axes := self._axes_of(name))}
            for chosen in itertools.combinations(names, count):
                yield from (
                    dict(zip(chosen, axes)) for axes in itertools.product(*map(self._axes_of, chosen))
                )

    def _grown_outputs(self, axes: Axes) -> set[str] | None:
        """The outputs that grow when these tensors are twice as long, or None if the module refuses that."""
        example = self._call.example
        longer = {name: torch.cat([example[name]] * 2, axis) for name, axis in axes.items()}
        longer |= {name: torch.full_like(example[name], 2 * self._frames) for name in self._lengths}
        try:
            results = self._call.run(example | longer)
        except Exception:  # A module may refuse a shape with any exception.
            return None
        return {name for name, each in results.items() if each.shape != self._call.output_shapes.get(name)}


def _is_whole_number(tensor: Tensor) -> bool:
    return bool(tensor.numel() == 1 and not tensor.is_floating_point() and tensor.dtype != torch.bool)
