"""Other clients' streams: their table, their scope and their sliders."""

import re

import numpy as np
import pytest
from selenium.webdriver import Keys
from support.pipelines import pipeline, write

# The frequency of the lightest pixel in one column of the first lane.
LOUDEST = """
const chart = Chart.getChart(document.querySelector(".lane canvas")), {top, height} = chart.chartArea;
const {data} = chart.ctx.getImageData(chart.scales.x.getPixelForValue(arguments[0]), top + 1, 1, height - 2);
const greens = data.filter((_, at) => at % 4 === 1);
return chart.scales.y.getValueForPixel(top + 1.5 + greens.indexOf(Math.max(...greens)));
"""


def test_a_stream_of_events_shows_its_input_load_and_latency(serve, browser):
    daemon = serve(write("p.json", pipeline([{"name": "knock", "op": "peaks", "height": 0.5}], rate=50)))
    stream, _ = daemon.open(key="door"), daemon.open(key="window")
    browser.open(daemon, "streams").find("a", "window")
    browser.find("[type=search]").send_keys("DOO")
    assert browser.texts(".streams a") == ["door"]
    browser.find("a", "door").click()
    browser.find(".lane", "input")

    x = np.zeros(300)
    x[[50, 175]] = [0.75, 2]
    stream.send(x)
    browser.find(".events", "2 events")
    assert browser.texts(".events td") == ["knock", "3.500 s", "2", "knock", "1.000 s", "0.75"]
    assert np.allclose(browser.traces(0)[0], np.stack([np.arange(300) / 50, x], axis=1))
    browser.find(".streams td", "6 s")
    load, latency = browser.texts(".streams td")[-2:]
    assert re.fullmatch(r"[\d.]+%", load) and re.fullmatch(r"[\d.]+ m?s", latency)

    browser.press("Pause")
    stream.send(np.zeros(600))
    browser.find(".streams td", "18 s")
    assert browser.traces(0)[0][-1][0] < 6
    browser.press("Pause")
    browser.until(lambda: (points := browser.traces(0)[0]) and points[-1][0] > 17)
    stream.finish()
    browser.find(".notice", "has ended")


def test_a_watched_stream_has_a_spectrogram_and_obeys_its_slider(serve, browser):
    gain = pipeline([{"op": "mul", "value": "$gain"}], parameters={"gain": 0.5})
    daemon = serve(write("p.json", gain))
    stream = daemon.open(key="k")
    browser.open(daemon, f"streams/{stream.wait_for('ready')['id']}", scheme="dark")
    browser.find("[type=range]").send_keys(Keys.END)
    change = stream.wait_for("set")
    assert (change["name"], change["value"], change["ramp"]) == ("gain", 1, 160)

    browser.press("Spectrogram")
    for count, (pitch, time) in enumerate([(300, 0.25), (2000, 0.75)], 1):
        stream.send(np.sin(2 * np.pi * pitch * np.arange(4000) / 8000)).wait_for_values(4000 * count)
        browser.until(lambda p=pitch, t=time: browser.run(LOUDEST, t) == pytest.approx(p, rel=0.15))
