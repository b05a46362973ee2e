"""The static page, as a visitor uses it."""

from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support.pipelines import save_pipeline, smoother
from support.signals import noise, save
from web.built import SITE, needs_web_build

pytestmark = needs_web_build

DROP = """
const dataTransfer = new DataTransfer();
for (const name of arguments[0]) {
  const blob = await (await fetch(encodeURIComponent(name))).blob();
  dataTransfer.items.add(new File([blob], name, {type: blob.type}));
}
document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
"""
# The share of a scope's height that its newest columns span.
SWING = """
const canvas = document.getElementById(arguments[0]), {width, height} = canvas;
const {data} = canvas.getContext("2d").getImageData(width - 4, 0, 1, height);
return data.filter((alpha, at) => at % 4 === 3 && alpha > 128).length / height;
"""


def choose(page, *names):
    page.driver.find_element(By.ID, "model-files").send_keys("\n".join(str(Path(n).resolve()) for n in names))


def drop(page, *names):
    page.run(f"return (async () => {{ {DROP} }})()", names)


def wait_for_swing(page, scope, wanted):
    page.until(lambda: page.run(SWING, scope) == pytest.approx(wanted, abs=0.05))


def test_it_shows_a_pipelines_delay_and_cost(page):
    choose(page, smoother())
    page.find("#status", "pipeline.json is ready")
    delay, frames, speed, _, work, *_ = page.texts("#figures dd")
    assert (delay, frames, work) == ("0.25 ms", "2 frames at 8 kHz", "40 k")
    assert speed.endswith("×")


def test_the_microphone_goes_through_it_and_nothing_leaves(page, server):
    gain = {"value": 3, "min": 0, "max": 3}
    choose(page, save_pipeline([{"op": "mul", "value": "$gain"}], rate=16000, parameters={"gain": gain}))
    page.find("#status", "is ready")
    page.press("Microphone")
    page.find("#playing", "The pipeline adds")
    wait_for_swing(page, "scope-in", 0.25)
    wait_for_swing(page, "scope-out", 0.75)
    page.find("#sliders input").send_keys(Keys.HOME)
    wait_for_swing(page, "scope-out", 0)
    page.find("#bypass").click()
    wait_for_swing(page, "scope-out", 0.25)
    page.press("Stop")
    page.find("#playing", "wear headphones")
    for method, path in server.requests:
        assert method == "GET" and (SITE / path[1:]).exists(), path


def test_each_example_plays(page):
    for button in page.driver.find_elements(By.CSS_SELECTOR, "[data-example]"):
        button.click()
        page.find("#status", f"{button.get_attribute('data-example')} is ready")
        page.press("Guitar riff")
        page.find("#playing", "A synthetic guitar")
        page.press("Stop")
    page.press("Guitar riff")
    page.find("#readings", "momentary -")


def test_it_asks_for_a_missing_file_and_then_plays_a_dropped_sound(page):
    save("room.wav", noise(20), 48000)
    save("song.wav", noise(48000), 48000)
    drop(page, save_pipeline([{"op": "fir", "taps": "../rooms/room.wav"}], rate=48000))
    page.find("#refusal", "Drop room.wav here too")
    drop(page, "room.wav")
    page.find("#status", "is ready")
    drop(page, "song.wav")
    page.find("#playing", "song.wav")


def test_a_refusal_hides_the_figures_and_a_bare_model_takes_settings(page, workshop):
    Path("cut.onnx").write_bytes(Path("model.onnx").read_bytes()[:40])
    choose(page, "cut.onnx")
    page.find("#refusal", "truncated")
    assert page.texts("#figures") == []
    choose(page, "vad.onnx")
    page.find("#figures", "Whole clip")
    page.find("summary").click()
    page.find("[name=rate]").send_keys("16000")
    page.find("[name=window]").send_keys("1600", Keys.ENTER)
    page.find("#ports", "at 10 Hz")


def test_names_stay_text(page):
    markup = "<img src=x onerror=alert(1)>"
    parameters = {"gain": {"value": 1, "unit": markup}}
    nodes = [{"op": "mul", "value": "$gain", "labels": [markup]}]
    choose(page, save_pipeline(nodes, f"{markup}.json", parameters=parameters))
    for place in ["#name", "#ports", "#sliders", "#status"]:
        page.find(place, markup)
    choose(page, save_pipeline([{"op": markup}]))
    page.find("#refusal", markup)
    assert page.driver.find_elements(By.CSS_SELECTOR, "main img") == []
