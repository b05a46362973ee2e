import contextlib
import http.client
import io
import json
import socket
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import centred, detector, gain, recurrent, two_inputs
from openapi_spec_validator import validate
from scipy.io import wavfile
from support.command import tool
from support.offline import offline, offline_events, same_bits
from support.pipelines import write
from support.signals import noise, save
from support.waiting import PATIENCE, until

RUN = "/v1/pipelines/p/run"


def test_with_no_arguments_the_examples_are_served_from_anywhere(serve):
    daemon = serve()
    names = [entry["name"] for entry in daemon.json("GET", "/v1/pipelines")]
    assert {"ecg-beats", "heart-rate", "overdrive", "steps"} <= set(names) and "denoise" not in names
    assert "not serving" in daemon.log and "--models" in daemon.log
    assert len(daemon.open("overdrive").send(noise(100)).finish()) == 200
    assert daemon.json("GET", "/healthz") == {"status": "ok"}
    assert daemon.request("GET", "/").headers["content-type"].startswith("text/html")


def test_a_pipeline_is_described_as_inspect_does(pulseline, serve):
    daemon = serve(write("p.json", recurrent()))
    assert daemon.json("GET", "/v1/pipelines/p") == json.loads(
        pulseline("inspect", "p.json", "--json").stdout
    )


def test_reports_and_metrics_follow_a_stream(serve):
    daemon = serve(write("p.json", centred()))
    stream = daemon.open(key='<b>"k"').send(noise(1000)).wait_for_values(998)
    (entry,) = daemon.streams()
    assert (entry["pipeline"], entry["key"], entry["frames"], entry["connected"]) == (
        "p",
        '<b>"k"',
        1000,
        True,
    )
    assert entry["load"] > 0 and entry["latency_ms"] > 0
    assert daemon.json("GET", "/v1/pipelines")[0]["streams"] == daemon.metric("streams", pipeline="p") == 1
    assert [daemon.metric("frames_total", direction=way) for way in ("in", "out")] == [1000, 998]
    assert daemon.metric("pulse_latency_seconds_count") == daemon.metric("batch_size_sum") > 0
    assert b'pulseline_queue_bytes{direction="in",pipeline="p"} 0' in daemon.request("GET", "/metrics").body
    stream.finish()
    until(lambda: daemon.metric("streams") == 0)
    daemon.request("DELETE", "/v1/pipelines/p", status=204)
    assert b'pipeline="p"' not in daemon.request("GET", "/metrics").body


def test_the_openapi_file_is_valid_and_has_each_route_and_method(serve):
    daemon = serve(write("p.json", gain()))
    description = daemon.json("GET", "/openapi.json")
    validate(description)
    for path, item in description["paths"].items():
        allowed = daemon.request("PATCH", path.format(name="p", id=1), status=405).headers["allow"]
        assert set(allowed.lower().split(", ")) == item.keys() - {"parameters"}
    assert len(description["paths"]) == 9


def test_what_is_not_a_route_or_not_http_is_refused(serve):
    daemon = serve(write("p.json", gain()))
    assert "/openapi.json" in daemon.json("GET", "/v2", status=404)["message"]
    assert daemon.request("HEAD", "/healthz").body == b""
    with socket.create_connection(("127.0.0.1", daemon.port), PATIENCE) as connection:
        connection.sendall(b"hello\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize("name", ["x.wav", "x.flac", "x.npy", "x.csv"])
def test_a_posted_file_gives_what_run_gives(pulseline, serve, name):
    x = save("source.wav", noise(3000, 2))
    if name == "x.flac":
        tool("sox", "source.wav", "-b", 16, name)
    else:
        np.savetxt(name, x, delimiter=",") if name == "x.csv" else save(name, x)
    result = "y" + Path(name.replace("flac", "wav")).suffix
    pulseline("run", write("p.json", recurrent()), name, "-o", result, "--set", "gain=2@100")
    response = serve("p.json").request("POST", RUN + "?set=gain=2@100", Path(name).read_bytes())
    assert response.body == Path(result).read_bytes()


def test_the_query_chooses_outputs_formats_and_rates(pulseline, serve):
    x = noise(4000)
    daemon = serve(write("p.json", detector()), write("two.json", two_inputs()))
    lines = daemon.request("POST", RUN + "?format=f32le&output=peak&output-format=jsonl", x.tobytes()).body
    assert [json.loads(line) for line in lines.splitlines()] == offline_events(
        pulseline, detector(), x, "peak"
    )

    save("x.wav", x, 12000)
    wav = Path("x.wav").read_bytes()
    assert daemon.json("POST", RUN, wav, status=400)["message"].startswith(
        "body: the signal's rate is 12000 Hz"
    )
    rate, y = wavfile.read(io.BytesIO(daemon.request("POST", RUN + "?resample=true", wav).body))
    assert rate == 8000 and same_bits(y, offline(pulseline, "p.json", x, "--rate", 12000, "--resample"))

    assert "NaN" in daemon.request("POST", RUN, b"1\nnan\n").headers["pulseline-warning"]
    assert "nothing to read" in daemon.json("POST", RUN, b"", status=400)["message"]
    assert "did you mean 'peak'" in daemon.json("POST", RUN + "?output=paek", b"1\n", status=400)["message"]
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "--data-binary" in daemon.json("POST", RUN, wav, status=400, headers=form)["message"]
    assert "several inputs" in daemon.json("POST", "/v1/pipelines/two/run", b"1\n", status=400)["message"]


def test_a_long_file_takes_no_more_memory_than_a_short_one(serve, monkeypatch):
    Path("spool").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("spool").resolve()))
    daemon = serve(write("p.json", gain()), "--pulse", 4096)
    block, peaks = noise(2**18).tobytes(), []
    for count in (2, 2, 2, 48):
        response = daemon.request("POST", RUN + "?format=f32le", (block for _ in range(count)))
        assert response.body == block * count
        peaks.append(daemon.peak_memory())
    assert peaks[-1] - peaks[-2] < 24 * 2**20
    until(lambda: not any(Path("spool").iterdir()))


def post_without_waiting(daemon, x):
    connection = socket.create_connection(("127.0.0.1", daemon.port), PATIENCE)
    header = f"POST {RUN}?format=f32le HTTP/1.1\r\nHost: localhost\r\nContent-Length: {x.nbytes}\r\n\r\n"
    connection.sendall(header.encode() + x.tobytes())
    return connection


@pytest.mark.slow
def test_a_run_stops_when_its_client_hangs_up(serve):
    # 10^11 frames pass between the two nodes, which would take far longer than the test waits.
    upsampler = {"op": "conv_transpose", "weights": [[[1]]], "stride": 100_000}
    slow = gain() | {"pulse": 1, "nodes": [upsampler, {"op": "tanh"}, {"op": "max_pool", "size": 100_000}]}
    daemon = serve(write("p.json", slow))
    for _ in range(3):
        post_without_waiting(daemon, noise(10**6)).close()
    until(lambda: daemon.metric("errors_total", reason="abandoned") == 3)
    assert len(daemon.request("POST", RUN + "?format=f32le", noise(3).tobytes()).body) > 0


def test_a_client_that_has_only_stopped_sending_gets_its_result(serve):
    daemon = serve(write("p.json", gain()), "--pulse", 1)
    x = noise(10**5)
    with post_without_waiting(daemon, x) as connection:
        connection.shutdown(socket.SHUT_WR)
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status == 200 and response.read() == x.tobytes()


def test_a_connection_serves_one_run_after_another(serve):
    daemon = serve(write("p.json", gain()))
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port, PATIENCE)) as connection:
        for frames in (1000, 2000, 3000):
            connection.request("POST", RUN + "?format=f32le", noise(frames).tobytes())
            response = connection.getresponse()
            assert response.read() == noise(frames).tobytes() and not response.will_close


def test_a_bad_start_is_explained(pulseline, serve):
    write("p.json", gain())
    Path("broken.json").write_text("{")
    for args, cause in [
        (["broken.json"], "broken.json"),
        (["p.json", "./p.json"], "also called 'p'"),
        (["p.json", "--models", "nowhere"], "no such folder"),
        (["p.json", "--state", "p.json/state"], "cannot write in the folder"),
        (["p.json", "--allow-origin", "example.org"], "not an origin"),
        (["p.json", "--token-file", "none"], "cannot read the file"),
    ]:
        assert cause in pulseline("serve", *args, "--listen", "127.0.0.1:0", status=2).stderr
    assert "HOST:PORT" in pulseline("serve", "--listen", "8700", status=2).stderr
    taken = f"127.0.0.1:{serve('p.json').port}"
    assert "cannot listen there" in pulseline("serve", "--listen", taken, status=1).stderr
