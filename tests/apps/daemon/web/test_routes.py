"""What the daemon offers for the dashboard's sake, without a browser."""

import io
import json
from pathlib import Path

import numpy as np
from support.offline import same_bits
from support.pipelines import pipeline, write
from support.signals import noise, save

READ = "/v1/pipelines/p/read"
GAIN = pipeline([{"name": "y", "op": "mul", "value": "$gain"}], parameters={"gain": 0.5})


def test_nodes_state_their_ratio_and_their_outputs(pulseline):
    nodes = [{"name": "slow", "op": "max_pool", "size": 4}]
    file = write("p.json", pipeline(nodes, rate=100, outputs={"a": "slow", "b": "slow"}))
    report = json.loads(pulseline("inspect", file, "--json").stdout)
    assert [(n["ratio"], n["outputs"]) for n in report["nodes"]] == [([1, 1], []), ([1, 4], ["a", "b"])]


def test_a_file_is_decoded_as_run_reads_it(serve):
    daemon = serve(write("p.json", GAIN))
    x = save("x.wav", noise(70000, 2), rate=44100)
    response = daemon.request("POST", READ, Path("x.wav").read_bytes())
    assert np.array_equal(np.load(io.BytesIO(response.body)), x)
    assert response.headers["pulseline-rate"] == "44100"

    response = daemon.request("POST", READ + "?columns=b", "\ufeffa;b\r\n1,5;2,5\r\n3;4\r\n".encode())
    assert np.load(io.BytesIO(response.body)).tolist() == [[2.5], [4]]
    assert "pulseline-rate" not in response.headers

    assert "line 3" in daemon.json("POST", READ, "a,b\n1,2\n3,x\n", status=400)["message"]
    assert "no input 'z'" in daemon.json("POST", READ + "?input=z", "1\n", status=400)["message"]


def test_a_watcher_may_see_the_input_and_set_parameters_but_not_flush(serve):
    daemon = serve(write("p.json", GAIN))
    x = noise(300)
    stream = daemon.open(ready="true")
    watcher = daemon.connect(f"/v1/streams/{stream.wait_for('ready')['id']}/watch?input=true")
    watcher.wait_for("ready")
    stream.send(x[:100]).wait_for_values(100)

    assert "only a 'set'" in watcher.say("flush").wait_for("error")["message"]
    assert "no parameter" in watcher.say("set", name="gian", value=1).wait_for("error", 2)["message"]
    assert watcher.say("set", name="gain", value=2).wait_for("set")["frame"] == 100

    assert same_bits(stream.send(x[100:]).finish(), np.concatenate([0.5 * x[:100], 2 * x[100:]]))
    assert stream.of_type("error") == []
    watcher.wait_for("end")
    seen = watcher.of_type("input")
    assert same_bits(sum((message["frames"] for message in seen), []), x)
    assert [message["start"] for message in seen[:2]] == [0, len(seen[0]["frames"])]
