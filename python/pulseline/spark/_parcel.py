"""Sending a pipeline to the executors."""

import hashlib
import os
import pickle
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pulseline._pipeline import Pipeline, load
from pulseline._recipe import Recipe

PipelineOrPath = Pipeline | str | os.PathLike[str]


@dataclass(frozen=True)
class Parcel:
    """A pipeline with its files. It travels with each task, and a process plans it only the first time."""

    digest: bytes
    recipe: bytes = field(compare=False, repr=False)

    def open(self, rate: float | None = None) -> Pipeline:
        """The pipeline; with a `rate`, as it is loaded for a file of that rate."""
        return _plan(self, rate)


def pack(source: PipelineOrPath, **options: object) -> Parcel:
    """Packs what the first output needs. `options` replace those that it was loaded with."""
    pipeline = source if isinstance(source, Pipeline) else load(source)
    recipe = pickle.dumps(_with_options(pipeline._recipe, outputs=list(pipeline.outputs)[:1], **options))
    return Parcel(hashlib.sha256(recipe).digest(), recipe)


@lru_cache(maxsize=16)
def _plan(parcel: Parcel, rate: float | None) -> Pipeline:
    recipe: Recipe = pickle.loads(parcel.recipe)
    return Pipeline(recipe if rate is None else _with_options(recipe, rates={"": rate}))


def _with_options(recipe: Recipe, **options: object) -> Recipe:
    return replace(recipe, options=recipe.options | options)
