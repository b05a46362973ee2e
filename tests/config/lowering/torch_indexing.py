"""Exports one model with an output for each way of indexing along time, and saves PyTorch's own results.

It runs in an interpreter that has PyTorch: `python torch_indexing.py EXPORTER`.
"""

import inspect
import sys
import warnings

import numpy as np
import torch
from torch.nn import functional

torch.manual_seed(0)
TAPS = torch.randn(4, 4, 3)
FADE = torch.tensor([0.75, 0.5, 0.25])


def frames(x):
    return torch.arange(x.shape[-1])


def emphasis(x):
    y = x.clone()
    y[..., 1:] -= 0.9 * x[..., :-1]
    return y


def signs(x):
    mask = torch.ones_like(x)
    mask[:, 1::2, ::2] = -1
    return x * mask


def woven(x):
    y = x.new_zeros(1, 4, 2 * x.shape[-1])
    y[..., ::2] = x
    y[..., 1::2] = x.tanh()
    return y


def ends(x):
    y = x.clone()
    y[..., :2] = 0
    y[..., -1] = 1
    return y


def fade_out(x):
    y = x.clone()
    y[..., -3:] *= FADE
    return y


def scatter_add(x):
    at = (2 * frames(x)[:, None] + torch.arange(4)).reshape(1, 1, -1)
    return x.new_zeros(1, 1, 2 * x.shape[-1] + 2).scatter_add(2, at, x.transpose(1, 2).reshape(1, 1, -1))


def fold(x):
    size, layout = (x.shape[-1], 1), {"kernel_size": (6, 1), "padding": (6, 0), "stride": (3, 1)}
    return functional.fold(functional.unfold(x[..., None], **layout).tanh(), size, **layout)[..., 0]


def masked(x):
    y = functional.conv1d(x, TAPS, stride=2, padding=1)
    valid = torch.div(torch.full((1,), x.shape[-1], dtype=torch.long) - 3, 2, rounding_mode="floor") + 1
    return y * (frames(y) < valid)


def cropped(x):
    y = functional.conv1d(x, TAPS)
    return y + x[..., -y.shape[-1] :]


def up(x):
    return functional.interpolate(x, scale_factor=1.5, mode="linear")


def down(x):
    return functional.interpolate(x, scale_factor=1 / 3, mode="linear")


# Each exporter fails on what only the other lists.
COMMON = [emphasis, signs, woven, ends, scatter_add, masked, cropped, up, down]
FORMS = {"torchscript": [*COMMON, fade_out], "dynamo": [*COMMON, fold]}


class Forms(torch.nn.Module):
    def __init__(self, forms):
        super().__init__()
        self.forms = forms

    def forward(self, x):
        return tuple(form(x) for form in self.forms)


def main(exporter):
    forms = FORMS[exporter]
    if exporter == "dynamo":
        time = torch.export.Dim.AUTO
        options = {"dynamo": True, "dynamic_shapes": ({2: time},), "external_data": False, "verbose": False}
    else:
        options = {"dynamic_axes": {"x": {2: "time"}}, "opset_version": 17}
        options |= {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    names = [form.__name__ + "_out" for form in forms]
    example = (torch.randn(1, 4, 24),)
    torch.onnx.export(
        Forms(forms).eval(), example, "forms.onnx", input_names=["x"], output_names=names, **options
    )
    for length in (4, 37):
        x = torch.randn(1, 4, length)
        np.savez(f"{length}.npz", x=x.numpy(), **{name: form(x).numpy() for name, form in zip(names, forms)})

    spectra, window = torch.randn(2, 9, 21, 2), torch.hann_window(16)
    signal = torch.istft(torch.view_as_complex(spectra), 16, 6, window=window)
    np.savez("istft.npz", spectra=spectra.numpy(), window=window.numpy(), signal=signal.numpy())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1])
