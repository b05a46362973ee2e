from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from apps.daemon.pipelines import gain
from support.pipelines import pipeline, write

TOKEN = "c2VjcmV0/+=="


def test_an_address_that_others_can_reach_needs_a_token(pulseline):
    assert "needs a token" in pulseline("serve", "--listen", "0.0.0.0:0", status=2).stderr
    assert "default 127.0.0.1:" in pulseline("serve", "--help").stdout


@pytest.mark.parametrize("source", ["file", "environment"])
def test_the_token_guards_all_but_health_and_pages(serve, monkeypatch, source):
    Path("token").write_bytes(b"\xef\xbb\xbf" + TOKEN.encode() + b"\r\n")
    if source == "environment":
        monkeypatch.setenv("PULSELINE_TOKEN", TOKEN)
    daemon = serve(write("p.json", gain()), "--verbose", *["--token-file", "token"] * (source == "file"))
    daemon.request("GET", "/healthz"), daemon.request("GET", "/")
    for method, path in [("GET", "/metrics"), ("GET", "/v1/streams"), ("DELETE", "/v1/pipelines/p")]:
        for wrong in ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", f"Basic {TOKEN}"]:
            daemon.request(method, path, status=401, headers={"Authorization": wrong})
    assert daemon.refusal()[0] == 401
    assert daemon.refusal(options={"subprotocols": ["pulseline", "bearer.wrong"]})[0] == 401

    header = {"Authorization": f"Bearer {TOKEN}"}
    daemon.request("GET", "/v1/pipelines/p", headers=header)
    assert daemon.open(options={"additional_headers": header}).send([1]).finish() == [1]
    browser = daemon.open(options={"subprotocols": ["pulseline", "bearer." + quote(TOKEN, safe="")]})
    assert browser.socket.subprotocol == "pulseline" and browser.send([1]).finish() == [1]
    assert TOKEN[:8] not in daemon.log


def test_a_page_from_another_origin_cannot_drive_it(serve):
    daemon = serve(write("p.json", gain()), "--allow-origin", "https://app.test/")
    for origin in [
        "http://other.test",
        "null",
        f"http://127.0.0.1:{daemon.port + 1}",
        "https://app.test.other.test",
    ]:
        daemon.request("POST", "/v1/pipelines/p/run", b"1\n", status=403, headers={"Origin": origin})
        assert daemon.refusal(options={"origin": origin})[0] == 403
    for origin in [daemon.url, "https://app.test"]:
        assert daemon.open(options={"origin": origin}).send([1]).finish() == [1]
        reply = daemon.request("OPTIONS", "/v1/pipelines/p", status=204, headers={"Origin": origin})
        assert reply.headers["access-control-allow-origin"] == origin
        assert "PUT" in reply.headers["access-control-allow-methods"]


def test_it_answers_only_to_its_own_names(serve):
    daemon = serve(write("p.json", gain()), "--allow-host", "Signals.test")
    for host, status in [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("signals.test", 200),
        ("127.0.0.1.test", 403),
    ]:
        daemon.request(
            "GET", "/v1/streams", status=status, headers={"Host": host, "Origin": f"http://{host}"}
        )


def test_a_pipeline_that_is_put_reads_only_under_models(serve):
    Path("models").mkdir()
    np.save("models/w.npy", np.float32([2]))
    np.save("outside.npy", np.float32([3]))
    Path("models/link.npy").symlink_to("../outside.npy")

    def scaled(path):
        return pipeline([{"op": "mul", "value": str(path)}])

    daemon = serve(write("p.json", gain()), "--models", "models")
    daemon.put("q", scaled("w.npy"), status=201)
    assert daemon.open("q").send([1]).finish() == [2]
    for path in ["../outside.npy", Path("outside.npy").resolve(), "link.npy", "../missing.npy"]:
        assert "no such file in the folder of models" in daemon.put("q", scaled(path), status=400)["message"]
    for name in ["..", "..%2Fq", ".hidden", "a%00b", "a%0Ab", "n" * 101]:
        assert "cannot name a pipeline" in daemon.put(name, gain(), status=400)["message"]
    assert "may not read files" in serve("p.json").put("q", scaled("outside.npy"), status=400)["message"]
