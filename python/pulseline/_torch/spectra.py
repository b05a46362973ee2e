"""Fourier transforms, framing and overlap-add, spelt in ops that every exporter and the importer know.

Each function takes the arguments of PyTorch's of the same name, with a `Pair` for a complex tensor.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from pulseline._torch.pair import Pair

Signal: TypeAlias = Tensor | Pair


class _Dft(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """ONNX's DFT along `axis` of [..., 1 or 2]. A trace takes `symbolic`, and torch.export `forward`."""

    @staticmethod
    def forward(_: Any, x: Tensor, size: int, axis: int, inverse: bool, onesided: bool) -> Tensor:
        whole = x.squeeze(-1) if x.shape[-1] == 1 else torch.view_as_complex(x.contiguous())
        transform = getattr(torch.fft, "i" * inverse + "r" * onesided + "fft")
        y = transform(whole, size, axis)
        return torch.view_as_real(y.resolve_conj()).clone() if y.is_complex() else y.unsqueeze(-1)

    @staticmethod
    def symbolic(graph: Any, x: Any, size: int, axis: int, inverse: bool, onesided: bool) -> Any:
        length = graph.op("Constant", value_t=torch.tensor(size))
        return graph.op("DFT", x, length, axis_i=axis, inverse_i=int(inverse), onesided_i=int(onesided))


class _ScatterAdd(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Along the last axis. A trace refuses `scatter_add` unless it can infer that the shapes agree."""

    @staticmethod
    def forward(_: Any, x: Tensor, places: Tensor, terms: Tensor) -> Tensor:
        return x.scatter_add(-1, places, terms)

    @staticmethod
    def symbolic(graph: Any, x: Any, places: Any, terms: Any) -> Any:
        return graph.op("ScatterElements", x, places, terms, axis_i=-1, reduction_s="add")


def _exported_irfft(x: Tensor, size: int, axis: int) -> Tensor:
    """For torch.export, whose own translation of irfft fails or gives other numbers."""
    return torch.onnx.ops.symbolic(
        "DFT",
        (x, torch.tensor(size), torch.tensor(axis)),
        {"inverse": 1, "onesided": 1},
        dtype=x.dtype,
        shape=(*x.shape[:axis], size, *x.shape[axis + 1 : -1], 1),
        version=20,
    )


def _each_part(function: Callable[[Tensor], Tensor], x: Signal) -> Any:
    if not isinstance(x, Pair):
        return function(x)
    return Pair(function(x.filled().real), function(x.filled().imag))


def _transform(x: Signal, n: int | None, dim: int, norm: str | None, inverse: bool, onesided: bool) -> Any:
    is_real_result = inverse and onesided
    parts = Pair.of(x).stacked() if isinstance(x, Pair) or inverse else x.unsqueeze(x.ndim)
    axis = dim % (parts.ndim - 1)
    given = int(parts.shape[axis])
    size = int(n) if n is not None else 2 * (given - 1) if is_real_result else given
    if is_real_result and given != size // 2 + 1:
        parts = functional.pad(parts, [0, 0] * (parts.ndim - 1 - axis) + [0, size // 2 + 1 - given])
    if is_real_result and not torch.jit.is_tracing():
        y = _exported_irfft(parts, size, axis)
    else:
        y = _Dft.apply(parts, size, axis, inverse, onesided)
    if exponent := {"ortho": 0.5, "forward": 1}.get(norm or "backward"):
        y = y * size ** (exponent if inverse else -exponent)
    return y.select(y.ndim - 1, 0) if is_real_result else Pair.unstacked(y)


def fft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return _transform(input, n, dim, norm, inverse=False, onesided=False)


def ifft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return _transform(input, n, dim, norm, inverse=True, onesided=False)


def rfft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return _transform(input, n, dim, norm, inverse=False, onesided=True)


def irfft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return _transform(input, n, dim, norm, inverse=True, onesided=True)


_OPPOSITE_NORM = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def hfft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return irfft(Pair.of(input).conj(), n, dim, _OPPOSITE_NORM[norm])


def ihfft(input: Signal, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    return rfft(input, n, dim, _OPPOSITE_NORM[norm]).conj()


def _on_axes(last: Any, others: Any, default: Sequence[int] | None) -> Callable[..., Any]:
    """A transform of several axes, as one along each. Only the last is one-sided."""

    def transform(input: Signal, s: Any = None, dim: Any = default, norm: str | None = None) -> Any:
        count = len(s) if s else Pair.of(input).shaped_like().ndim
        axes = range(-count, 0) if dim is None else [dim] if isinstance(dim, int) else dim
        sizes = [None if n == -1 else n for n in s or [-1] * len(axes)]
        steps = list(zip([others] * (len(axes) - 1) + [last], sizes, axes))
        for step, n, axis in steps if last is irfft else reversed(steps):
            input = step(input, n, axis, norm)
        return input

    return transform


def _shift(sign: int) -> Callable[..., Any]:
    def shift(input: Signal, dim: Any = None) -> Any:
        shape = Pair.of(input).shaped_like().shape
        axes = range(len(shape)) if dim is None else [dim] if isinstance(dim, int) else dim
        steps = [sign * (int(shape[axis]) // 2) for axis in axes]
        return _each_part(lambda x: x.roll(steps, [axis % len(shape) for axis in axes]), input)

    return shift


def unfold(input: Signal, dimension: int, size: int, step: int) -> Any:
    """`Tensor.unfold`, which a trace can only write out window by window."""

    def windows(x: Tensor) -> Tensor:
        axis = dimension % x.ndim
        starts = torch.arange(0, x.shape[axis] - (int(size) - 1), int(step), device=x.device)
        picked = x[(slice(None),) * axis + (starts[:, None] + torch.arange(int(size), device=x.device),)]
        return picked.permute(*range(axis + 1), *range(axis + 2, x.ndim + 1), axis + 1)

    return _each_part(windows, input)


def _overlap_add(frames: Tensor, hop: int) -> Tensor:
    """Frames [..., count, size] are laid `hop` apart and summed, to [..., (count - 1) * hop + size]."""
    size = int(frames.shape[-1])
    count = frames.shape[-2]
    places = torch.arange(count, device=frames.device)[:, None] * hop + torch.arange(
        size, device=frames.device
    )
    batch = [int(each) for each in frames.shape[:-2]]
    terms = frames.reshape(*batch, -1)
    zeros = frames.new_zeros(*batch, (count - 1) * hop + size)
    return _ScatterAdd.apply(zeros, places.reshape(-1).expand(*batch, -1), terms)


def _crop(x: Tensor, start: int, end: int) -> Tensor:
    """Drops so many frames at each end of the last axis. A negative number adds zeros."""
    if start < 0 or end < 0:
        x = functional.pad(x, (max(-start, 0), max(-end, 0)))
    return x[..., max(start, 0) : -end if end > 0 else None] if start > 0 or end > 0 else x


def _to_length(x: Tensor, length: Any) -> Tensor:
    return functional.pad(x, (0, length - x.shape[-1]))


def fold(
    input: Tensor, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Any:
    """`functional.fold` along one axis of an image whose other has size 1, as overlap-add is written."""
    lengths, sizes, gaps, pads, hops = (
        each if isinstance(each, Sequence) else (each, each)
        for each in (output_size, kernel_size, dilation, padding, stride)
    )
    axis = 1 if sizes[0] == 1 and lengths[0] == 1 else 0
    if sizes[1 - axis] != 1 or lengths[1 - axis] != 1 or pads[1 - axis] != 0 or gaps[axis] != 1:
        return NotImplemented
    size = int(sizes[axis])
    channels = [int(each) for each in (*input.shape[:-2], input.shape[-2] // size)]
    frames = input.reshape(*channels, size, -1).transpose(-1, -2)
    summed = _crop(_overlap_add(frames, int(hops[axis])), int(pads[axis]), 0)
    return _to_length(summed, lengths[axis]).unsqueeze(summed.ndim - axis)


def _sizes(n_fft: int, hop_length: int | None, win_length: int | None) -> tuple[int, int, int, int]:
    """The transform's size, the hop, and the zeros before and after the window.

    No frame is read or written under those zeros, so a window of 400 in 512 waits 112 frames less.
    """
    size = int(n_fft)
    spare = 0 if win_length is None else size - int(win_length)
    return size, size // 4 if hop_length is None else int(hop_length), spare // 2, spare - spare // 2


def stft(
    input: Signal,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Signal | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Any:
    if align_to_window:
        return NotImplemented
    size, hop, before, after = _sizes(n_fft, hop_length, win_length)

    def cut(x: Tensor) -> Tensor:
        if center:
            # Mirroring needs axes for a batch and for channels.
            added = 3 - x.ndim
            x = functional.pad(x[(None,) * added], (size // 2 - before, size // 2 - after), pad_mode)
            x = x[(0,) * added]
        else:
            x = _crop(x, before, after)
        return unfold(x, -1, size - before - after, hop)

    is_complex = isinstance(input, Pair) or isinstance(window, Pair)
    windowed = Pair.of(_each_part(cut, input)) * Pair.of(1 if window is None else window)
    frames = _each_part(lambda x: _crop(x, -before, 0), windowed if is_complex else windowed.real)
    transform = rfft if (not is_complex if onesided is None else onesided) else fft
    spectra = _each_part(
        lambda x: x.transpose(-1, -2), transform(frames, size, -1, "ortho" if normalized else None)
    )
    return spectra if (is_complex if return_complex is None else return_complex) else spectra.stacked()


def istft(
    input: Signal,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Signal | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: Any = None,
    return_complex: bool = False,
) -> Any:
    if isinstance(window, Pair):
        return NotImplemented
    size, hop, before, after = _sizes(n_fft, hop_length, win_length)
    spectra = _each_part(
        lambda x: x.transpose(-1, -2), input if isinstance(input, Pair) else Pair.unstacked(input)
    )
    frames = (ifft if return_complex else irfft)(spectra, size, -1, "ortho" if normalized else None)
    weights = torch.ones(size - before - after) if window is None else window
    edge = size // 2 if center else 0

    def join(x: Tensor) -> Tensor:
        x = _crop(x, before, after)
        # The overlap-add of the squared window, which as a conv of ones costs the least.
        squares = (weights * weights).to(x).reshape(1, 1, size - before - after)
        envelope = functional.conv_transpose1d(x.new_ones(1, 1, x.shape[-2]), squares, stride=hop)[0, 0]
        summed = _overlap_add(x * weights, hop)
        if length is None:
            return _crop(summed / envelope, edge - before, edge - after)
        return _to_length(_crop(summed / envelope, edge - before, 0), length)

    return _each_part(join, frames)


TRANSFORMS: dict[str, Callable[..., Any]] = {
    "stft": stft,
    "istft": istft,
    "fft_fftshift": _shift(1),
    "fft_ifftshift": _shift(-1),
    **{f"fft_{each.__name__}": each for each in (fft, ifft, rfft, irfft, hfft, ihfft)},
    **{
        f"fft_{last.__name__}{suffix}": _on_axes(last, others, default)
        for last, others in ((fft, fft), (ifft, ifft), (rfft, fft), (irfft, ifft))
        for suffix, default in (("2", (-2, -1)), ("n", None))
    },
}
"""By the names that PyTorch's functions have."""
