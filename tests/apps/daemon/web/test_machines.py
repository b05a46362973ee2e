"""The dashboard as someone who watches machines uses it."""

import numpy as np
import pytest
from support.pipelines import pipeline, write

PUMP = pipeline(
    [{"name": "level", "op": "moving_rms", "size": 2}, {"name": "shaking", "op": "segments", "on": 1}],
    100,
    ["x", "y"],
    outputs=["level", "shaking"],
)
AXIS = """return Chart.getChart([...document.querySelectorAll(".lane canvas")].at(-1)).scales.x.max"""
# Notes the waits that the page asks for. A clock would also count the time that a busy machine takes.
WAITS = """const start = window.setTimeout;
window.waits = [];
window.setTimeout = (task, wait) => (window.waits.push(wait), start(task, wait))"""


def test_an_alarm_from_the_broker_is_looked_for_twice_a_second_and_shows_first(site, browser):
    daemon = site.serve(PUMP)
    client = site.client()
    client.key("calm").send([[0.5, 0.25]] * 2).frames(2)
    key = client.key("loose").send([[0, 0]] * 2)
    browser.open(daemon, "streams").find("a", "loose")
    browser.find(".streams .last", "x 0.5, y 0.25")
    assert browser.texts(".streams a") == ["calm", "loose"]

    browser.run(WAITS)
    key.send([[0, 3]] * 2)
    browser.find(".streams .alarm", "shaking: y")
    assert browser.texts(".streams a") == ["loose", "calm"]
    key.send([[0, 0]] * 2)
    browser.until(lambda: browser.texts(".streams .alarm") == [])
    assert 0 < browser.run("return Math.max(...window.waits)") <= 500


def test_the_scope_has_legends_and_open_alarms_and_follows_a_key_to_its_next_stream(site, browser):
    daemon = site.serve(PUMP)
    key = site.client().key().send_at(0, [[3, 0]] * 5)
    key.wait_for("active")
    browser.open(daemon, f"streams/{daemon.streams()[0]['id']}").find(".events .alarm", "shaking: x")
    assert browser.texts(".lane .key") == ["x", "y"] * 2

    key.send_at(0, [[0, 4]] * 5)
    browser.find(".events .alarm", "shaking: y")
    assert browser.driver.current_url.endswith(f"/streams/{daemon.streams()[0]['id']}")


def test_a_spectrum_is_drawn_against_hertz_and_a_slow_signal_gets_a_long_window(serve, browser):
    spectrum = pipeline([{"op": "stft", "size": 100}, {"op": "magnitude"}], 1000)
    daemon = serve(write("p.json", spectrum), write("slow.json", pipeline([{"op": "abs"}], 1)))
    stream = daemon.open(key="k")
    browser.open(daemon, f"streams/{stream.wait_for('ready')['id']}").find(".lane", "output")
    stream.send(np.sin(2 * np.pi * 120 * np.arange(2000) / 1000))
    browser.find(".reading", "at 120 Hz")
    assert browser.run(AXIS) == 500

    slow = daemon.open("slow", key="k")
    browser.open(daemon, f"streams/{slow.wait_for('ready')['id']}").find(".lane", "1 Hz")
    slow.send(np.ones(5))
    browser.until(lambda: browser.run(AXIS) == pytest.approx(300))


def test_the_legend_of_spectra_names_their_channels(serve, browser):
    nodes = [{"op": "select", "channels": [2, 0]}, {"op": "stft", "size": 100}, {"op": "magnitude"}]
    daemon = serve(write("p.json", pipeline(nodes, 1000, ["x", "y", "z"])))
    stream = daemon.open(key="k")
    browser.open(daemon, f"streams/{stream.wait_for('ready')['id']}").find(".lane", "output")
    assert browser.texts(".lane .key") == ["x", "y", "z", "z", "x"]


def test_a_card_shows_the_op_as_it_was_written(serve, browser):
    daemon = serve(write("p.json", pipeline([{"op": "norm"}, {"op": "delay", "frames": 2}], 100, 3)))
    browser.open(daemon, "pipelines/p").find("span.op", "norm")
    assert browser.texts("span.op") == ["input", "norm", "delay", "output"]
