"""`run --plot`."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support.pipelines import identity, save_pipeline
from support.signals import noise, save

SVG = "{http://www.w3.org/2000/svg}"


def plot(pulseline, pipeline):
    pulseline("run", pipeline, "in.npy", "-o", "out.npy", "--plot", "plot.svg")
    return ElementTree.parse("plot.svg").getroot()


def texts(svg):
    return {element.text: float(element.get("x")) for element in svg.iter(f"{SVG}text")}


def test_a_spike_stands_at_its_time_in_signals_of_both_rates(pulseline):
    x = np.zeros((80_000, 1))
    x[48_000] = 1
    save("in.npy", x)
    svg = plot(pulseline, save_pipeline([{"name": "y", "op": "max_pool", "size": 100}]))
    assert {"input: x", "output: y", "time (s)"} <= texts(svg).keys()
    peaks = []
    for trace in svg.iter(f"{SVG}polygon"):
        points = np.array([point.split(",") for point in trace.get("points").split()], float)
        peaks.append(points[points[:, 1].argmin(), 0])
    assert peaks == pytest.approx([texts(svg)["6"]] * 2, abs=1)


def test_wide_frames_are_a_spectrogram_with_the_first_bin_lowest(pulseline):
    x = np.zeros((100, 40, 2))
    x[20:30, 5] = 3, 4
    save("in.npy", x)
    svg = plot(pulseline, identity(inputs={"x": {"shape": [40, 2]}}))
    dark, light = svg.find(f"{SVG}svg")
    assert re.findall(r"\d+", light.get("d"))[:3] == ["20", "34", "30"]
    assert dark.get("fill") < light.get("fill")
    assert {"input frames", "dark -66 to light 14 dB"} <= texts(svg).keys()


@pytest.mark.parametrize("frames", [0, 1, 50])
def test_names_stay_text_and_no_coordinate_is_undefined(pulseline, frames):
    save("in.npy", noise(frames) * 0)
    name = "</text><script>&'\x1b"
    svg = plot(pulseline, save_pipeline([{"name": "y", "op": "global_max_pool"}], outputs={name: "y"}))
    assert "output: </text><script>&'\\x1b" in texts(svg)
    assert not re.search("nan|inf", ElementTree.tostring(svg, "unicode"))
