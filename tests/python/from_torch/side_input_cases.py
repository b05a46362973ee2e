"""Modules that take more than one signal, and arguments that are none."""

import pickle
import tempfile

import numpy as np
import torch
from modules import Case
from torch import nn
from torch.nn import functional

import pulseline as pl


class Voice(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.speakers = nn.Conv1d(4, 4, 3, padding=1), nn.Embedding(30, 4)

    def forward(
        self, mel, embedding=None, *, speaker=None, reference=None, pitch=None, scale=1.0, mode="soft"
    ):
        x = self.conv(mel) * scale
        if embedding is not None:
            x = x + embedding[..., None]
        if speaker is not None:
            x = x + self.speakers(speaker)[..., None]
        if reference is not None:
            x = x * reference.mean(-1, keepdim=True)
        if pitch is not None:
            x = x + pitch.transpose(1, 2)
        return x.tanh() if mode == "soft" else x


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(2, 2, 3, padding=1)

    def forward(self, x, lengths=None, mask=None):
        if mask is None:
            mask = torch.arange(x.shape[-1])[None] < torch.as_tensor(lengths).reshape(-1, 1)
        return self.conv((x + 1) * mask[:, None])


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 5, batch_first=True)

    def forward(self, x, state):
        return self.lstm(x, state)


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(2, 2, 4)

    def forward(self, x, cache):
        return self.conv(torch.cat([cache, x], -1))


class Conditioned(nn.Module):
    def forward(self, speaker, audio, control):
        return audio * functional.interpolate(control, scale_factor=4.0) + speaker[..., None]


class SideInputs(Case):
    def test_an_embedding_by_position_by_keyword_or_as_a_constant(self):
        voice, mel, embedding = Voice(), torch.randn(1, 4, 50), torch.randn(1, 4)
        # With 4 frames, the embedding is as long as the signal.
        short = mel[..., :4]
        for example, options in [
            ((short, embedding), {}),
            ((short, {"embedding": embedding}), {"axis": 2}),
            ({"embedding": embedding, "mel": short}, {}),
            (short, {"constants": {"embedding": embedding.numpy()}}),
            ((short, torch.zeros(1, 4)), {"constants": {"embedding": embedding[0].tolist()}}),
        ]:
            pipeline = pl.from_torch(voice, example, **options)
            self.assertEqual(list(pipeline.inputs), ["mel"])
            self.assert_frames(pipeline.run(mel.mT), voice(mel, embedding))

    def test_every_kind_at_once_survives_saving(self):
        voice, mel, pitch = Voice(), torch.randn(1, 4, 50), torch.randn(1, 50, 1)
        sides = {
            "speaker": torch.tensor([7]),
            "reference": torch.randn(1, 4, 13),
            "scale": 0.5,
            "mode": "hard",
        }
        pipeline = pl.from_torch(voice, (mel[..., :10], sides | {"pitch": pitch[:, :10]}))
        with tempfile.TemporaryDirectory() as folder:
            pipeline.save(f"{folder}/voice.json")
            saved = pl.load(f"{folder}/voice.json")
        for each in pipeline, saved, pickle.loads(pickle.dumps(pipeline)):
            self.assert_frames(each.run({"mel": mel.mT, "pitch": pitch}), voice(mel, pitch=pitch, **sides))

    def test_a_constant_first_and_a_second_signal_at_another_rate(self):
        speaker, audio, control = torch.randn(1, 2), torch.randn(1, 2, 80), torch.randn(1, 2, 20)
        example = speaker, audio[..., :12], control[..., :3]
        pipeline = pl.from_torch(Conditioned(), example, rate={"audio": 400, "control": 100})
        found = pipeline.run({"audio": audio.mT, "control": control.mT})
        self.assert_frames(found, Conditioned()(speaker, audio, control))

    def test_a_reference_of_any_length_may_come_first(self):
        class Cloner(nn.Module):
            def forward(self, reference, x):
                return x * reference.mean(-1, keepdim=True)

        reference, x = torch.randn(1, 2, 30), torch.randn(1, 2, 50)
        self.assert_frames(pl.from_torch(Cloner(), (reference, x[..., :9])).run(x.mT), Cloner()(reference, x))

    def test_a_length_follows_the_clip(self):
        module, x = Masked(), torch.randn(1, 2, 70)
        for given, options in [
            (torch.tensor([12]), {}),
            (12, {}),
            (torch.tensor([9]), {"lengths": "lengths"}),
            ({"mask": torch.ones(1, 12, dtype=torch.bool)}, {"constants": {"mask": 1}}),
        ]:
            with self.subTest(given):
                self.assert_frames(
                    pl.from_torch(module, (x[..., :12], given), **options).run(x.mT), module(x, 70)
                )

    def test_a_length_that_is_not_the_examples_is_not_guessed_at(self):
        with self.assertRaisesRegex(pl.Error, "'lengths' is 9, and the example has 12 frames.*lengths="):
            pl.from_torch(Masked(), (torch.randn(1, 2, 12), torch.tensor([9])))

    def test_an_initial_state(self):
        module, x, state = Stateful(), torch.randn(1, 40, 3), (torch.randn(1, 1, 5), torch.randn(1, 1, 5))
        found = pl.from_torch(module, (x[:, :5], state)).run(x)
        y, (_, cell) = module(x, state)
        self.assert_frames(found["output_0"], y, 1)
        self.assert_frames(found["output_1_1"], cell, 0)

    def test_a_cache_in_front_of_the_signal(self):
        module, x, cache = Cached(), torch.randn(1, 2, 40), torch.randn(1, 2, 3)
        self.assert_frames(pl.from_torch(module, (x[..., :9], cache)).run(x.mT), module(x, cache))

    def test_state_that_is_fed_back_from_window_to_window(self):
        module, x, state = Stateful(), torch.randn(1, 40, 3), (torch.randn(1, 1, 5), torch.randn(1, 1, 5))
        feedback = {"state_0": "output_1_0", "state_1": "output_1_1"}
        pipeline = pl.from_torch(module, (x[:, :8], state), window=8, state=feedback, output_axis=1)
        self.assert_frames(pipeline.run(x), module(x, None)[0], 1)

    def test_a_constant_beside_a_window(self):
        voice, mel, embedding = Voice(), torch.randn(1, 4, 12), torch.randn(1, 4)
        found = pl.from_torch(voice, (mel[..., :6], embedding), window=6).run(mel.mT)
        self.assert_frames(found, torch.cat([voice(each, embedding) for each in mel.chunk(2, -1)]), 0)

    def test_windows_with_context_are_joined(self):
        voice, mel, embedding = Voice(), torch.randn(1, 4, 37), torch.randn(1, 4)
        pipeline = pl.from_torch(voice, (mel[..., :10], embedding), window=10, context=(2, 2))
        self.assert_frames(pipeline.run(mel.mT), voice(mel, embedding))

    def test_a_pipeline_may_begin_at_an_inner_tensor(self):
        class Speaker(nn.Module):
            def __init__(self):
                super().__init__()
                self.decoder = nn.Conv1d(4, 2, 3)

            def forward(self, text, tempo, embedding):
                latent = (text - tempo * text.mean(1, keepdim=True)).transpose(1, 2)
                return self.decoder(latent + embedding[..., None])

        module, latent, embedding = Speaker(), torch.randn(1, 4, 30), torch.randn(1, 4)
        example = torch.randn(1, 9, 4), torch.ones(1), embedding
        pipeline = pl.from_torch(module, example, from_="/Transpose_output_0")
        self.assert_frames(pipeline.run(latent.mT), module.decoder(latent + embedding[..., None]))

    def test_options_that_change_the_result_are_no_failed_check(self):
        conv, x = nn.Conv1d(32, 32, 3), torch.randn(1, 32, 30)
        found = pl.from_torch(conv, x, quantize="int8", max_frames=30).run(x.mT)
        self.assertTrue(1e-4 < np.abs(found - conv(x)[0].T.detach().numpy()).max() < 0.1)
        # The weights have the module's own names.
        found = pl.from_torch(conv, x, weights={"bias": conv.bias + 1}).run(x.mT)
        self.assert_frames(found, conv(x) + 1)

    def test_bad_calls(self):
        mel, embedding = torch.randn(1, 4, 9), torch.randn(1, 4)
        for example, options, message in [
            ((mel, embedding), {"constants": {"embeding": 1}}, "did you mean 'embedding'"),
            (
                (mel, embedding),
                {"constants": {"embedding": [1, 2]}},
                r"has 2 values, and the example's is \[1, 4\]",
            ),
            ((mel, embedding), {"axis": [2]}, "give an axis for each"),
            (mel, {"axis": 3}, r"no argument has time on axis 3 \(mel \[1, 4, 9\]\)"),
            (mel, {"window": 8}, "no argument has 8 frames"),
            (mel.numpy(), {}, "the example has no tensor"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(pl.Error, message):
                pl.from_torch(Voice(), example, **options)
