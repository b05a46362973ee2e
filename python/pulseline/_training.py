"""Training a pipeline's weights, and saving the result."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulseline import _native
from pulseline._native import Error
from pulseline._recipe import Recipe

Progress = Callable[[int, float], object]
Take = list[tuple[str, NDArray[Any]]]
"""What messages call each input and then the target, with its frames."""

CHECK = np.dtype([("step", np.int64), ("training", np.float64), ("held_out", np.float64)])
MODEL_SUFFIXES = (".onnx", ".nam")


@dataclass(frozen=True)
class Training:
    """How a `fit` went."""

    loss: float
    """Of the weights that were kept, on the held-out part."""
    error_to_signal: float
    steps: int
    latency: int
    """The frames by which the target was taken to lag."""
    interrupted: bool
    curve: NDArray[Any]
    """The losses at each check, with the fields `step`, `training` and `held_out`."""


def _with_keywords(message: str) -> str:
    """Messages are written for the command, where `learning_rate` is --learning-rate."""
    return re.sub(r"(?<![^\s(])--[a-z-]+", lambda flag: f"`{flag[0][2:].replace('-', '_')}`", message)


def _native_options(settings: Mapping[str, Any]) -> _native.FitOptions:
    options = _native.FitOptions()
    known = [name for name in dir(options) if not name.startswith("_")]
    for name, value in settings.items():
        if name not in known:
            raise TypeError(f"fit has no setting {name!r}; {_native.suggest(name, known)}")
        try:
            setattr(
                options, name, [value] if name in ("train", "freeze") and isinstance(value, str) else value
            )
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None
    return options


@contextmanager
def _progress_bar(steps: int) -> Iterator[Progress]:
    """Shows only on a terminal or in a notebook."""
    shows = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)

    def draw(step: int, loss: float) -> None:
        if shows:
            bar = "#" * (30 * step // steps)
            print(f"\r[{bar:<30}] step {step}, loss {loss:.2e}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if shows:
            print(file=sys.stderr)


def _load(recipe: Recipe, seed: int = 0) -> _native.Trainable:
    return _native.load_trainable(recipe.path, recipe.native_options(), recipe.files, recipe.tensors, seed)


def fit(
    recipe: Recipe, output: str, takes: list[Take], progress: Progress | None, settings: Mapping[str, Any]
) -> tuple[Recipe, Training]:
    try:
        options = _native_options(settings)
        model = _load(replace(recipe, options=recipe.options | {"outputs": [output]}), options.seed)
        if progress is None:
            with _progress_bar(options.steps) as draw:
                result = model.fit(takes, options, draw)
        else:
            result = model.fit(takes, options, progress)
        if result.diverged and result.best.step == 0:
            raise Error(result.describe_divergence(options))
    except Error as error:
        raise Error(_with_keywords(str(error))) from None
    if doubt := result.describe_divergence(options) if result.diverged else result.describe_doubt():
        warnings.warn(_with_keywords(doubt), RuntimeWarning, stacklevel=3)

    checks = [(c.step, np.nan if c.training is None else c.training, c.held_out) for c in result.curve]
    best = result.best
    training = Training(
        best.held_out,
        best.error_to_signal,
        result.steps,
        result.latency,
        result.stopped,
        np.array(checks, CHECK),
    )
    path = recipe.path
    if path.suffix.lower() in MODEL_SUFFIXES:
        path = path.with_name(f"{path.name}.json")
    arrays = {
        name: np.frombuffer(data, dtype).reshape(shape)
        for name, (shape, dtype, data) in result.arrays.items()
    }
    # A bare model's settings are now in the file.
    return Recipe(path, recipe.options | {"model": {}}, recipe.files | {path: result.text}, arrays), training


def save(recipe: Recipe, path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise Error(f"{path}: the result is a pipeline file; give a name that ends in .json")
    weights_path = path.with_suffix(".safetensors")
    on_disk = {file for file, data in recipe.files.items() if file.is_file() and file.read_bytes() == data}
    # A model from PyTorch, or a file that has changed since it was loaded, is saved too.
    moved = {
        file: path.with_name(f"{path.stem}.{number}{file.suffix}")
        for number, file in enumerate(recipe.files)
        if file not in on_disk and (file != recipe.path or file.suffix.lower() in MODEL_SUFFIXES)
    }
    text, weights = _load(recipe).format_files(path, moved)
    files = {new: recipe.files[old] for old, new in moved.items()} | {weights_path: weights, path: text}
    originals = {file.resolve() for file in recipe.files if file.exists()}
    for file in files:
        if file.resolve() in originals:
            raise Error(f"{file}: this would replace a file of the original; give another name or folder")
    for file, data in files.items():
        _native.replace_file(file, data)
