"""Choosing a device, and what `live` says of it."""

import os
import pty
import re
import select
import signal

from apps.live.studio import RATE, STUDIO
from support.pipelines import pipeline, write
from support.waiting import PATIENCE

HALF = pipeline([{"op": "mul", "value": 0.5}], RATE)


def test_devices_are_listed(pulseline, studio):
    rows = [line.split() for line in pulseline("live", "--list-devices").stdout.splitlines()]
    assert rows == [
        ["jack", "device", "inputs", "outputs", "Hz", "default"],
        ["1", "system", "2", "2", "48000", "input,", "output"],
        ["2", "microphone", "2", "0", "48000"],
        ["3", "speaker", "0", "2", "48000"],
    ]


def test_bad_calls_are_explained(pulseline, studio):
    write("p.json", HALF)
    write("three.json", pipeline([{"op": "tanh"}], RATE, channels=3))
    write("total.json", pipeline([{"op": "global_max_pool"}], RATE))
    calls = {
        "": "PIPELINE is required",
        "p.json --device microfone": "did you mean 'microphone'",
        "p.json --device speaker": "--device: 'speaker' has no input",
        "p.json --device e": "2 devices match 'e'",
        "p.json --output-device 2": "--output-device: 'microphone' has no output",
        "p.json --channels 3": "--channels: 'system' has no input channel 3",
        "p.json --channels 0": "give numbers from 1",
        "p.json --output-channels 1,1": "channel 1 is given twice",
        "p.json --device-rate 44100": "cannot run at 44100 Hz; choose from 48000",
        "p.json --buffer 1": "--buffer",
        "p.json --play nothing": "'nothing'",
        "p.json --output-format wav": "'wav' cannot be printed",
        "three.json": "it takes 3 channels, and the card's input is open with 2",
        "total.json": "waits for the end of the signal",
    }
    for words, message in calls.items():
        assert message in pulseline("live", *words.split(), "--backend", "jack", status=2).stderr, words
    assert "did you mean 'jack'" in pulseline("live", "p.json", "--backend", "jak", status=2).stderr


def test_a_denial_of_real_time_priority_is_reported(live):
    session = live(write("p.json", HALF))
    threads = [int(name) for name in os.listdir(f"/proc/{session.process.pid}/task")]
    was_granted = any(os.sched_getscheduler(thread) == os.SCHED_FIFO for thread in threads)
    assert ("real-time priority was denied" in session.log) != was_granted


def test_a_terminal_gets_a_status_line(studio, live):
    screen, terminal = pty.openpty()
    live(write("p.json", HALF), *STUDIO, stderr=terminal)
    studio.play([0.5])
    shown = ""
    line = r"\r\x1b\[Kin \[#{8}\] +-6 dB out \[#{7} \] +-12 dB +load \d+% +4\.0 ms +\d+ dropouts?"
    while not re.search(line, shown):
        assert shown.count("\r") < 10 * PATIENCE and select.select([screen], [], [], PATIENCE)[0], shown
        shown += os.read(screen, 4096).decode()


def test_dropouts_are_counted(jackd, live):
    session = live(write("p.json", HALF))
    session.process.send_signal(signal.SIGSTOP)
    # Nothing but time can make a client late.
    select.select([], [], [], 0.2)
    session.process.send_signal(signal.SIGCONT)
    session.wait_for("so far; use a larger buffer")
    assert re.search(r"with [1-9]\d* dropout", session.stop().log)
