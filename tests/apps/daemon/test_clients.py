import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import centred, detector, gain, recurrent, two_inputs
from support.command import receive, send
from support.offline import offline, same_bits
from support.paths import EXAMPLES
from support.pipelines import pipeline, write
from support.signals import files, noise, save
from support.waiting import PATIENCE, until


def check_remote_equals_local(pulseline, url, args, outputs):
    results = []
    for flags in ([], ["--remote", url]):
        pulseline("run", "p.json", *args, *(word for output in outputs for word in ("-o", output)), *flags)
        paths = [Path(output.rpartition("=")[2]) for output in outputs]
        results.append([path.read_bytes() for path in paths])
        for path in paths:
            path.unlink()
    assert results[0] == results[1]


@pytest.mark.parametrize("channels", [1, 3])
def test_remote_writes_the_files_that_a_local_run_does(pulseline, serve, channels):
    save("x.wav", noise(40000, channels))
    outputs = ["same=y.wav", "slow=slow.npy", "peak=peaks.csv", "peak=peaks.npy"]
    check_remote_equals_local(pulseline, serve(write("p.json", detector())).url, ["x.wav"], outputs)


def test_remote_takes_changes_rates_and_a_delay(pulseline, serve):
    save("x.wav", noise(9000), 12000)
    args = ["x.wav", "--resample", "--delayed", "--set", "gain=2", "--set", "gain=0@4001+500"]
    check_remote_equals_local(pulseline, serve(write("p.json", recurrent())).url, args, ["y.wav"])


def test_remote_takes_several_inputs(pulseline, serve):
    save("fast.npy", noise(30000, 2)), save("slow.npy", noise(10000))
    url = serve(write("p.json", two_inputs())).url
    check_remote_equals_local(pulseline, url, ["slow=slow.npy", "fast=fast.npy"], ["y.npy"])


def test_remote_and_a_post_keep_a_tables_times_and_names(pulseline, serve):
    shaking = {"name": "shaking", "op": "segments", "on": "$limit", "min_duration": 0.03}
    daemon = serve(write("p.json", pipeline([shaking], 100, ["x", "y"], parameters={"limit": 1})))
    table = "time,y,x\n" + "".join(
        f"{1.7e9 + start + i / 100:.2f},{i // 5 % 2 * 2},{i // 7 % 2 * 2}\n"
        for start in (0, 99)
        for i in range(20)
    )
    Path("in.csv").write_text(table)
    local = pulseline("run", "p.json", "in.csv", "-o", "-").stdout
    assert "9907,99.070000,99.140000,2,x,2023-11-14T22:14:59.070000Z" in local
    assert pulseline("run", "p", "in.csv", "-o", "-", "--remote", daemon.url).stdout == local
    assert daemon.request("POST", "/v1/pipelines/p/run?gap=bridge&clock=time", table).body.decode() == local


def test_remote_is_live_on_a_pipe_and_takes_the_routes_own_url(pulseline, serve):
    Path("token").write_text("secret\n")
    daemon = serve(write("p.json", gain(2)), "--token-file", "token")
    url = f"ws://127.0.0.1:{daemon.port}/v1/pipelines/p/stream"
    with pulseline.start(
        "run", "--remote", url, "-", "--format", "f32le", "-o", "-", "--token-file", "token"
    ) as run:
        for value in (1, 2, 3):
            send(run, np.float32([value]).tobytes())
            assert receive(run, 4) == np.float32([2 * value]).tobytes()
        run.stdin.close()
        assert run.wait(PATIENCE) == 0


@pytest.mark.parametrize(("number", "channels"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_remote_flushes_and_keeps_an_interrupted_capture(pulseline, serve, number, channels):
    x = noise(1002, channels)
    save("x.wav", x[:-1]), save("whole.wav", x)
    daemon = serve(write("p.json", centred()))
    pulseline("run", "p.json", "x.wav", "-o", "local.npy")
    with pulseline.start("run", "p", "-", "-o", "y.npy", "--remote", daemon.url) as run:
        send(run, Path("whole.wav").read_bytes()[:-3])  # It stops in the middle of the last frame.
        until(lambda: any(stream["frames"] for stream in daemon.streams()))
        run.send_signal(number)
        assert run.wait(PATIENCE) == -number
        assert run.stderr.read() == b"pulseline: interrupted; the results of the input so far were kept\n"
    assert same_bits(np.load("y.npy"), np.load("local.npy"))


def test_remote_explains_a_refusal_and_leaves_no_file(pulseline, serve, monkeypatch):
    save("x.npy", noise(100))
    monkeypatch.setenv("PULSELINE_TOKEN", "secret")
    daemon = serve(write("p.json", gain()))

    def fault(name, *flags, status=2, url=daemon.url):
        return pulseline("run", name, "x.npy", "-o", "y.npy", "--remote", url, *flags, status=status).stderr

    assert "no pipeline 'q'" in fault("q")
    assert "no output 'z'" in fault("p", "-o", "z=z.npy")
    assert "already planned" in fault("p", "--pulse", 8)
    assert "tunnel" in fault("p", url=daemon.url.replace("http", "https"))
    monkeypatch.delenv("PULSELINE_TOKEN")
    assert "--token-file" in fault("p")
    assert files() == ["p.json", "x.npy"]


def test_remote_fails_if_the_daemon_stops_first(pulseline, serve):
    save("x.npy", noise(8000 * 600))
    daemon = serve(write("p.json", gain()))
    with pulseline.start("run", "p", "x.npy", "-o", "y.npy", "--realtime", "--remote", daemon.url) as run:
        until(lambda: any(stream["frames"] for stream in daemon.streams()))
        assert daemon.stop() == 0
        assert run.wait(PATIENCE) == 1 and b"shutting down" in run.stderr.read()
    assert files() == ["p.json", "x.npy"]


def test_the_python_example(pulseline, serve):
    samples = save("x.wav", (noise(5000) * 32768).astype(np.int16), 16000)
    url = f"ws://127.0.0.1:{serve(write('p.json', centred())).port}/v1/pipelines/p/stream"
    script = EXAMPLES / "clients/stream_wav.py"
    subprocess.run([sys.executable, script, url, "x.wav", "y.f32le"], check=True, timeout=PATIENCE)
    expected = offline(
        pulseline, "p.json", (samples / 32768).astype(np.float32), "--rate", 16000, "--resample"
    )
    assert same_bits(np.fromfile("y.f32le", "<f4"), expected)
