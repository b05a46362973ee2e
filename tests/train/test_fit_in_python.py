import _thread
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.pipelines import save_pipeline
from support.signals import noise, save
from train.devices import filtered, lagged, save_nam, save_onnx, shaped

import pulseline as pl

X = noise(3000)
FIR = {"name": "eq", "op": "fir", "taps": shaped(16)}


def blank(*nodes):
    return pl.load({"inputs": {"x": {"channels": 1}}, "nodes": list(nodes or [FIR])})


def test_fit_returns_a_trained_pipeline_and_leaves_the_first_as_it_was():
    first, new = blank(), noise(200, seed=1)
    trained = first.fit(X[:, 0], lagged(filtered(X), 30)[:, 0], align=True)
    np.testing.assert_allclose(trained.run(new), filtered(new), atol=1e-4)
    assert not first.run(new).any() and first.training is None
    training = trained.training
    assert (training.latency, training.interrupted) == (30, False)
    assert training.loss == training.curve["held_out"].min() < 1e-10
    assert training.curve["step"][-1] == training.steps
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(trained)).run(new), trained.run(new))


def test_the_result_is_the_commands(pulseline):
    pipeline = save_pipeline([{"op": "conv", "weights": shaped(1, 1, 8), "bias": 0, "padding": "causal"}])
    y = save("y.npy", filtered(save("x.npy", X)))
    flags = ["--steps", 50, "--seed", 5, "--loss", "esr", "--pre-emphasis", 0.5]
    pulseline("fit", pipeline, "--input", "x.npy", "--target", "y.npy", "-o", "command.json", *flags)
    pl.load(pipeline).fit(X.T, y.T, steps=50, seed=5, loss="esr", pre_emphasis=0.5).save("python.json")
    assert Path("python.safetensors").read_bytes() == Path("command.safetensors").read_bytes()


@pytest.mark.parametrize("save_model", [save_onnx, save_nam])
def test_a_model_is_trained_and_saved_even_once_its_file_is_gone(tmp_path, monkeypatch, save_model):
    monkeypatch.chdir(tmp_path)
    y = pl.load(save_model("device", head=[0.9, -0.4])).run(X)
    path = save_model("model")
    trained = pl.load(path).fit(X, y, train="*head", learning_rate=0.03, batch=4)
    trained.save("beside.json")
    np.testing.assert_allclose(pl.load("beside.json").run(X), y, atol=1e-3)
    with pytest.raises(pl.Error, match="would replace a file of the original"):
        pl.load("beside.json").save("beside.json")
    os.remove(path)
    trained.save("alone.json")
    np.testing.assert_array_equal(pl.load("alone.json").run(X), trained.run(X))


def test_arrays_that_are_frozen_are_saved_too(tmp_path):
    cabinet = np.r_[1, np.zeros(30)]
    trained = blank(FIR, {"name": "cabinet", "op": "fir", "taps": cabinet}).fit(
        X, filtered(X), freeze="cabinet"
    )
    trained.save(tmp_path / "out.json")
    np.testing.assert_allclose(pl.load(tmp_path / "out.json").run(X), filtered(X), atol=1e-4)


def test_a_poor_result_comes_with_a_warning():
    with pytest.warns(RuntimeWarning, match="ratio is still 0.9.*`align`"):
        blank().fit(X, filtered(X), steps=5)


def test_ctrl_c_returns_the_best_so_far():
    def progress(step, loss):
        if loss < 1e-4:
            _thread.interrupt_main()

    y = filtered(X) + noise(3000, seed=3) / 100
    trained = blank().fit(X, y, steps=2_000_000_000, patience=2_000_000_000, progress=progress)
    assert trained.training.interrupted
    np.testing.assert_allclose(trained.run(X), y, atol=0.05)


@pytest.mark.parametrize(
    ("y", "settings", "kind", "message"),
    [
        (X[:-1], {}, pl.Error, "y: the lengths differ.*`align`"),
        (X * np.nan, {}, pl.Error, "y: frame 0 has a NaN"),
        (0 * X, {}, pl.Error, "y: it is silent"),
        ({"wet": X}, {}, pl.Error, "wet"),
        (X, {"learning_rate": 1e6}, pl.Error, "diverged.*`learning_rate`"),
        (X, {"held_out": 1}, pl.Error, "`held_out`"),
        (X, {"seed": -1}, pl.Error, "`seed`"),
        (X, {"step": 5}, TypeError, "did you mean 'steps'"),
        (X, {"steps": "many"}, TypeError, "steps cannot be 'many'"),
    ],
)
def test_a_bad_call_names_the_keyword(y, settings, kind, message):
    with pytest.raises(kind, match=message):
        blank().fit(X, y, **settings)
