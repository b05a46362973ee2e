"""What `live` plays and prints."""

import json
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import conv
from apps.live.studio import BLOCK, RATE, STUDIO, clicks, noise
from support.offline import offline, offline_events, same_bits
from support.paths import EXAMPLES
from support.pipelines import pipeline, write
from support.waiting import until

LOOKS_AHEAD = {"op": "conv", "weights": [[[0, 1, 0]]], "dilation": 333, "padding": [333, 333]}
PEAKS = pipeline([{"name": "click", "op": "peaks", "height": 0.4}], RATE)


def resampled(description):
    """The same pipeline as it must be written to take and give the card's rate."""
    inner = {"op": "resample", "rate": description["inputs"]["x"]["rate"]}
    return pipeline([inner, *description["nodes"], {"op": "resample", "rate": RATE}], RATE)


STRIDED = [conv(9, [4, 4], stride=4), {"op": "tanh"}, conv(8, [2, 2], 1, op="conv_transpose", stride=4)]
SLOWER = pipeline([conv(5, [2, 2]), {"op": "tanh"}], 16000)


@pytest.mark.parametrize(
    ("description", "reference", "memory"),
    [
        pytest.param(EXAMPLES / "overdrive.json", None, 150 * BLOCK, id="example"),
        pytest.param(pipeline(STRIDED, RATE), None, BLOCK, id="strides"),
        pytest.param(pipeline([conv(5, [2, 2])], RATE, dtype="float64"), None, BLOCK, id="float64"),
        pytest.param(SLOWER, resampled(SLOWER), 4 * BLOCK, id="resampled"),
    ],
)
def test_the_speaker_gets_the_bits_of_run_delayed(pulseline, studio, live, description, reference, memory):
    live(description if isinstance(description, Path) else write("p.json", description), *STUDIO)
    # The session has had an unknown amount of silence. After `memory` frames more, that makes no difference.
    x = np.concatenate([np.zeros(memory, np.float32), noise(60 * BLOCK)])
    heard = studio.play(x).heard(len(x) + BLOCK)[BLOCK:]
    wanted = offline(pulseline, reference or description, x, "--delayed", "--pulse", BLOCK)[: len(x)]
    assert np.abs(heard).max() > 0.1
    assert same_bits(heard[memory:], np.broadcast_to(wanted.reshape(len(x), -1), heard.shape)[memory:])


@pytest.mark.parametrize(
    ("node", "rate"),
    [({"op": "mul", "value": 1}, RATE), (LOOKS_AHEAD, RATE), (LOOKS_AHEAD, 44100)],
    ids=["prompt", "lookahead", "resampled"],
)
def test_the_latency_reported_is_the_one_measured(studio, live, node, rate):
    session = live(write("p.json", pipeline([node], rate)), *STUDIO)
    heard = studio.play(clicks(1000)).heard(4000)
    total, *parts = session.latency()
    assert np.argmax(heard[:, 0]) - 1000 == total == sum(parts)
    assert ("resampled to" in session.log) == (rate != RATE)


def test_the_latency_includes_what_the_device_declares(live):
    session = live(write("p.json", pipeline([LOOKS_AHEAD], RATE)))
    # The dummy back end declares a period each way.
    assert session.latency() == [333 + 3 * BLOCK, 333, BLOCK, 2 * BLOCK]


@pytest.mark.parametrize(
    ("channels", "flags", "mix"),
    [
        pytest.param(1, [], [[2, 2], [0, 0]], id="mono is heard in both ears"),
        pytest.param(1, ["--channels", "2", "--output-channels", "2"], [[0, 0], [0, 2]], id="one of each"),
        pytest.param(1, ["--channels", "2,1"], [[0, 2], [2, 0]], id="mono runs once a channel"),
        pytest.param(2, [], [[2, 0], [0, 2]], id="stereo"),
        pytest.param(2, ["--channels", "2"], [[0, 0], [2, 2]], id="one channel feeds both"),
    ],
)
def test_channels(studio, live, channels, flags, mix):
    description = pipeline([{"op": "mul", "value": "$gain"}], RATE, channels, parameters={"gain": 1})
    live(write("p.json", description), *STUDIO, "--set", "gain=2", *flags)
    x = np.stack([noise(5 * BLOCK), noise(5 * BLOCK, 1)], axis=1)
    assert np.array_equal(studio.play(*x.T).heard(len(x) + BLOCK)[BLOCK:], x @ mix)


def test_events_are_printed_as_they_happen(pulseline, studio, live):
    session = live(write("p.json", PEAKS), "--device", "micro")
    x = clicks(100, 3000, 3500)
    studio.play(x)
    until(lambda: len(session.lines) == 3)
    found = [json.loads(line) for line in session.stop().lines]
    silence = np.zeros(found[0]["frame"] - 100, np.float32)
    assert len(silence) % BLOCK == 0
    assert found == offline_events(pulseline, PEAKS, np.concatenate([silence, x, [0]]), "click")


def test_it_plays_and_prints_at_once_and_an_open_span_is_printed_at_the_end(studio, live):
    nodes = [
        {"name": "loud", "op": "segments", "on": 0.4},
        {"name": "y", "op": "mul", "inputs": ["x"], "value": 2},
    ]
    description = pipeline(nodes, RATE, outputs={"loud": "loud", "y": "y"})
    session = live(write("p.json", description), *STUDIO, "--output-format", "csv")
    assert studio.play([0.5]).heard(10 * BLOCK)[-1, 0] == 1
    assert session.lines == ["frame,time,end,value"]
    _, start, end, _ = map(float, session.stop().lines[1].split(","))
    assert end - start >= 8 * BLOCK / RATE
    assert "stopped after" in session.log


def test_a_segment_is_told_as_it_begins(studio, live):
    session = live(write("p.json", pipeline([{"name": "loud", "op": "segments", "on": 0.4}], RATE)), *STUDIO)
    studio.play([0.5])
    onset = json.loads(until(lambda: session.lines)[0])
    assert (onset["type"], onset["output"], onset["active"]) == ("active", "loud", True)
    _, end, event = map(json.loads, session.stop().lines)
    assert (end["active"], event["frame"]) == (False, onset["frame"])
    assert end["time"] == pytest.approx(event["end"], abs=1e-6)


def test_a_slow_signal_is_printed_as_a_table(studio, live):
    session = live(
        write("p.json", pipeline([{"name": "level", "op": "max_pool", "size": 480}], RATE)), *STUDIO
    )
    studio.play(clicks(0, 960))
    until(lambda: "0.5625" in session.lines)
    assert [line for line in session.lines if line != "0"] == ["level", "0.5", "0.5625"]
