import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import centred, conv, detector, gain, recurrent
from support.offline import offline, offline_events, same_bits
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import until

SAMPLES = Path(__file__).parent / "samples"


def drop(daemon, stream):
    stream.cut()
    until(lambda: not any(s["connected"] for s in daemon.streams()))


def carry_on(daemon, earlier, x, key="k"):
    """What a client does on reconnecting. Returns where it was told to resume, and its whole result."""
    stream = daemon.open(key=key, received=len(earlier))
    ready = stream.wait_for("ready")
    assert ready["outputs"][0]["frame"] == len(earlier)
    return ready["frame"], np.concatenate([earlier, stream.send(x[ready["frame"] :]).finish()])


def test_a_keyed_stream_survives_a_dropped_connection(pulseline, serve):
    x = noise(5000)
    daemon = serve(write("p.json", recurrent()))
    first = daemon.open(key="k")
    assert first.wait_for("ready")["frame"] == 0
    first.send(x[:2000].tobytes() + b"\1\2").wait_for_values(1998)
    drop(daemon, first)

    second = daemon.open(key="k")
    ready = second.wait_for("ready")
    assert (ready["frame"], ready["outputs"][0]["frame"]) == (2000, 1998)
    y = np.concatenate([first.values, second.send(x[2000:]).finish()])
    assert same_bits(y, offline(pulseline, "p.json", x))
    assert daemon.open(key="k").wait_for("ready")["frame"] == 0


def test_results_that_were_lost_in_flight_are_sent_again(pulseline, serve):
    x = noise(5000)
    daemon = serve(write("p.json", detector()))
    first = daemon.open(key="k").send(x[:3000]).wait_for_values(3000)
    had = first.wait_for("event", 2)
    drop(daemon, first)

    second = daemon.open(key="k", received=f"1234,100,{had['at'] + 1}")
    assert same_bits(second.send(x[3000:]).finish(), x[1234:])
    slow = sum((message["frames"] for message in second.of_type("frames")), [])
    assert same_bits(slow, offline(pulseline, "p.json", x, output="slow")[100:])
    assert first.events()[:2] + second.events() == offline_events(pulseline, detector(), x, "peak")


def test_a_client_that_missed_the_end_sends_its_signal_again_for_the_rest(pulseline, serve):
    x = noise(500)
    daemon = serve(write("p.json", recurrent()))
    had = daemon.open(key="k").send(x).finish()[:321]
    frame, y = carry_on(daemon, had, x)
    assert frame == 0 and same_bits(y, offline(pulseline, "p.json", x))


def test_a_checkpoint_is_read_under_the_daemons_limits(serve):
    delayed = write("p.json", pipeline([conv(2, "causal", dilation=4000)]))
    daemon = serve(delayed, "--state", "state")
    daemon.open(key="k").send(noise(5000)).wait_for_values(5000)
    assert daemon.stop() == 0
    daemon = serve(delayed, "--state", "state", "--limit", "file_size=8K")
    assert "--limit file_size" in daemon.refusal(key="k")[1]
    assert daemon.stop() == 0
    assert serve(delayed, "--state", "state").open(key="k").wait_for("ready")["frame"] == 5000


def test_a_new_connection_takes_the_key_from_an_old_one(serve):
    daemon = serve(write("p.json", gain()))
    old = daemon.open(key="k").say("set", name="gain", value=2).send([1]).wait_for_values(1)
    new = daemon.open(key="k")
    assert old.wait_for_close().reason == "replaced"
    assert new.wait_for("ready")["parameters"] == {"gain": 2}
    assert new.send([3]).finish() == [6]


def test_sigterm_saves_keyed_streams_and_flushes_the_others(pulseline, serve):
    x = noise(6000)
    args = write("p.json", recurrent()), "--state", "state", "--checkpoint-interval", 600
    daemon = serve(*args)
    keyed = daemon.open(key="k").say("set", name="gain", value=2, ramp=4000).send(x[:3000])
    plain = daemon.open().send(x[:1000])
    keyed.wait_for_values(2998), plain.wait_for_values(998)
    assert daemon.stop() == 0
    for stream, frame in [(keyed, 3000), (plain, 1000)]:
        assert stream.wait_for_close().code == 1001
        assert [(e["reason"], e["frame"]) for e in stream.of_type("error")] == [("shutdown", frame)]
        assert stream.of_type("end") == []
    assert same_bits(plain.values, offline(pulseline, "p.json", x[:1000]))

    daemon = serve(*args)
    frame, y = carry_on(daemon, keyed.values, x)
    assert frame == 3000 and same_bits(y, offline(pulseline, "p.json", x, "--set", "gain=2@0+4000"))
    until(lambda: not Path("state/p/k.state").exists())


def test_results_that_nobody_has_read_are_saved_too(serve):
    x = np.resize(noise(10007), 2**23)
    args = write("p.json", gain()), "--state", "state", "--drain-timeout", 0.2
    daemon = serve(*args)
    deaf = daemon.open(key="k", options={"max_queue": 1})
    sent = 0
    while daemon.streams()[0]["queued_output_bytes"] < 2**19:
        deaf.send(x[sent : sent + 2**15])
        sent += 2**15
        until(lambda sent=sent: daemon.streams()[0]["frames"] == sent)
    assert daemon.stop() == 0

    stream = serve(*args).open(key="k")
    ready = stream.wait_for("ready")
    assert ready["outputs"][0]["frame"] < ready["frame"] == sent
    assert same_bits(stream.finish(), x[ready["outputs"][0]["frame"] : sent])


@pytest.mark.parametrize("is_dropped", [False, True])
def test_results_that_were_in_flight_outlive_the_daemon(pulseline, serve, is_dropped):
    x = noise(5000)
    args = write("p.json", detector()), "--state", "state", "--checkpoint-interval", 0.01
    daemon = serve(*args)
    first = daemon.open(key="k").send(x[:3000]).wait_for_values(3000)
    until(Path("state/p/k.state").exists)
    if is_dropped:
        drop(daemon, first)
    assert daemon.stop() == 0

    second = serve(*args).open(key="k", received="2000,0,0")
    assert same_bits(second.send(x[3000:]).finish(), x[2000:])
    assert second.events() == offline_events(pulseline, detector(), x, "peak")


def test_after_kill_9_a_stream_resumes_from_a_whole_checkpoint(pulseline, serve):
    x = noise(400_000)
    args = write("p.json", recurrent()), "--state", "state", "--checkpoint-interval", 0.001
    y, frames, checkpoint = np.float32([]), [], Path("state/p/k.state")
    for _ in range(3):
        daemon = serve(*args)
        stream = daemon.open(key="k", received=len(y))
        at = stream.wait_for("ready")["frame"]
        frames.append(at)
        old = checkpoint.exists() and checkpoint.read_bytes()
        while old == (checkpoint.exists() and checkpoint.read_bytes()) or at < frames[-1] + 500:
            stream.send(x[at : at + 10]).wait_for_values(at + 8 - len(y))
            at += 10
        daemon.stop(signal.SIGKILL)
        assert stream.of_type("error") == []
        y = np.concatenate([y, stream.values])
    x = x[: len(y) + 1000]
    frame, y = carry_on(serve(*args), y, x)
    assert 0 == frames[0] < frames[1] < frames[2] < frame <= at
    assert same_bits(y, offline(pulseline, "p.json", x))


def test_after_kill_9_results_that_were_in_flight_are_sent_again(pulseline, serve):
    x = noise(3000)
    args = write("p.json", recurrent()), "--state", "state", "--checkpoint-interval", 0.001
    daemon = serve(*args)
    daemon.open(key="k").send(x[:1000]).wait_for_values(998)
    until(Path("state/p/k.state").exists)
    daemon.stop(signal.SIGKILL)
    frame, y = carry_on(serve(*args), np.float32([]), x)
    assert frame > 0 and same_bits(y, offline(pulseline, "p.json", x))


def test_an_idle_stream_goes_to_disk_and_comes_back(pulseline, serve):
    x = noise(3000)
    daemon = serve(write("p.json", recurrent()), "--state", "state", "--idle-timeout", 2)
    first = daemon.open(key="k").send(x[:1000])
    assert first.wait_for_close().reason == "idle"
    until(lambda: daemon.streams() == [])
    frame, y = carry_on(daemon, first.values, x)
    assert frame == 1000 and same_bits(y, offline(pulseline, "p.json", x))


def save_halfway(serve, description, x):
    daemon = serve(write("p.json", description), "--state", "state")
    stream = daemon.open(key="k").send(x)
    until(lambda: daemon.streams()[0]["frames"] == len(x))
    assert daemon.stop() == 0
    stream.wait_for_close()
    return stream.values


def test_a_pipeline_that_was_edited_between_runs_is_warmed_from_the_checkpoint(pulseline, serve):
    x = noise(20000)
    old, new = (pipeline([conv(7, [3, 3], seed, stride=3)]) for seed in (0, 1))
    early = save_halfway(serve, old, x[:10001])
    frame, y = carry_on(serve(write("p.json", new), "--state", "state"), early, x)
    assert frame == 10001 and same_bits(y[len(early) :], offline(pulseline, new, x)[len(early) :])


def test_a_stream_that_was_reloaded_resumes_with_its_own_frame_numbers(pulseline, serve):
    x = noise(30000)
    daemon = serve(write("p.json", centred(0)), "--state", "state")
    stream = daemon.open(key="k").send(x[:20000]).wait_for_values(19998)
    daemon.put("p", centred(1))
    stream.send(x[20000:20050]).wait_for_values(20048)
    assert daemon.stop() == 0
    frame, y = carry_on(serve(write("p.json", centred(1)), "--state", "state"), stream.values, x)
    assert frame == 20050 and same_bits(y[20048:], offline(pulseline, "p.json", x)[20048:])


@pytest.mark.parametrize("fault", ["damaged", "other ports"])
def test_a_checkpoint_that_cannot_be_used_is_set_aside(serve, fault):
    save_halfway(serve, centred(), noise(100))
    checkpoint = Path("state/p/k.state")
    if fault == "damaged":
        checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    else:
        write("p.json", gain())
    kept = checkpoint.read_bytes()
    stream = serve("p.json", "--state", "state").open(key="k")
    assert stream.wait_for("ready")["frame"] == 0
    assert "set aside" in stream.wait_for("error")["message"]
    assert Path("state/p/k.state.unused").read_bytes() == kept


def test_a_stream_that_cannot_be_saved_goes_on_and_the_exit_says_so(serve):
    daemon = serve(
        write("p.json", gain()), "--state", "state", "--checkpoint-interval", 0.1, "--drain-timeout", 0.2
    )
    stream = daemon.open(key="k")
    stream.wait_for("ready")
    Path("state/p").write_text("in the way")
    stream.send([1])
    until(lambda: daemon.metric("errors_total", reason="checkpoint") > 0)
    assert stream.send([2]).wait_for_values(2).values.tolist() == [1, 2]
    assert daemon.stop() == 1 and "cannot save its state" in daemon.log


def test_no_key_leaves_the_state_folder(serve):
    keys = ["../../escape", "/tmp/escape", "..", ".", "a/b", "a%2Fb", "é\n\0"]
    args = write("p.json", gain()), "--state", "state", "--record", "record"
    daemon = serve(*args)
    for count, key in enumerate(keys, 1):
        daemon.open(key=key).send(np.ones(count)).wait_for_values(count)
    assert [stream["key"] for stream in daemon.streams()] == keys
    assert daemon.stop() == 0
    assert sorted(path.name for path in Path().iterdir()) == ["p.json", "record", "state"]
    assert len(list(Path("state").rglob("*"))) == len(list(Path("record/p").iterdir())) == len(keys) + 1

    daemon = serve(*args)
    assert [daemon.open(key=key).wait_for("ready")["frame"] for key in keys] == [1, 2, 3, 4, 5, 6, 7]


def test_a_checkpoint_of_version_1_still_resumes(serve):
    shutil.copytree(SAMPLES / "state", "state")
    stream = serve(SAMPLES / "echo.json", "--state", "state").open("echo", key="k")
    assert stream.wait_for("ready")["frame"] == 4
    assert stream.send([0, 0]).finish().tolist() == [6, 8]
