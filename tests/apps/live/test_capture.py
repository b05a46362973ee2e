"""A sound card as the source of the daemon's streams."""

from pathlib import Path

import numpy as np
import pytest
from apps.live.studio import BLOCK, RATE, card_streams, clicks, noise, watch
from support.offline import offline, same_bits
from support.pipelines import pipeline, write
from support.waiting import until

CARD = ("--backend", "jack", "--device", "microphone")
PEAKS = pipeline([{"name": "click", "op": "peaks", "height": 0.4}], RATE)


def test_each_pipeline_and_channel_gets_a_stream_whose_events_reach_watchers(studio, serve):
    stereo = pipeline([{"op": "conv", "weights": [[[1], [-1]]]}, *PEAKS["nodes"]], RATE, channels=2)
    files = write("p.json", PEAKS), write("both.json", stereo)
    daemon = serve(*files, "--capture", "p/hall", "--capture", "both", *CARD, "--channels", "1,2")
    watchers = {name: watch(daemon, stream) for name, stream in card_streams(daemon, 3).items()}
    studio.play(clicks(100, 3000), np.pad(clicks(2000), (0, 1000)))
    start = watchers["p/hall-1"].wait_for("event")["frame"] - 100
    for name, frames in {"p/hall-1": [100, 3000], "p/hall-2": [2000], "both/card": [100, 3000]}.items():
        watchers[name].wait_for("event", len(frames))
        assert [event["frame"] - start for event in watchers[name].events()] == frames


def test_events_and_slow_signals_are_published_but_not_sound(studio, site):
    nodes = [
        {"name": "click", "op": "peaks", "height": 0.4},
        {"name": "level", "op": "max_pool", "inputs": ["x"], "size": 4800},
        {"name": "sound", "op": "tanh", "inputs": ["x"]},
    ]
    description = pipeline(nodes, RATE, outputs={node["name"]: node["name"] for node in nodes})
    hall = site.client().key("hall")
    daemon = site.serve(description, "--capture", "p/hall", *CARD)
    card_streams(daemon)
    hall.send([[0.9]])
    until(lambda: any("fed by the daemon itself" in error["message"] for error in hall.got("errors")))

    studio.play(clicks(100, 3000))
    until(lambda: any([0.5625] in message["frames"] for message in hall.got("out")))
    hall.wait_for("events", 2)
    first, second = hall.got("events")
    assert (first["value"], second["value"], second["frame"] - first["frame"]) == (0.5, 0.5625, 2900)
    assert hall.got("outputs/sound") == []


def test_a_resampled_capture_is_recorded_whole_and_replays(pulseline, studio, serve):
    slower = pipeline([{"op": "tanh"}], 16000)
    daemon = serve(write("p.json", slower), "--capture", "p", *CARD, "--record", "takes")
    card_streams(daemon)
    x = noise(50 * BLOCK)
    studio.play(np.append(x, 0))
    [take] = until(lambda: list(Path("takes/p").glob("*-card/input.f32le")))
    until(lambda: x.tobytes() in take.read_bytes())
    assert daemon.stop() == 0
    pulseline("run", take.parent, "-o", "replay.npy")
    wanted = offline(pulseline, slower, np.fromfile(take, "<f4"), "--rate", RATE, "--resample")
    assert same_bits(np.load("replay.npy"), wanted)


def test_a_capture_follows_every_reload(studio, serve):
    daemon = serve(write("p.json", PEAKS), "--capture", "p", *CARD)
    first = card_streams(daemon)["p/card"]
    watcher = watch(daemon, first)
    daemon.put("p", pipeline([{"op": "peaks", "height": 0.1}], RATE))
    watcher.wait_for("reload")

    # With other ports it cannot carry on, so the stream ends and another begins.
    daemon.put("p", pipeline([{"op": "tanh"}], RATE))
    watcher.wait_for("end")
    second = card_streams(daemon)["p/card"]
    assert second["id"] != first["id"] and second["revision"] == 3

    daemon.request("DELETE", "/v1/pipelines/p", status=204)
    until(lambda: "pipeline 'p' cannot hear the sound card" in daemon.log)
    daemon.put("p", PEAKS, status=201)
    card_streams(daemon)


def test_no_client_can_take_a_captures_key(studio, serve):
    daemon = serve(write("p.json", PEAKS), "--capture", "p", *CARD)
    before = card_streams(daemon)["p/card"]
    assert "fed by the daemon itself" in daemon.refusal(key="card")[1]
    assert card_streams(daemon)["p/card"]["id"] == before["id"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--capture q", "no pipeline is called 'q'"),
        ("--capture p/a+b", "'a+b' cannot be a key"),
        ("--capture p --capture p/card", "p/card is given twice"),
        ("--capture p --channels 3", "has no input channel 3"),
        ("--device system", "requires --capture"),
    ],
)
def test_bad_flags_stop_the_daemon(pulseline, jackd, words, message):
    flags = ["--listen", "127.0.0.1:0", "--backend", "jack", *words.split()]
    assert message in pulseline("serve", write("p.json", PEAKS), *flags, status=2).stderr
