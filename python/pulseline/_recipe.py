"""All that it takes to load a pipeline, on any machine."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulseline import _native
from pulseline._native import Error

# Stands for a dict's file in messages. Paths in the dict are relative to the working directory.
DICT_PATH = Path("<dict>")
# Smaller arrays are written as lists, so that they also serve for attributes such as `stride`.
LARGEST_INLINE = 16


@dataclass(frozen=True)
class Recipe:
    path: Path
    options: dict[str, Any]
    """Attributes of _native.Options, and "limits"."""
    files: dict[Path, bytes] = field(default_factory=dict)
    tensors: dict[str, NDArray[Any]] = field(default_factory=dict)

    def native_options(self) -> _native.Options:
        options = _native.Options()
        settings = dict(self.options)
        options.set_limits(",".join(f"{name}={value}" for name, value in settings.pop("limits", {}).items()))
        for name, value in settings.items():
            try:
                setattr(options, name, value)
            except TypeError:
                raise TypeError(f"{name} cannot be {value!r}") from None
        return options

    def load(self) -> _native.Pipeline:
        return _native.load(self.path, self.native_options(), self.files, self.tensors)

    def with_files(self, paths: list[Path]) -> "Recipe":
        """Holds these files too, so that it no longer matters what becomes of them."""
        return replace(self, files={p: self.files[p] if p in self.files else p.read_bytes() for p in paths})


def make_recipe(
    source: str | os.PathLike[str] | Mapping[str, Any],
    options: dict[str, Any],
    model: Mapping[str, Any],
    files: dict[Path, bytes],
) -> Recipe:
    """`model` has the attributes of the `model` op for a bare model, with None for those not given."""
    tensors: dict[str, NDArray[Any]] = {}
    settings = {name: _to_json(name, value, tensors) for name, value in model.items() if value is not None}
    options = options | {"model": settings}
    if not isinstance(source, Mapping):
        return Recipe(Path(source), options, files, tensors)
    text = _to_json(str(DICT_PATH), source, tensors)
    return Recipe(DICT_PATH, options, files | {DICT_PATH: text.encode()}, tensors)


def _to_json(place: str, whole: Any, tensors: dict[str, NDArray[Any]]) -> str:
    """Large arrays go into `tensors`, and the text has their names."""

    def encode(value: Any) -> Any:
        """What stands in the JSON for a value that is not JSON's own."""
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        # A PyTorch parameter must be detached first.
        array = np.asarray(value.detach() if hasattr(value, "detach") else value)
        if array.dtype.kind not in "fiub":
            held = type(value).__name__ if array.dtype.kind == "O" else array.dtype
            raise Error(f"{place}: it holds a value of type {held}; give numbers, text, lists or arrays")
        if array.size <= LARGEST_INLINE and np.isfinite(array).all():
            return array.tolist()
        name = f"<array {len(tensors) + 1}>"
        tensors[name] = np.array(array, np.float32 if array.dtype == np.float32 else np.float64, order="C")
        return name

    return json.dumps(whole, default=encode)
