"""Trying a pipeline in the page, with files and with the microphone."""

from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys
from support.command import tool
from support.offline import same_bits
from support.paths import EXAMPLES
from support.pipelines import pipeline, write
from support.signals import load_wav, noise, save

GAIN = pipeline([{"name": "y", "op": "mul", "value": "$gain"}], rate=16000, parameters={"gain": 0.5})
# Notes the peak of each piece of sound that the page starts.
EAVESDROP = """
const {start} = AudioBufferSourceNode.prototype;
window.heard = [];
AudioBufferSourceNode.prototype.start = function (when) {
    heard.push(Math.max(...this.buffer.getChannelData(0)));
    start.call(this, when);
};
"""


def test_dropped_audio_gives_what_run_gives_and_can_be_heard(pulseline, serve, browser):
    daemon = serve(write("p.json", GAIN))
    save("x.wav", noise(44100), rate=44100)
    browser.open(daemon).drop("x.wav")
    pulseline("run", "p.json", "x.wav", "--resample", "-o", "expected.wav")
    rate, expected = load_wav("expected.wav")
    found = load_wav(browser.save("y.wav"))
    assert found[0] == rate and same_bits(found[1], expected)
    assert browser.texts(".files") == ["x.wav1 s at 44.1 kHz, resampled to 16 kHz"]
    upper, lower = np.array(browser.until(lambda: all(traces := browser.traces(1)) and traces))
    assert (upper[:, 1].max(), lower[:, 1].min()) == (expected.max(), expected.min())

    audio = browser.find("audio")
    audio.send_keys(Keys.SPACE)
    browser.until(lambda: audio.get_property("currentTime") > 0)
    assert audio.get_property("duration") == 1

    browser.find(".lanes").send_keys("+", "+", Keys.RIGHT)
    browser.until(lambda: browser.traces(1)[0][0][0] == pytest.approx(0.4375, abs=0.001))
    browser.find(".slider [type=number]").send_keys(Keys.CONTROL, "a", Keys.NULL, "4", Keys.ENTER)
    assert same_bits(load_wav(browser.save("y.wav"))[1], 8 * expected)
    assert browser.find("[type=range]").get_property("max") == "10"

    # The daemon has no decoder for AAC, and the browser does.
    tool("ffmpeg", "-i", "x.wav", "-ac", 2, "x.m4a")
    browser.choose("x.m4a")
    browser.find(".notice", "2 channels were mixed")
    assert len(load_wav(browser.save("y.wav"))[1]) == pytest.approx(16000, abs=800)


def test_a_sensors_table_gives_its_events_and_a_bad_one_is_explained(pulseline, serve, browser):
    daemon = serve()
    browser.open(daemon, "pipelines/steps")
    Path("bad.csv").write_text("x,y,z\n1,2,3\n4,five,6\n")
    browser.drop("bad.csv")
    assert "line 3" in browser.find(".notice.error", "bad.csv").text
    assert "Use the microphone" not in browser.texts("button")
    save("stereo.wav", noise(100, 2))
    browser.drop("stereo.wav")
    browser.find(".notice.error", "it has 2 channels, and the input “acceleration” takes 3 channels")

    t = np.arange(500) / 50
    rows = [f"{time};7;0;0;{9.8 + 2 * np.sin(4 * np.pi * time):.4f}".replace(".", ",") for time in t]
    Path("walk.csv").write_text("\ufeffTime (s);battery;x;y;z\r\n" + "\r\n".join(rows), newline="")
    browser.drop("walk.csv")
    browser.find(".notice.error", "takes 3 channels; choose them under Columns")
    browser.find("label", "Columns").click()
    browser.type("x,y,z", Keys.ENTER)
    browser.find(".files", "10 s at 50 Hz")
    found = np.loadtxt(browser.save("step.csv"), delimiter=",", skiprows=1)
    flags = ["--columns", "x,y,z", "--resample"]
    pulseline("run", EXAMPLES / "steps.json", "walk.csv", *flags, "-o", "expected.csv")
    assert len(found) == 20 and np.allclose(found, np.loadtxt("expected.csv", delimiter=",", skiprows=1))
    browser.find(".events", "20 events")

    browser.press("Loop it live")
    browser.find(".streams td", "websocket")
    browser.find("nav a", "overdrive").click()
    browser.until(lambda: daemon.streams() == [])


def test_several_inputs_and_wide_or_single_frames(pulseline, serve, browser):
    nodes = [
        {"name": "slow", "op": "max_pool", "size": 2, "inputs": ["a"]},
        {"name": "sum", "op": "add", "inputs": ["slow", "b"]},
        {"name": "top", "op": "global_max_pool", "inputs": ["a"]},
    ]
    inputs = {"a": {"channels": 1, "rate": 200}, "b": {"channels": 20, "rate": 100}}
    daemon = serve(write("p.json", pipeline(nodes, inputs=inputs, outputs=["sum", "top"])))
    a, b = save("a.npy", noise(200)), save("b.npy", noise(100, 20))
    a[7] = 1.5
    save("a.npy", a)
    browser.open(daemon).drop("a.npy", "b.npy")
    found = np.loadtxt(browser.save("sum.csv"), delimiter=",", skiprows=1)
    assert same_bits(found, a.reshape(100, 2).max(axis=1, keepdims=True) + b)
    browser.find(".lane:last-child .reading", "1.5")
    assert browser.find(".lane:nth-child(3) canvas").accessible_name == "Spectrogram of sum"


def test_the_microphone_is_seen_heard_and_changed_by_a_slider(serve, browser):
    daemon = serve(write("p.json", GAIN))
    browser.open(daemon).run(EAVESDROP)
    browser.press("Use the microphone")
    browser.press("Listen")

    def hears(level):
        return browser.run("return heard.at(-1)") == pytest.approx(level, rel=0.05)

    browser.until(lambda: hears(0.125))
    browser.find("[type=range]").send_keys(Keys.END)
    browser.until(lambda: hears(0.25))
    assert daemon.streams()[0]["parameters"] == {"gain": 1}
    browser.until(lambda: max(y for _, y in browser.traces(1)[0]) == pytest.approx(0.25, rel=0.15))

    browser.press("Stop")
    rate, y = load_wav(browser.save("y.wav"))
    assert np.abs(np.fft.rfft(y[:, 0])).argmax() * rate / len(y) == pytest.approx(1000, rel=0.02)
    browser.until(lambda: daemon.streams() == [])
