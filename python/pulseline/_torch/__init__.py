"""A PyTorch module as a pipeline, by way of ONNX. Only this file may be imported without PyTorch."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pulseline._pipeline import Pipeline

if TYPE_CHECKING:
    import torch


def from_torch(
    module: "torch.nn.Module",
    example: "torch.Tensor | Sequence[Any] | Mapping[str, Any]",
    *,
    axis: int | Sequence[int] | None = None,
    pulse: int | None = None,
    quantize: str | None = None,
    outputs: str | Sequence[str] | None = None,
    rate: float | Mapping[str, float] | None = None,
    constants: Mapping[str, Any] | None = None,
    lengths: str | Sequence[str] | None = None,
    from_: str | Sequence[str] | None = None,
    window: int | None = None,
    hop: int | None = None,
    context: int | Sequence[int] | None = None,
    output_axis: int | None = None,
    state: Mapping[str, str] | None = None,
    max_frames: int | None = None,
    seed: int | None = None,
    weights: Mapping[str, Any] | None = None,
    limits: Mapping[str, int | str] | None = None,
) -> Pipeline:
    """Exports a module, as it behaves in evaluation mode, and loads that. The keywords are those of `load`.

    Inputs have the names of `forward`'s arguments. Outputs are `output`, or for a tuple `output_0` and so on,
    or for a dict its keys. A complex input or output has its two parts on a last axis of size 2.

    A tensor that grows with the first signal is a signal too. An integer that equals the signal's length is
    that length. Any other argument, such as a speaker embedding or an initial state, is a constant.

    Args:
        example: What the module takes, with a batch of one. Several arguments come in a tuple, and keywords
            in a dict, alone or at the tuple's end.
        axis: The signals' time axis, or each one's. By default, the last whose length the module lets vary.
        constants: Values for arguments that are no signals, in place of the example's.
        lengths: Arguments that are given the length of the clip.
    """
    options = {name: value for name, value in locals().items() if name not in ("module", "example")}
    try:
        import torch
    except ImportError as error:
        raise ImportError("from_torch needs PyTorch; run: pip install 'pulseline[torch]'") from error
    from pulseline._torch.convert import convert

    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad(), warnings.catch_warnings():
            # The exporters remark on much that has no bearing here.
            warnings.simplefilter("ignore")
            return convert(module, example, options)
    finally:
        for part, training in modes.items():
            part.training = training
