import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support.pipelines import save_pipeline
from support.signals import save

PEAKS = {"name": "beat", "op": "peaks", "height": 0.1}
SEGMENTS = {"name": "loud", "op": "segments", "on": 0.1}


@pytest.fixture
def bursts(pulseline):
    """Frames 20 to 22 of 100 are high, and so are the last ten."""
    x = np.zeros((100, 1), np.float32)
    x[20:23], x[90:] = 0.3, 0.5
    return save("in.npy", x)


@pytest.mark.parametrize(
    ("node", "name", "text"),
    [
        (PEAKS, "out.csv", "frame,time,value\n21,0.210000,0.3\n"),
        (PEAKS, "out.tsv", "frame\ttime\tvalue\n21\t0.210000\t0.3\n"),
        (PEAKS, "out.jsonl", '{"frame": 21, "time": 0.210000, "value": 0.3}\n'),
        (PEAKS, "out.txt", "0.210000\t0.210000\tbeat\n"),
        (SEGMENTS, "out.csv", "frame,time,end,value\n20,0.200000,0.230000,0.3\n90,0.900000,1.000000,0.5\n"),
        (SEGMENTS, "out.txt", "0.200000\t0.230000\tloud\n0.900000\t1.000000\tloud\n"),
        (PEAKS | {"height": 1}, "out.csv", "frame,time,value\n"),
        (PEAKS | {"name": "=a\tb\n"}, "out.txt", "0.210000\t0.210000\t'=a\\x09b\\x0a\n"),
    ],
)
def test_each_format(pulseline, bursts, node, name, text):
    done = pulseline("run", save_pipeline([node], rate=100), "in.npy", "-o", name)
    assert Path(name).read_text() == text
    assert not done.stderr


@pytest.mark.parametrize("flags", [[], ["--delayed"], ["--pulse", 7, "--chunk", "random"]])
def test_frames_are_the_inputs_whatever_the_lookahead_and_the_rate(pulseline, flags):
    save("in.npy", np.exp(-(((np.arange(1000) - 400) / 30) ** 2)))
    nodes = [{"op": "resample", "rate": 25}, {"op": "moving_mean", "size": 9, "center": True}, PEAKS]
    done = pulseline(
        "run", save_pipeline(nodes, rate=100), "in.npy", "-o", "-", "--output-format", "jsonl", *flags
    )
    event = json.loads(done.stdout)
    assert (event["frame"], event["time"]) == (400, 4)


def test_each_channel_of_a_file_has_its_own_events(pulseline, bursts):
    save("in.npy", np.hstack([bursts, np.roll(bursts, 5)]))
    done = pulseline("run", save_pipeline([PEAKS], rate=100), "in.npy", "-o", "-")
    assert done.stdout == "frame,time,value,channel\n21,0.210000,0.3,0\n26,0.260000,0.3,1\n"


def test_an_array_holds_the_detectors_frames(pulseline, bursts):
    pulseline("run", save_pipeline([SEGMENTS], rate=100), "in.npy", "-o", "out.npy")
    expected = np.zeros((101, 4), np.float32)
    expected[23], expected[100] = [1, 3, 0, 0.3], [1, 10, 0, 0.5]
    np.testing.assert_array_equal(np.load("out.npy"), expected)


@pytest.mark.parametrize(
    ("node", "name", "words"), [(PEAKS, "out.wav", ".jsonl"), ({"op": "abs"}, "out.jsonl", "'peaks'")]
)
def test_a_format_must_suit_the_output(pulseline, bursts, node, name, words):
    assert words in pulseline("run", save_pipeline([node]), "in.npy", "-o", name, status=2).stderr
    assert not Path(name).exists()


def plotted_marks(pulseline, node):
    pulseline("run", save_pipeline([node], rate=100), "in.npy", "-o", "out.csv", "--plot", "out.svg")
    marks = ElementTree.parse("out.svg").find(".//*[@class='events']")
    return np.array([[float(mark.get("x")), float(mark.get("width"))] for mark in marks])


def test_a_plot_marks_each_event_in_its_place(pulseline, bursts):
    (first, short), (second, long) = plotted_marks(pulseline, SEGMENTS)
    assert [second - first, short] == pytest.approx([7 * long, 0.3 * long], rel=0.01)


def test_a_plot_of_very_many_events_stays_small(pulseline):
    save("in.npy", np.arange(400_000.0) % 2)
    assert len(plotted_marks(pulseline, PEAKS)) <= 4096
    assert "199999 events" in Path("out.svg").read_text()
