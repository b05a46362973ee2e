"""Bad calls of `pulseline fit`, and the files that they leave alone."""

import os
import re
from pathlib import Path

import pytest
from support.pipelines import save_pipeline
from support.signals import files, noise
from train.devices import shaped
from train.fitting import FIR, LOWPASS, X

REFUSALS = {
    "lengths": (FIR, X, X[:-5], [], "y.npy: the lengths differ: it has 1995 frames.* 2000 .*--align"),
    "no padding": ([{"op": "conv", "weights": shaped(1, 1, 3)}], X, X, [], "lengths differ.*causal"),
    "silent target": (FIR, X, 0 * X, [], "y.npy: it is silent"),
    "silent input": (FIR, 0 * X + 0.1, X, [], "x.npy: it is silent"),
    "empty": (FIR, X[:0], X, [], "x.npy: it is empty"),
    "channels": (FIR, X, noise(2000, 3), [], r"y.npy: its frames are \[3\]"),
    "unpaired": (FIR, noise(2000, 2), X, [], "y.npy: it has 1 channel.* 2 from x.npy"),
    "two takes": (FIR, X, X, ["--input", "x.npy"], "2 files for 1 input.*end to end"),
    "unrelated": (FIR, X, noise(2000, seed=5), ["--align"], "no latency stands out"),
    "all latency": (FIR, X, X, ["--latency", 2000], "no frame is left.*latency of 2000"),
    "all held out": (FIR, X, X, ["--held-out", 0.9999], "all of it is held out"),
    "no weights": ([{"op": "tanh"}], X, X, [], "no weights to train"),
    "all frozen": (FIR, X, X, ["--freeze", "eq"], "no weights are left"),
    "misspelt node": (FIR, X, X, ["--train", "qe"], "--train: 'qe'.*did you mean 'eq'"),
    "no gradient": (
        [*FIR, LOWPASS | {"name": "tone"}, {"name": "level", "op": "mul", "value": 1}],
        X,
        X,
        [],
        r"node 'tone' \(iir\): it has no gradient.*--train.*: 'level.value'$",
    ),
    "NaN at the start": ([*FIR, {"op": "log"}], X, X, [], "NaN or infinity before any training"),
    "loss": (FIR, X, X, ["--loss", "l1"], "'mse' or 'esr'"),
    "learning rate": (FIR, X, X, ["--learning-rate", "nan"], "--learning-rate.*above 0"),
    "two latencies": (FIR, X, X, ["--align", "--latency", 3], "one of the two"),
    "not JSON": (FIR, X, X, ["-o", "out.wav"], "ends in .json"),
    "not SVG": (FIR, X, X, ["--plot", "loss.png"], "a plot is an SVG"),
    "no folder": (FIR, X, X, ["-o", "nowhere/out.json"], "create its folder"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_call_is_refused_and_writes_nothing(fit, name):
    nodes, x, y, flags, message = REFUSALS[name]
    assert re.search(message, fit(save_pipeline(nodes), x, y, *flags, status=2).stderr)
    assert files() == ["pipeline.json", "x.npy", "y.npy"]


def test_no_original_is_overwritten(fit):
    fit(save_pipeline(FIR), X, X, "--steps", 5)
    os.rename("out.json", "start.json")
    os.symlink("start.json", "link.json")
    before = {name: Path(name).read_bytes() for name in files()}
    for output, original in (
        ("./start.json", "start"),
        ("link.json", "link"),
        ("out.json", "out.safetensors"),
    ):
        error = fit("start.json", X, X, "-o", output, status=2).stderr
        assert original in error and "would replace" in error
    assert {name: Path(name).read_bytes() for name in files()} == before


def test_a_loss_that_diverges_is_a_failure_with_a_remedy(fit):
    error = fit(save_pipeline(FIR), X, X, "--learning-rate", 1e6, status=1).stderr
    assert re.search(r"diverged at step \d+; lower --learning-rate", error)
    assert files() == ["pipeline.json", "x.npy", "y.npy"]
