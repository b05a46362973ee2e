"""Results in another type than the pipeline's own, such as tokens as integers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pulseline._native import Error
from pulseline._ports import Port, unknown_name

DTypes = DTypeLike | Mapping[str, DTypeLike] | None


def dtypes_by_output(asked: DTypes, outputs: Mapping[str, Port]) -> dict[int, np.dtype[Any]]:
    """The type for each output that is to be converted, by the output's position."""
    if asked is None:
        return {}
    named: Mapping[str, Any] = (
        asked if isinstance(asked, Mapping) else {name: asked for name in outputs if not outputs[name].events}
    )
    dtypes = {}
    for name, each in named.items():
        if name not in outputs:
            raise unknown_name("output", name, outputs)
        if outputs[name].events:
            raise Error(f"output {name!r}: its events have a type of their own; leave it out of dtype")
        dtype = np.dtype(each)
        if dtype.kind not in "fiub":
            raise Error(f"output {name!r}: it cannot come as {dtype}; ask for integers, floats or booleans")
        dtypes[list(outputs).index(name)] = dtype
    return dtypes


def converted(name: str, frames: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A token that was rounded or wrapped would pass for another, so integers must come out exactly."""
    if dtype.kind == "f":
        return frames.astype(dtype, copy=False)
    with np.errstate(invalid="ignore"):
        whole = frames.astype(dtype)
    if len(wrong := frames[whole != frames]):
        raise Error(
            f"output {name!r}: {dtype} cannot hold its value {wrong[0]!s}; "
            "ask for a type that can, or give dtype a dict that names only the outputs of tokens"
        )
    # From 2^24 on, float32 skips whole numbers: the model's 16,777,217 would arrive as 16,777,216.
    bits = np.finfo(frames.dtype).nmant + 1
    if np.abs(frames).max(initial=0) >= 2**bits:
        remedy = 'give the pipeline "dtype": "float64"' if frames.dtype == np.float32 else "ask for floats"
        raise Error(f"output {name!r}: it reaches 2^{bits}, where {frames.dtype} rounds integers; {remedy}")
    return whole
