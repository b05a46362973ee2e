import json
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import echo, gain, recurrent, two_inputs
from support.offline import same_bits
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import PATIENCE, until


def recordings():
    return sorted(path.parent for path in Path("record").glob("*/*/recording.json"))


def replay(pulseline, folder):
    pulseline("run", folder, "-o", "replay.npy")
    return np.load("replay.npy").ravel()


def test_run_reproduces_a_stream_even_once_its_pipeline_is_gone(pulseline, serve):
    x = (noise(5000) * 32768).astype("<i2")
    np.save("w.npy", np.float32([0.7]))
    description = recurrent()
    description["nodes"].append({"op": "mul", "value": "w.npy"})
    daemon = serve(write("p.json", description), "--record", "record", "--pulse", 48, "--rate", 100)
    Path("p.json").unlink(), Path("w.npy").unlink()
    stream = daemon.open(format="s16le", rate=11025).send(x[:1234].tobytes())
    stream.say("set", name="gain", value=0.1, ramp=999).say("set", name="none", value=1).send(
        x[1234:].tobytes()
    )
    y = stream.finish()
    assert daemon.stop() == 0
    (folder,) = recordings()
    assert (folder / "changes.txt").read_text() == "gain=0.1@1234+999\n"
    assert same_bits(replay(pulseline, folder), y)


def test_a_resampled_sensor_replays_with_the_edges_that_it_ran_with(pulseline, serve):
    daemon = serve(write("p.json", echo(rate=100)), "--record", "record")
    y = daemon.open(rate=50).send(np.full(200, 9.81, np.float32)).finish()
    assert daemon.stop() == 0
    (folder,) = recordings()
    np.testing.assert_allclose(y, 9.81, 1e-4)
    assert same_bits(replay(pulseline, folder), y)

    # Version 0.1.0 put zeros beyond the ends, and its manifests lack this key.
    manifest = json.loads((folder / "recording.json").read_text())
    del manifest["holds_sensor_edges"]
    write(folder / "recording.json", manifest)
    assert replay(pulseline, folder)[-1] == pytest.approx(9.81 / 2, abs=0.01)


def test_a_fast_table_holds_its_edges_remotely_and_in_its_recording(pulseline, serve):
    daemon = serve(write("p.json", echo(rate=8000)), "--record", "record")
    np.savetxt("x.csv", np.full(200, 9.81))
    pulseline("run", "p", "x.csv", "--rate", 12000, "--resample", "-o", "y.npy", "--remote", daemon.url)
    assert daemon.stop() == 0
    y = np.load("y.npy")
    np.testing.assert_allclose(y, 9.81, 1e-4)
    assert same_bits(replay(pulseline, *recordings()), y)


def test_each_input_has_a_file(pulseline, serve):
    daemon = serve(write("p.json", two_inputs()), "--record", "record")
    y = daemon.open().send(noise(100, 7)).finish()
    assert daemon.stop() == 0
    assert same_bits(replay(pulseline, *recordings()), y)


def test_a_client_that_sends_and_hangs_up_is_recorded_to_the_end(serve):
    x = noise(100_000)
    daemon = serve(write("p.json", pipeline([{"op": "global_max_pool"}])), "--record", "record", "--pulse", 1)
    daemon.open(options={"close_timeout": PATIENCE}).send(x).socket.close()
    until(lambda: daemon.streams() == [])
    assert daemon.stop() == 0
    assert (recordings()[0] / "input.f32le").read_bytes() == x.tobytes()


def test_a_recording_is_readable_after_kill_9(pulseline, serve):
    daemon = serve(write("p.json", recurrent()), "--record", "record")
    stream = daemon.open().send(noise(1000)).say("set", name="gain", value=3).send(noise(1000, seed=1))
    stream.wait_for_values(1998)
    until(lambda: [(folder / "input.f32le").stat().st_size for folder in recordings()] == [8000])
    daemon.stop(signal.SIGKILL)
    assert same_bits(replay(pulseline, *recordings())[:1998], stream.values)


def test_a_reload_and_a_restart_each_begin_a_recording_that_carries_on(pulseline, serve):
    x = noise(30000)
    args = "--record", "record", "--state", "state"
    daemon = serve(write("p.json", recurrent(400)), *args)
    first = daemon.open(key="k").send(x[:15000]).wait_for_values(14998)
    daemon.put("p", recurrent(90))
    first.send(x[15000:19000]).say("set", name="gain", value=2, ramp=3000).send(
        x[19000:20000]
    ).wait_for_values(19998)
    assert daemon.stop() == 0
    daemon = serve(write("p.json", recurrent(90)), *args)
    second = daemon.open(key="k").send(x[20000:25000]).say("set", name="gain", value=4).send(x[25000:])
    y = np.concatenate([first.values, second.finish()])
    assert daemon.stop() == 0

    starts = [json.loads((folder / "recording.json").read_text())["first_frame"] for folder in recordings()]
    before, reloaded, restarted = (replay(pulseline, folder) for folder in recordings())
    assert starts[0] == 0 and 15160 < starts[1] <= 15162 + 64 and starts[2] == 20000
    assert same_bits(before[:14998], y[:14998])
    assert same_bits(reloaded[:-2], y[starts[1] - 2 : 19998])
    assert same_bits(restarted, y[19998:])


def test_a_full_disk_stops_only_the_recording(pulseline, serve):
    x = noise(100_000)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001))  # noqa: E731
    daemon = serve(write("p.json", gain()), "--record", "record", preexec_fn=limit)
    stream = daemon.open().send(x[:50000])
    until(lambda: daemon.metric("errors_total", reason="recording") == 1)
    stream.send(x[50000:]).wait_for_values(len(x))
    assert not daemon.streams()[0]["recording"] and "recording has stopped" in daemon.log
    assert same_bits(stream.finish(), x)
    kept = replay(pulseline, *recordings())
    assert 0 < len(kept) <= 25000 and same_bits(kept, x[: len(kept)])


def test_a_recording_of_version_1_still_replays(pulseline):
    shutil.copytree(Path(__file__).parent / "samples/record", "record")
    assert replay(pulseline, *recordings()).tolist() == [1, 2, 8, 12]
    (recordings()[0] / "recording.json").write_text("{}")
    assert "damaged" in pulseline("run", *recordings(), "-o", "y.npy", status=2).stderr
