"""A real JACK server with its dummy back end, and clients of it that stand for a microphone and a speaker."""

import re
import signal
import subprocess

import jack
import numpy as np
from support.waiting import PATIENCE, until

RATE = 48000
# A whole number of every stride in these tests, so it does not matter in which block a signal starts.
BLOCK = 192
STUDIO = ("--device", "microphone", "--output-device", "speaker")


class Server:
    def __init__(self, name, log):
        self.name = name
        self.log = log
        self.process = None

    def start(self, rate=RATE):
        """In synchronous mode it waits for each client, so a busy machine slows the sound and loses none."""
        words = f"jackd -n {self.name} --sync --no-realtime --timeout 10000 -d dummy -r {rate} -p {BLOCK}"
        with open(self.log, "ab") as log:
            # SIGPIPE stays ignored, or a client that has left could kill the server.
            self.process = subprocess.Popen(words.split(), stdout=log, stderr=log, restore_signals=False)
        until(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.client("probe").close()
        except jack.JackOpenError:
            return False
        return True

    def client(self, name):
        return jack.Client(name, use_exact_name=True, no_start_server=True, servername=self.name)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)

    def restart(self):
        # Asked to stop, a synchronous server may wait for ever on a client that died without leaving.
        self.stop(signal.SIGKILL)
        self.start()

    def close(self):
        # A machine has room for eight servers, and a killed one keeps its place until it is started again.
        if self.process.returncode == -signal.SIGKILL:
            self.start()
        self.stop()


class Studio:
    """The devices `microphone` and `speaker`, with two channels each and no latency of their own."""

    def __init__(self, server):
        # A signal, and the speaker's blocks since it began. A new pair is taken up between cycles.
        self.wanted = self.playing = None, []
        self.microphone = server.client("microphone")
        self.speaker = server.client("speaker")
        for number in (1, 2):
            self.microphone.outports.register(f"out_{number}")
            self.speaker.inports.register(f"in_{number}")
        self.microphone.set_process_callback(self.give)
        self.speaker.set_process_callback(self.take)
        self.microphone.activate()
        self.speaker.activate()
        # A wire that carries nothing of interest puts the microphone first in every cycle.
        self.microphone.midi_outports.register("order").connect(self.speaker.midi_inports.register("order"))

    def give(self, frames):
        x, blocks = self.playing = self.wanted
        for channel, port in enumerate(self.microphone.outports):
            if x is None:
                port.get_array().fill(0)
            else:
                port.get_array()[:] = x[:, channel].take(
                    len(blocks) * frames + np.arange(frames), mode="clip"
                )

    def take(self, _frames):
        x, blocks = self.playing
        if x is not None:
            blocks.append(np.stack([port.get_array() for port in self.speaker.inports], axis=1))

    def play(self, left, right=None):
        """Ends the microphone's silence. It holds the signal's last frame."""
        right = np.zeros_like(left) if right is None else right
        self.wanted = np.stack([left, right], axis=1).astype(np.float32), []
        return self

    def hush(self):
        self.wanted = None, []

    def heard(self, frames):
        """What came to the speaker, from the cycle in which the signal began."""
        _, blocks = self.wanted
        until(lambda: BLOCK * len(blocks) >= frames)
        return np.concatenate(blocks[:])[:frames]

    def heard_until(self, more):
        """All so far, and that many frames more."""
        return self.heard(BLOCK * len(self.wanted[1]) + more)

    def close(self):
        for client in (self.microphone, self.speaker):
            client.deactivate()
            client.close()


class Live:
    """`pulseline live`, with its two streams in files."""

    def __init__(self, pulseline, folder, *args, **options):
        self.log_file, self.out_file = folder / "log", folder / "out"
        with open(self.log_file, "wb") as log, open(self.out_file, "wb") as out:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": log}
            self.process = pulseline.start("live", *args, "--backend", "jack", **streams | options)

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def lines(self):
        return self.out_file.read_text().split("\n")[:-1]

    def wait_for(self, text, count=1):
        until(lambda: self.log.count(text) >= count or self.process.poll() is not None)
        assert self.log.count(text) >= count, self.log
        return self

    def latency(self):
        """The frames last reported: in all, and then in the pipeline, the buffer and the device."""
        pattern = (
            r"latency ([\d.]+) ms, or (\d+) frames: (\d+) in the pipeline, (\d+) in the buffer, (\d+) in"
        )
        milliseconds, *frames = re.findall(pattern, self.log)[-1]
        assert milliseconds == f"{1000 * int(frames[0]) / RATE:.1f}"
        return [int(part) for part in frames]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0, self.log
        return self


def noise(frames, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, frames).astype(np.float32)


def clicks(*places):
    """Each is higher than the last, and silence follows."""
    x = np.zeros(max(places) + 2, np.float32)
    x[list(places)] = 0.5 + np.arange(len(places)) / 16
    return x


def card_streams(daemon, count=1):
    """By pipeline and key, once there are that many."""
    streams = until(lambda: len(found := daemon.streams()) == count and found)
    assert {stream["source"] for stream in streams} == {"card"}
    return {f"{stream['pipeline']}/{stream['key']}": stream for stream in streams}


def watch(daemon, stream):
    watcher = daemon.connect(f"/v1/streams/{stream['id']}/watch")
    watcher.wait_for("ready")
    return watcher
