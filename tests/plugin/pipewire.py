"""A PipeWire of the test's own, with no hardware and no session manager, so the test makes the links."""

import json
import os
import subprocess

import numpy as np
from support.signals import save
from support.waiting import PATIENCE, until

RATE = 48000
SERVER = """
context.properties = {
  core.daemon = true
  core.name = own
  support.dbus = false
  default.clock.rate = 48000
  default.clock.quantum = 2048
  default.clock.min-quantum = 2048
}
context.spa-libs = { audio.convert.* = audioconvert/libspa-audioconvert support.* = support/libspa-support }
context.modules = [
  { name = libpipewire-module-protocol-native }
  { name = libpipewire-module-spa-node-factory }
  { name = libpipewire-module-client-node }
  { name = libpipewire-module-access }
  { name = libpipewire-module-adapter }
  { name = libpipewire-module-link-factory }
]
context.objects = [
  { factory = spa-node-factory
    args = { factory.name = support.node.driver node.name = clock priority.driver = 1 } }
]
"""


class PipeWire:
    """`folder` must have a short path, as a socket's is limited. It is also the home of every program."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            # With a full path, a client does not go on to try the system's socket.
            "PIPEWIRE_REMOTE": str(folder / "own"),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
        }
        (folder / "own.conf").write_text(SERVER)

    def serve(self, **options):
        self.start("pipewire", "-c", self.folder / "own.conf", **options)
        until(lambda: self.call("pw-cli", "info", 0).stdout)

    def stop(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def start(self, *words, **options):
        self.processes.append(subprocess.Popen(list(map(str, words)), env=self.environment, **options))
        return self.processes[-1]

    def call(self, *words):
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(list(map(str, words)), **options)

    def node(self, name):
        """Waits for a node, and returns its properties."""

        def find():
            assert all(process.poll() in (None, 0) for process in self.processes)
            # An object that changes meanwhile is told again, in a further list.
            objects, _ = json.JSONDecoder().raw_decode(self.call("pw-dump").stdout or "[]")
            everything = ((each.get("info") or {}).get("props", {}) for each in objects)
            return next((props for props in everything if props.get("node.name") == name), None)

        return until(find)

    def add_ports(self, name, direction, positions="MONO"):
        layout = f"channels = {len(positions.split())} position = [ {positions} ]"
        audio = f"mediaType = audio mediaSubtype = raw format = F32P rate = {RATE} {layout}"
        config = f"{{ direction = {direction} mode = dsp monitor = true format = {{ {audio} }} }}"
        self.call("pw-cli", "set-param", self.node(name)["object.id"], "PortConfig", config)

    def link(self, source, target):
        def is_linked():
            done = self.call("pw-link", source, target)
            return done.returncode == 0 or "File exists" in done.stderr

        until(is_linked)

    def through_microphone(self, name, x):
        """Speaks `x` over and over into the virtual microphone. Returns the takes, each as what went in and
        what an application heard meanwhile. A busy machine may drop a cycle, which spoils that take."""
        microphone, capture = f"pulseline.{name}", f"capture.pulseline.{name}"
        self.add_ports(capture, "Input")
        self.add_ports(microphone, "Output")
        common = ["--target", 0, "--rate", RATE, "--format", "f32"]
        repeats = 120 * RATE // len(x)
        save("spoken.wav", np.tile(x, (repeats, 1)), RATE)
        self.start("pw-play", *common, "-P", "{ node.name = voice }", "spoken.wav")
        # A pipe would fill while a take is checked, and the next take would have a gap.
        recording = self.folder / "heard.f32"
        with recording.open("wb") as file:
            self.start("pw-record", *common, "-P", "{ node.name = app }", "-", stdout=file)
        self.add_ports("voice", "Output")
        self.add_ports("app", "Input", "FL FR")
        self.link(f"{microphone}:capture_MONO", "app:input_FR")
        self.link("voice:output_MONO", f"{capture}:input_MONO")
        # Since PipeWire 1.2, each link to or from these two tools takes a cycle. So both ways have two links.
        self.link(f"{capture}:monitor_MONO", "app:input_FL")

        def take(first):
            until(lambda: recording.stat().st_size >= 8 * (first + len(x)))
            frames = np.fromfile(recording, np.float32, 2 * len(x), offset=8 * first)
            return np.hsplit(frames.reshape(-1, 2), 2)

        # Each begins at another place in `x`.
        return map(take, range(0, repeats // 2 * len(x), len(x) * 8 // 7))
