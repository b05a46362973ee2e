"""How `pulseline fit` shows its progress, in a plot and on a terminal."""

import os
import pty
import re
import signal
from xml.etree import ElementTree

from support.pipelines import save_pipeline
from support.signals import files, noise, save
from support.waiting import PATIENCE
from train.devices import filtered
from train.fitting import FIR, X, distance


def test_the_plot_has_both_curves(fit):
    fit(save_pipeline(FIR), X, filtered(X), "--steps", 100, "--plot", "loss.svg")
    lines = ElementTree.parse("loss.svg").findall(".//{*}polyline")
    training, held_out = ([float(p.split(",")[1]) for p in line.get("points").split()] for line in lines)
    assert (len(training), len(held_out)) == (20, 21)
    assert held_out == sorted(held_out) and held_out[0] < held_out[-1]


def test_a_terminal_shows_the_loss_and_ctrl_c_keeps_the_best_weights(pulseline, run):
    y = save("y.npy", filtered(save("x.npy", X)) + noise(2000, seed=3) / 100)
    ours, theirs = pty.openpty()
    endless = ["--steps", 2_000_000_000, "--patience", 2_000_000_000]
    words = ["fit", save_pipeline(FIR), "--input", "x.npy", "--target", "y.npy", "-o", "out.json", *endless]
    with pulseline.start(*words, stderr=theirs) as process:
        try:
            os.close(theirs)
            shown = b""
            while not re.search(rb"\[[# ]+\].*loss \S+, best \S+e-0[56]", shown):
                shown += os.read(ours, 1000)
            process.send_signal(signal.SIGINT)
            assert b"until interrupted" in process.stdout.read()
            assert process.wait(PATIENCE) == -signal.SIGINT
        finally:
            process.kill()
            os.close(ours)
    assert distance(run("out.json", X), y) < 0.05
    assert not [name for name in files() if name.startswith(".")]
