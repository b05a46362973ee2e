from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from apps.daemon.pipelines import centred, conv, detector, gain, recurrent, two_inputs
from support.offline import offline, offline_events, same_bits
from support.paths import EXAMPLES
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import until


def send_in_scraps(stream, data, seed=0, longest=700):
    random, at = np.random.default_rng(seed), 0
    while at < len(data):
        size = int(random.integers(0, longest))
        stream.send(data[at : at + size])
        at += size
    return stream


def test_input_cut_at_any_byte_gives_the_bits_of_replay(pulseline, serve):
    x = noise(6000)
    stream = send_in_scraps(serve(EXAMPLES / "overdrive.json").open("overdrive"), x.tobytes())
    assert same_bits(stream.finish(), offline(pulseline, EXAMPLES / "overdrive.json", x))
    assert stream.texts == [
        {
            "type": "end",
            "frame": 6000,
            "lengths": [6000],
            "non_finite": 0,
            "restarts": 0,
            "non_finite_outputs": 0,
            "too_short": False,
        }
    ]
    assert stream.wait_for_close().code == 1000


def test_each_frame_leaves_without_waiting_for_a_pulse(pulseline, serve):
    x = noise(12)
    stream = serve(write("p.json", centred()), "--pulse", 512).open()
    for sent, frame in enumerate(x, 1):
        stream.send(frame).wait_for_values(sent - 2)
    assert len(stream.values) == 10
    assert same_bits(stream.finish(), offline(pulseline, "p.json", x, "--pulse", 512))


def test_a_message_of_one_pulse_is_one_turn(serve):
    daemon = serve(write("p.json", gain()), "--pulse", 1024)
    stream = daemon.open()
    for count in range(1, 21):
        stream.send(noise(1024)).wait_for_values(1024 * count)
    assert daemon.metric("batch_size_sum") < 30


def test_long_results_fit_a_stock_clients_limit_on_messages(serve):
    wide = {"op": "mul", "value": [1] * 300}
    nodes = [wide | {"name": "first"}, wide | {"name": "second"}]
    description = pipeline(nodes, channels=300, outputs={"first": "first", "second": "second"})
    description["nodes"].insert(0, {"op": "pad", "padding": [0, 1000], "mode": "edge"})
    x = noise(1, 300)
    stream = serve(write("p.json", description)).open(options={"max_size": 2**20}).send(x)
    assert same_bits(stream.finish(), np.tile(x, 1001))
    assert same_bits(sum((m["frames"] for m in stream.of_type("frames")), []), np.tile(x, 1001))


def test_16_bit_input_is_scaled_as_a_file_is(pulseline, serve):
    samples = (noise(3000) * 32768).astype("<i2")
    stream = send_in_scraps(serve(write("p.json", centred())).open(format="s16le"), samples.tobytes())
    assert same_bits(stream.finish(), offline(pulseline, "p.json", (samples / 32768).astype(np.float32)))


def test_a_float64_pipeline_speaks_float32(pulseline, serve):
    x = noise(500)
    stream = serve(write("p.json", centred() | {"dtype": "float64"})).open().send(x)
    assert same_bits(stream.finish(), offline(pulseline, "p.json", x))


def test_further_outputs_and_events_come_as_json_with_frame_numbers(pulseline, serve):
    x = noise(5000)
    stream = send_in_scraps(serve(write("p.json", detector())).open(), x.tobytes())
    assert same_bits(stream.finish(), x)

    slow = []
    for message in stream.of_type("frames"):
        assert (message["output"], message["start"]) == ("slow", len(slow))
        slow += message["frames"]
    assert np.shape(slow) == (1666, 2) and same_bits(slow, offline(pulseline, "p.json", x, output="slow"))
    assert stream.events() == offline_events(pulseline, detector(), x, "peak") != []


def test_several_inputs_travel_in_groups(pulseline, serve):
    fast, slow = noise(900, 2), noise(300, seed=1)
    groups = np.hstack([fast.reshape(300, 6), slow])
    stream = send_in_scraps(serve(write("p.json", two_inputs())).open(), groups.tobytes(), longest=50)
    np.testing.assert_allclose(
        stream.finish().reshape(-1, 2), fast.reshape(300, 3, 2).mean(1) + slow, atol=1e-6
    )


def test_a_stream_may_come_at_its_own_rate(pulseline, serve):
    x = noise(4000)
    daemon = serve(write("p.json", centred()))
    streams = [daemon.open(rate=rate).send(x) for rate in (12000, 12000, 8000)]
    resampled = offline(pulseline, "p.json", x, "--rate", 12000, "--resample")
    for stream, expected in zip(streams, [resampled, resampled, offline(pulseline, "p.json", x)]):
        assert same_bits(stream.finish(), expected)


def test_set_takes_effect_after_the_frames_sent_before_it(pulseline, serve):
    x = noise(3000)
    daemon = serve(write("p.json", recurrent()))
    stream, bystander = daemon.open(), daemon.open()
    stream.send(x[:1001]).say("set", name="gain", value=0.25, ramp=300).send(x[1001:2000])
    stream.say("set", name="gain", value=-2).send(x[2000:])
    changes = ["--set", "gain=0.25@1001+300", "--set", "gain=-2@2000"]
    assert same_bits(stream.finish(), offline(pulseline, "p.json", x, *changes))
    assert [(told["frame"], told["value"]) for told in stream.of_type("set")] == [(1001, 0.25), (2000, -2)]
    assert same_bits(bystander.send(x).finish(), offline(pulseline, "p.json", x))


def test_a_bad_message_is_an_error_and_the_stream_goes_on(serve):
    stream = serve(write("p.json", gain())).open()
    cases = {
        '{"type": "set", "name": "gian", "value": 1}': "did you mean 'gain'",
        '{"type": "set", "name": "gain", "value": "loud"}': "needs a name, a number",
        '{"type": "set", "name": "gain", "value": 1, "ramp": -1}': "ramp in whole frames",
        '{"type": "set", "name": "gain", "value": 1e999}': "JSON object",
        '{"type": "stop"}': 'no message of type "stop"',
        '{"type": ' + "[" * 30000 + "]" * 30000 + "}": "with a 'type'",
        "flush": "JSON object",
    }
    for count, (text, complaint) in enumerate(cases.items(), 1):
        stream.socket.send(text)
        error = stream.wait_for("error", count)
        assert complaint in error["message"] and not error["fatal"]
    assert stream.send([1, np.nan, 3]).send(b"\0\0").finish().tolist() == [1, 0, 3]
    assert "2 bytes into a frame" in stream.of_type("error")[-1]["message"]
    assert stream.wait_for("end")["non_finite"] == 1


def test_a_bad_query_is_refused_before_the_upgrade(serve):
    daemon = serve(write("p.json", gain()))
    for name, query, status, cause in [
        ("q", {}, 404, "no pipeline 'q'"),
        ("q", {"key": "k"}, 404, "no pipeline 'q'"),
        ("p", {"format": "s17le"}, 400, "not a type of raw sample"),
        ("p", {"fromat": "s16le"}, 400, "did you mean 'format'"),
        ("p", {"rate": "-1"}, 400, "not a rate"),
        ("p", {"key": "k", "received": "x"}, 400, "not a number of frames"),
        ("p", {"key": "k" * 201}, 400, "use a shorter one"),
    ]:
        found, message = daemon.refusal(name, **query)
        assert found == status and cause in message
    assert "is a WebSocket" in daemon.json("GET", "/v1/pipelines/p/stream", status=400)["message"]


@pytest.mark.parametrize("threads", [1, 3])
def test_streams_that_share_batches_keep_their_own_bits(pulseline, serve, threads):
    random = np.random.default_rng(0)
    widths = [1, 32, 32, 1]
    layers = [
        conv(3, "causal") | {"weights": random.normal(0, 0.2, (o, i, 3)).tolist(), "bias": [0.1] * o}
        for i, o in zip(widths, widths[1:])
    ]
    daemon = serve(write("p.json", pipeline(layers)), write("q.json", recurrent()), "--threads", threads)
    signals = [noise(2000, seed=seed) for seed in range(3)]
    expected = {name: [offline(pulseline, f"{name}.json", x) for x in signals] for name in "pq"}
    streams = [daemon.open("pq"[i % 4 == 0]) for i in range(24)]
    with ThreadPoolExecutor(len(streams)) as pool:
        results = pool.map(
            lambda i: send_in_scraps(streams[i], signals[i % 3].tobytes(), i, 4000).finish(), range(24)
        )
    for i, result in enumerate(results):
        assert same_bits(result, expected["pq"[i % 4 == 0]][i % 3])
    assert daemon.metric("frames_total", direction="in") == 24 * 2000


def test_a_watcher_sees_what_the_client_gets(serve):
    x = noise(900)
    daemon = serve(write("p.json", detector()))
    stream = daemon.open(ready="true")
    watcher = daemon.connect(f"/v1/streams/{stream.wait_for('ready')['id']}/watch")
    assert [port["events"] for port in watcher.wait_for("ready")["outputs"]] == [None, None, "points"]
    stream.send(x).finish()
    watcher.wait_for("end")
    assert same_bits(sum((m["frames"] for m in watcher.of_type("frames") if m["output"] == "same"), []), x)
    assert watcher.events() == stream.events() != []
    until(lambda: daemon.streams() == [])
    daemon.request("GET", "/v1/streams/1/watch", status=404)
