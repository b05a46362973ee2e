"""A mirrored start needs more of the future than the rest of a stream does."""

import json

from config.onnx.models import Model


def lookaheads(pulseline, path):
    output = json.loads(pulseline("inspect", path, "--json").stdout)["outputs"][0]
    return output["lookahead"], output["steady_lookahead"]


def test_the_steady_lookahead_leaves_out_the_start(pulseline):
    m = Model()
    path = m.save(m.Pad(m.input([1, "time", 8]), [0, 6, 0, 0, 0, 0], mode="reflect"))
    assert lookaheads(pulseline, path) == (6, 0)


def test_an_encoder_like_encodecs_runs_at_its_hop_after_the_start(pulseline):
    m = Model()
    y = m.input([1, 1, "time"])
    for taps, stride in [(7, 1), (4, 2), (8, 4), (10, 5), (16, 8), (7, 1)]:
        padded = m.Pad(y, [0, 0, taps - stride, 0, 0, 0], mode="reflect")
        y = m.Elu(m.Conv(padded, m.noise(1, 1, taps), strides=[stride]))
    assert lookaheads(pulseline, m.save(y)) == (2239, 319)
