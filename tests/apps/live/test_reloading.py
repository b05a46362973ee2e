"""Saving the pipeline while `live` plays a steady level, on which any click would show."""

import json
from pathlib import Path

import numpy as np
from apps.live.studio import BLOCK, RATE, STUDIO
from support.pipelines import pipeline, write

FADE = 960


def gain(value, lookahead=0):
    weights = [[[value] + [0] * lookahead]]
    return pipeline([{"op": "conv", "weights": weights, "padding": [0, lookahead]}], RATE)


def start(studio, live, description):
    session = live(write("p.json", description), *STUDIO)
    studio.play([0.5]).heard(4 * BLOCK)
    return session


def turning_points(studio):
    """The levels between which the sound has moved. It must have moved smoothly."""
    level = studio.heard_until(2 * BLOCK)[2 * BLOCK :, 0]
    steps = np.diff(level)
    assert np.abs(steps).max() <= 1.001 * np.abs(level).max() / FADE
    direction = np.sign(steps)
    turns = level[1:-1][direction[1:] != direction[:-1]]
    return [level[0], *turns[np.diff(turns, prepend=level[0]) != 0]]


def test_each_way_of_saving_crossfades(studio, live):
    session = start(studio, live, gain(1))

    write("p.json", gain(0.5))
    session.wait_for("reloaded", 1)

    Path(write("p.json.tmp", gain(0.75))).rename("p.json")
    session.wait_for("reloaded", 2)

    Path("p.json").rename("p.json~")
    with open("p.json", "w", newline="") as file:
        for line in ("\ufeff" + json.dumps(gain(0.25), indent=1)).splitlines():
            print(line, end="\r\n", file=file, flush=True)
    session.wait_for("reloaded", 3)

    assert turning_points(studio) == [0.5, 0.25, 0.375, 0.125]


def test_another_delay_fades_out_and_in(studio, live):
    session = start(studio, live, gain(1))
    write("p.json", gain(0.5, lookahead=100))
    assert session.wait_for("reloaded").latency() == [100 + BLOCK, 100, BLOCK, 0]
    assert turning_points(studio) == [0.5, 0, 0.25]


def test_a_broken_file_leaves_the_sound_running(studio, live):
    session = start(studio, live, gain(1))
    broken = {
        '{"version": 1, "inputs": {': "line 1",
        json.dumps(pipeline([{"op": "tahn"}], RATE)): "did you mean 'tanh'",
        json.dumps(
            pipeline([{"op": "tanh"}], RATE, channels=1) | {"nodes": [{"op": "peaks"}]}
        ): "start again",
        json.dumps(pipeline([{"op": "mul", "value": "weights.npy"}], RATE)): "weights.npy",
    }
    for text, message in broken.items():
        Path("p.json").write_text(text)
        session.wait_for(message)
    assert "reloaded" not in session.log
    assert np.all(studio.heard_until(BLOCK)[BLOCK:] == 0.5)

    # The files that the pipeline names are watched too, even one that is still missing.
    for count, value in enumerate([0.5, 0.75], 1):
        np.save("weights.npy", np.float32([value]))
        session.wait_for("reloaded", count)
    assert turning_points(studio) == [0.5, 0.25, 0.375]
