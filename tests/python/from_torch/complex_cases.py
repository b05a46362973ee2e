"""Modules with spectra and complex numbers, written as people write them."""

import unittest

import numpy as np
import torch
from modules import Case, Lambda, time_first
from torch import nn
from torch.nn import functional

import pulseline as pl


class VocosHead(nn.Module):
    def __init__(self, size, hop, padding):
        super().__init__()
        self.size, self.hop, self.padding = size, hop, padding
        self.out = nn.Linear(6, size + 2)
        self.register_buffer("window", torch.hann_window(size))

    def forward(self, features):
        magnitude, phase = self.out(features).transpose(1, 2).chunk(2, dim=1)
        spectrum = torch.clip(torch.exp(magnitude), max=1e2) * (torch.cos(phase) + 1j * torch.sin(phase))
        if self.padding == "center":
            return torch.istft(spectrum, self.size, self.hop, self.size, self.window, center=True)
        _, _, frames = spectrum.shape
        pad = (self.size - self.hop) // 2
        layout = {
            "output_size": (1, (frames - 1) * self.hop + self.size),
            "kernel_size": (1, self.size),
            "stride": (1, self.hop),
        }
        pieces = torch.fft.irfft(spectrum, self.size, dim=1, norm="backward") * self.window[None, :, None]
        y = functional.fold(pieces, **layout)[:, 0, 0, pad:-pad]
        squares = self.window.square().expand(1, frames, -1).transpose(1, 2)
        envelope = functional.fold(squares, **layout).squeeze()[pad:-pad]
        assert (envelope > 1e-11).all()
        return y / envelope


class Masker(nn.Module):
    """A recurrent network's mask between stft and istft."""

    def __init__(self, apply, keeps_length=False, window=torch.hann_window, **stft):
        super().__init__()
        self.apply_mask, self.keeps_length, self.window, self.stft = apply, keeps_length, window, stft
        bins = stft["n_fft"] // 2 + 1 if stft.get("onesided", True) else stft["n_fft"]
        self.gru, self.out = nn.GRU(bins, 8, batch_first=True), nn.Linear(8, 2 * bins)

    def forward(self, audio):
        window = self.window(self.stft.get("win_length", self.stft["n_fft"]), device=audio.device)
        spectrum = torch.stft(audio, window=window, return_complex=True, **self.stft)
        a, b = self.out(self.gru(spectrum.abs().transpose(1, 2))[0]).transpose(1, 2).chunk(2, 1)
        length = audio.shape[-1] if self.keeps_length else None
        return torch.istft(self.apply_mask(spectrum, a, b), window=window, length=length, **self.stft)


def real_mask(z, a, _):
    return z * a.sigmoid()


def complex_mask(z, a, b):
    return z * torch.complex(a, b)


def polar_mask(z, a, b):
    return torch.polar(z.abs() ** 0.7 * a.sigmoid(), z.angle() + b)


def deep_filter(z, a, b):
    taps = functional.pad(z, (2, 0)).unfold(2, 3, 1)
    return torch.einsum("bftn,bftn->bft", taps, torch.stack([a + 1j * b, b - 0.5j, a * 1j], -1))


# Each has its lookahead: all of the window but one frame.
MASKERS = {
    "real": (31, real_mask, {"n_fft": 32, "hop_length": 8}),
    "complex": (31, complex_mask, {"n_fft": 32, "hop_length": 16, "keeps_length": True}),
    "polar": (31, polar_mask, {"n_fft": 32, "normalized": True}),
    "deep filter": (31, deep_filter, {"n_fft": 32, "hop_length": 8, "keeps_length": True}),
    "short window": (20, real_mask, {"n_fft": 32, "hop_length": 6, "win_length": 21, "keeps_length": True}),
    "odd size": (26, complex_mask, {"n_fft": 27, "hop_length": 10, "window": torch.hamming_window}),
    "two sides": (15, real_mask, {"n_fft": 16, "onesided": False}),
    "not centred": (15, real_mask, {"n_fft": 16, "center": False, "window": torch.hamming_window}),
}

WEIGHTS = torch.view_as_complex(torch.linspace(-1, 2, 72).sin().reshape(6, 6, 2))


def written_to(z):
    y = z.clone()
    y[:, 0] = 0
    y[:, 1:3] *= 2j
    y += z.conj()
    y.imag[:, 4] = 1
    return y + z


def gathered(z):
    y = torch.zeros(z.shape, dtype=torch.cfloat)
    y[:, :2] = z[:, 4:]
    y.real = y.real + z.abs()
    y.imag = y.imag * 2
    return y


# Of [1, 6, time].
OPERATIONS = {
    "parts": lambda z: z.real * 2 - torch.imag(z.conj()),
    "views": lambda z: torch.view_as_complex(torch.view_as_real(z).flip(-1).contiguous()),
    "numbers": lambda z: (1 - z) * (2 + 3j) + 1j / (z + 9) - z / 4j + 0 * z - 2j,
    "reals": lambda z: z.real - z + z.imag / (z + 9) + torch.add(z, z.real, alpha=2),
    "broadcast": lambda z: torch.cat([z.real + 1j * torch.arange(6.0)[:, None], 1j * z.imag], 1),
    "integers": lambda z: z * torch.exp(1j * torch.arange(6))[:, None],
    "powers": lambda z: z**2 + z.square() + z.pow(0.3) + z.sqrt() + (z + 9) ** -1 + 2**z + z ** (1 + 1j),
    "phase": lambda z: torch.exp(1j * z.angle()) + z.sgn() + torch.atan2(z.imag, z.real),
    "functions": lambda z: z.exp() + z.log() + z.sin() + z.cos() + z.sinh() + z.cosh(),
    "moves": lambda z: z.permute(0, 2, 1).reshape(1, -1, 2, 3).flip(2).flatten(2).roll(1, 2).mT,
    "slices": lambda z: torch.cat([z[:, 3:], z.real[:, :1], *z.chunk(3, 1), z[:, [0, 5]]], dim=1),
    "aliases": lambda z: torch.concatenate(
        [z.unflatten(1, (2, 3)).swapaxes(1, 2).moveaxis(0, 1)[:, 0], -z[0, :3, None]], 1
    ),
    "difference": lambda z: z.diff(),
    "pads": lambda z: functional.pad(z, (2, 0, 1, 1))[..., :-2],
    "sums": lambda z: z.cumsum(-1) / 9 + z.mean(1, keepdim=True) + torch.stack(z.unbind(1)).sum(0),
    "choices": lambda z: torch.where(z.abs() > 1, z, z.conj()).masked_fill(z.real < -1, 0),
    "products": lambda z: (
        WEIGHTS @ z + functional.linear(z.mT, WEIGHTS, WEIGHTS[0]).mT + z * WEIGHTS[0, :, None]
    ),
    "types": lambda z: z.real.to(z.dtype) + z.imag.cfloat() * 1j + torch.zeros_like(z) + z.is_complex(),
    "norm": lambda z: torch.linalg.vector_norm(z, dim=1),
    "writes": written_to,
    "zeros": gathered,
    "fft": lambda z: torch.fft.ifft(torch.fft.fftshift(torch.fft.fft(z, 8, 1, "ortho"), 1), dim=1),
    "rfft": lambda z: torch.fft.irfft(torch.fft.rfft(z.real, dim=1, norm="forward") * 1j, 9, dim=1),
    "hfft": lambda z: torch.fft.ihfft(torch.fft.hfft(z, dim=1), 7, dim=1),
    "fft2": lambda z: torch.fft.irfft2(torch.fft.rfft2(z.real.reshape(1, 2, 3, -1), dim=(1, 2)), dim=(1, 2)),
}


class Complex(Case):
    def test_the_heads_of_vocos(self):
        for padding, lookahead in ("center", 2), ("same", 2):
            with self.subTest(padding):
                head = VocosHead(32, 8, padding)
                pipeline = pl.from_torch(head, torch.randn(1, 10, 6))
                self.assertEqual(pipeline.outputs["output"].lookahead, lookahead)
                for frames in 2, 3, 57:
                    x = torch.randn(1, frames, 6)
                    self.assert_frames(pipeline.run(x), head(x))

    def test_masks_between_stft_and_istft(self):
        for name, (lookahead, apply, options) in MASKERS.items():
            with self.subTest(name):
                masker = Masker(apply, **options)
                pipeline = pl.from_torch(masker, torch.randn(1, 100))
                self.assertEqual(pipeline.outputs["output"].lookahead, lookahead)
                for frames in 17, 96, 333:
                    x = torch.randn(1, frames)
                    self.assert_frames(pipeline.run(x), masker(x))

    def test_each_operation(self):
        module = Lambda(lambda z: {name: operation(z) for name, operation in OPERATIONS.items()})
        pipeline = pl.from_torch(module, torch.randn(1, 6, 11, dtype=torch.cfloat))
        z = torch.randn(1, 6, 40, dtype=torch.cfloat)
        found = pipeline.run(time_first(z, -1))
        for name, wanted in module(z).items():
            with self.subTest(name):
                self.assert_frames(found[name], wanted)

    def test_the_channels_of_a_recording_as_a_batch(self):
        def swap(audio):
            window = torch.hann_window(16)
            z = torch.stft(audio.reshape(-1, audio.shape[-1]), 16, window=window, return_complex=True)
            z = z.reshape(audio.shape[:-1] + z.shape[-2:]).flip(1)
            return torch.istft(z.flatten(0, 1), 16, window=window, length=audio.size(-1))[None]

        x = torch.randn(1, 2, 77)
        self.assert_frames(pl.from_torch(Lambda(swap), x[..., :40]).run(x.mT), x.flip(1))

    def test_the_phase_of_silence_and_of_a_real_spectrum(self):
        """The first frame mirrors about its centre, so each bin's phase is 0 or, by rounding, pi or -pi."""
        phase = Lambda(lambda x: x.stft(16, window=torch.hann_window(16), return_complex=True).angle())
        pipeline, x = pl.from_torch(phase, torch.randn(1, 64)), torch.randn(1, 99)
        np.testing.assert_allclose(np.cos(pipeline.run(x)), phase(x)[0].T.cos(), atol=1e-4)
        self.assertFalse(pipeline.run(np.zeros(40)).any())

    def test_a_complex_parameter(self):
        class Filter(nn.Module):
            def __init__(self):
                super().__init__()
                self.response = nn.Parameter(torch.randn(5, dtype=torch.cfloat))

            def forward(self, x):
                return torch.fft.irfft(torch.fft.rfft(x) * self.response)

        module, x = Filter(), torch.randn(1, 30, 8)
        self.assert_frames(pl.from_torch(module, x[:, :9]).run(x), module(x), 1)

    @unittest.skipIf(torch.__version__ < "2.9", "it needs the newer exporter")
    def test_spectra_beside_an_op_that_tracing_cannot_export(self):
        module = nn.Sequential(Lambda(torch.sinh), VocosHead(32, 8, "center"))
        x = torch.randn(1, 30, 6)
        self.assert_frames(pl.from_torch(module, x[:, :10]).run(x), module(x))
