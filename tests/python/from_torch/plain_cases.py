"""Modules of real signals, and exports that differ from their module."""

import numpy as np
import torch
from modules import Case, Lambda, time_first
from torch import nn
from torch.nn import functional

import pulseline as pl


class Tcn(nn.Module):
    """Gated residual layers that pad both sides and trim the end."""

    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(1, 4, 1), nn.BatchNorm1d(4), nn.Dropout(0.5))
        self.layers = nn.ModuleList(nn.Conv1d(4, 8, 3, dilation=2**i, padding=2 * 2**i) for i in range(3))

    def forward(self, audio):
        x = self.front(audio)
        for layer in self.layers:
            a, b = layer(x)[..., : x.shape[-1]].chunk(2, dim=1)
            x = x + torch.tanh(a) * torch.sigmoid(b)
        return x


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer
        self.head = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 2))

    def forward(self, features):
        return self.head(self.layer(features)[0])


class Sidechain(nn.Module):
    def __init__(self):
        super().__init__()
        self.detector = nn.Conv1d(1, 1, 5)

    def forward(self, audio, key):
        gain = torch.sigmoid(self.detector(functional.pad(key.abs(), (4, 0))))
        return {"ducked": audio * gain, "gain": gain}


class Switch(nn.Module):
    """A trace takes one branch for good."""

    def forward(self, audio):
        return audio.tanh() if len(audio[0]) < 30 else audio.exp()


# Each is traced as it went for an example of 20 frames.
WRONG_EXPORTS = {
    "NaN": lambda x: x.log() if int(x.shape[-1]) < 30 else x.abs().log(),
    "order": lambda x: x.tanh() if int(x.shape[-1]) < 30 else x.tanh().flip(1),
    "a small error": lambda x: x * (2 if int(x.shape[-1]) < 30 else 2.004),
    "odd lengths": lambda x: x * (3 if int(x.shape[-1]) % 2 else 2),
    "a lost tail": lambda x: functional.avg_pool1d(x.tanh(), 4, ceil_mode=int(x.shape[-1]) % 4 > 0),
}


class Plain(Case):
    def check(self, module, shape, time, **options):
        """Exports at one length and runs at another."""
        pipeline = pl.from_torch(module, torch.randn(shape), **options)
        self.assertTrue(all(part.training for part in module.modules()))
        longer = list(shape)
        longer[time] = 301
        x = torch.randn(longer)
        wanted = time_first(module.eval()(x), time)
        found = pipeline.run(time_first(x, time))
        self.assertEqual(len(found), len(wanted))
        np.testing.assert_allclose(found.reshape(wanted.shape), wanted, atol=2e-5)
        return pipeline

    def test_causal_convolutions(self):
        pipeline = self.check(Tcn(), (1, 1, 64), 2, rate=48000, pulse=32)
        self.assertEqual((list(pipeline.inputs), pipeline.pulse), (["audio"], 32))
        self.assertEqual((pipeline.outputs["output"].delay, pipeline.outputs["output"].rate), (0, 48000))

    def test_strides_down_and_up(self):
        layers = nn.Conv1d(2, 6, 4, 2, 1), nn.ELU(), nn.AvgPool1d(2), nn.ConvTranspose1d(6, 2, 8, 4, 2)
        self.check(nn.Sequential(*layers), (1, 2, 40), 2)

    def test_time_is_found_on_any_axis(self):
        self.check(Recurrent(nn.GRU(3, 8, 2, batch_first=True)), (1, 20, 3), 1)
        self.check(Recurrent(nn.LSTM(3, 8)), (20, 1, 3), 0)

    def test_a_named_axis(self):
        self.check(nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.PReLU()), (1, 2, 20, 5), 2, axis=2)

    def test_several_inputs_and_outputs(self):
        module, audio, key = Sidechain(), torch.randn(1, 2, 99), torch.randn(1, 1, 99)
        pipeline = pl.from_torch(module, (audio[..., :10], key[..., :10]))
        found = pipeline.run({"audio": audio[0].T, "key": key[0].T})
        for name, wanted in module(audio, key).items():
            np.testing.assert_allclose(found[name].ravel(), wanted[0].T.detach().ravel(), atol=1e-6)

    def test_a_module_that_needs_its_whole_input_runs_on_a_window(self):
        module = nn.Sequential(nn.Conv1d(1, 2, 3), nn.InstanceNorm1d(2), nn.Flatten(), nn.Linear(28, 3))
        x = torch.randn(1, 1, 40)
        with self.assertRaisesRegex(pl.Error, "give window= and hop="):
            pl.from_torch(module, x[..., :16])
        found = pl.from_torch(module, x[..., :16], window=16, hop=8).run(x[0, 0])
        np.testing.assert_allclose(found, module(x[0, 0].unfold(0, 16, 8)[:, None]).detach(), atol=1e-5)

    def test_an_export_that_only_suits_the_example_is_refused(self):
        with self.assertRaisesRegex(pl.Error, "Switch: its export gives another 'output'"):
            pl.from_torch(Switch(), torch.randn(1, 20))

    def test_each_kind_of_wrong_export_is_refused(self):
        for name, function in WRONG_EXPORTS.items():
            for example in (torch.randn(1, 2, 20), torch.full((1, 2, 20), -1.0)):
                with self.subTest(name), self.assertRaisesRegex(pl.Error, "its export gives another"):
                    pl.from_torch(Lambda(function), example)

    def test_a_module_that_takes_only_some_lengths_or_magnifies_rounding_is_accepted(self):
        pl.from_torch(Lambda(lambda x: x.reshape(1, -1, 4).sum(2)), torch.randn(1, 16))
        conv = nn.Conv1d(2, 2, 3)
        pl.from_torch(nn.Sequential(conv, Lambda(lambda x: (x * x + 1e-8).log())), torch.randn(1, 2, 2000))

    def test_torchscript(self):
        conv = nn.Conv1d(2, 2, 3)
        self.check(torch.jit.script(nn.Sequential(conv, nn.Tanh())), (1, 2, 20), 2)
        self.check(torch.jit.trace(conv.train(), torch.randn(1, 2, 20)), (1, 2, 20), 2)

    def test_random_numbers_are_no_difference(self):
        noisy = pl.from_torch(Lambda(lambda x: x + 2 * torch.randn_like(x)), torch.randn(1, 20), seed=1)
        self.assertAlmostEqual(noisy.run(np.zeros(10_000)).std(), 2, delta=0.1)

    def test_parameters_serve_as_weights(self):
        conv, x = nn.Conv1d(3, 5, 4), torch.randn(1, 3, 30)
        node = {"op": "conv", "weights": conv.weight, "bias": conv.bias}
        found = pl.load({"inputs": {"x": {"channels": 3}}, "nodes": [node]}).run(x[0].T)
        np.testing.assert_allclose(found, conv(x)[0].T.detach(), atol=1e-5)
