"""What a stream keeps across an edit of its pipeline, in memory and on disk."""

import numpy as np
import pytest
from apps.daemon.pipelines import gain, two_inputs
from config.attention import layers
from config.loops.bodies import Looping, twice, zeros
from config.onnx.models import Model
from onnx import TensorProto
from support.offline import offline, same_bits
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import until

CUT = 6001


@pytest.fixture(params=["in memory", "on disk"])
def across_edit(request, serve):
    """Streams `x`, with an edit at frame CUT. Returns the values and the text messages."""

    def run(old, new, x, **change):
        daemon = serve(write("p.json", old), "--state", "state", "--models", ".")
        first = daemon.open(key="k")
        if change:
            first.say("set", **change)
        first.send(x[:CUT])
        until(lambda: daemon.streams()[0]["frames"] == CUT)
        if request.param == "in memory":
            daemon.put("p", new)
            return first.send(x[CUT:]).finish(), first
        assert daemon.stop() == 0
        first.wait_for_close()
        second = serve(write("p.json", new), "--state", "state").open(key="k")
        return np.concatenate([first.values, second.send(x[CUT:]).finish()]), second

    return run


def long_mean():
    return {"op": "moving_mean", "seconds": 60}


def running_sum():
    m = Model()
    return {"op": "model", "file": m.save(m.CumSum(m.input([1, 1, "T"]), 2))}


def less_first_frame():
    m = Model()
    x = m.input([1, 1, "T"])
    return {"op": "model", "file": m.save(m.Sub(x, m.Slice(x, [0], [1], [2])))}


def slow_loop(bend="Identity"):
    m = Looping()
    x = m.Transpose(m.input([1, 1, "T"]), perm=[0, 2, 1])
    y = m.scan([zeros(1, 1) + 9], [x], lambda h, u: twice(m.Add(m.Mul(getattr(m, bend)(h), 0.9999), u)))[1]
    return {"op": "model", "file": m.save(m.Add(y, m.RandomNormalLike(y)))}


def bent_loop():
    return slow_loop("Abs")


@pytest.mark.parametrize("make", [long_mean, running_sum, less_first_frame, slow_loop, bent_loop])
def test_an_edit_of_the_last_gain_keeps_the_state_before_it(pulseline, across_edit, make):
    old, new = (pipeline([make(), {"op": "mul", "value": value}], rate=100) for value in (3, 2))
    x = noise(8000)
    y, stream = across_edit(old, new, x)
    end = stream.wait_for("reload")["outputs"][0]["end"]
    assert end <= CUT + 16 and same_bits(y[end:], offline(pulseline, new, x)[end:])


@pytest.mark.parametrize("reach", [{"back": 2000}, {"back": 500, "ahead": 1, "chunk": 4}])
def test_an_edit_after_attention_keeps_its_caches(pulseline, across_edit, reach):
    widen = {"op": "conv", "weights": np.linspace(-1, 1, layers.WIDTH).reshape(-1, 1, 1).tolist()}
    nodes = [widen, {"op": "model", "file": layers.model_of(layers.stack(3, **reach))}]
    old, new = (pipeline([*nodes, {"op": "mul", "value": value}], rate=100) for value in (3, 2))
    x = noise(6200)
    y, stream = across_edit(old, new, x)
    end = stream.wait_for("reload")["outputs"][0]["end"]
    wanted = offline(pulseline, new, x).reshape(-1, layers.WIDTH)
    assert end <= CUT + 16 and same_bits(y.reshape(wanted.shape)[end:], wanted[end:])


@pytest.mark.parametrize(
    "edit",
    [{"min_gap": 0.2}, {"on": 0.6}, {"on": "$on", "first_value": 0.6}],
    ids=["gap", "threshold", "live"],
)
def test_an_open_segment_outlives_an_edit_of_its_detector(across_edit, edit):
    def detector(first_value=0.5, **settings):
        node = {"op": "segments", "on": "$on", "off": 0.3, "min_gap": 0.1} | settings
        return pipeline([node], rate=100, parameters={"on": first_value})

    old, new = detector(), detector(**edit)
    x = np.zeros(9000)
    x[1000:8000] = 0.4
    x[1000:1100] = 1
    _, stream = across_edit(old, new, x)
    assert [(event["time"], event["end"]) for event in stream.of_type("event")] == [(10, 80)]


def test_a_changed_model_that_counts_frames_starts_its_count_again(across_edit):
    def cumulative_mean(scale):
        m = Model()
        x = m.input([1, 1, "T"])
        total = m.CumSum(m.Mul(x, np.float32(scale)), 2)
        count = m.Add(m.Range(0, m.Gather(m.Shape(x), 2), 1), 1)
        file = m.save(m.Div(total, m.Cast(count, to=TensorProto.FLOAT)), path=f"times{scale}.onnx")
        return pipeline([{"op": "model", "file": file}], rate=100)

    y, _ = across_edit(cumulative_mean(1), cumulative_mean(2), np.ones(8000))
    assert len(y) == 8000 and set(y[:CUT]) == {1} and set(y[CUT + 16 :]) == {2}


def test_inputs_at_two_rates_keep_their_state(serve):
    def smoothed(value):
        description = two_inputs()
        description["nodes"] += [long_mean(), {"op": "mul", "value": value}]
        return description

    groups = noise(7 * 4000).reshape(4000, 7)
    daemon = serve(write("p.json", smoothed(3)), write("q.json", smoothed(2)))
    stream = daemon.open().send(groups[:3000]).wait_for_values(6000)
    daemon.put("p", smoothed(2))
    y = stream.send(groups[3000:]).finish()
    end = 2 * stream.wait_for("reload")["outputs"][0]["end"]
    assert end < 6100 and same_bits(y[end:], daemon.open("q").send(groups).finish()[end:])


def test_a_ramp_and_the_count_of_nans_go_on(across_edit):
    old, new = (
        pipeline([{"op": "mul", "value": "$gain"}, {"op": "add", "value": value}], parameters={"gain": 1})
        for value in (1, 2)
    )
    x = np.ones(8000)
    x[5] = np.nan
    y, stream = across_edit(old, new, x, name="gain", value=0, ramp=10000)
    np.testing.assert_allclose(y[7000:], 3 - np.arange(7001, 8001) / 10000, atol=1e-6)
    assert stream.wait_for("end")["non_finite"] == 1


@pytest.mark.parametrize(("change", "wanted"), [({}, 5), ({"name": "gain", "value": 1}, 1)])
def test_only_a_value_that_was_set_outlives_an_edit_of_it(across_edit, change, wanted):
    y, _ = across_edit(gain(1), gain(5), np.ones(8000), **change)
    assert (y[CUT - 1], y[-1]) == (1, wanted)


def test_a_quiet_stream_changes_plans_without_waiting_for_input(serve):
    daemon = serve(write("p.json", gain(1)))
    stream = daemon.open().send(np.ones(100)).wait_for_values(100)
    daemon.put("p", gain(2))
    assert stream.wait_for("reload")["outputs"] == [{"start": 100, "end": 100}]
    assert stream.send([1]).finish()[-1] == 2
