"""A real mosquitto on loopback, and a stock client for it."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
from paho.mqtt import client as paho
from support.pipelines import write
from support.waiting import PATIENCE, until

# Debian and conda-forge both put it in an sbin, which a user's path lacks.
MOSQUITTO = shutil.which("mosquitto") or shutil.which(
    "mosquitto", path=os.environ["PATH"].replace("/bin", "/sbin")
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """Keeps its port and its sessions from one start to the next."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None

    def start(self, *lines):
        usual = ["user root", "persistence true", f"persistence_location {self.folder}/"]
        usual += ["max_queued_messages 0", "set_tcp_nodelay true", "allow_anonymous true"]
        Path(self.folder, "conf").write_text(
            "\n".join([*usual, f"listener {self.port} 127.0.0.1", *lines, ""])
        )
        log = Path(self.folder, "log")
        with open(log, "wb") as file:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "conf"], stderr=file)
        until(lambda: " running" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(PATIENCE)


class Client:
    """Publishes as sensors do, and keeps all that the daemon publishes. It outlasts a broker's restart."""

    def __init__(self, port, name, prefix="pulseline", login=None, qos=1):
        self.qos = qos
        self.prefix = prefix
        self.messages = {}
        self.paho = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        if login:
            self.paho.username_pw_set(*login)
        self.paho.reconnect_delay_set(0.1, 0.1)
        self.paho.on_message = self.note
        subscribed = threading.Event()
        self.paho.on_subscribe = lambda *_: subscribed.set()
        self.paho.connect("127.0.0.1", port)
        self.paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        kinds = ("out", "outputs", "events", "errors", "status", "active")
        self.paho.subscribe([(f"{prefix}/+/{kind}/#", 1) for kind in kinds])
        self.paho.loop_start()
        assert subscribed.wait(PATIENCE)

    def note(self, _client, _data, message):
        assert message.qos == self.qos
        self.messages.setdefault(message.topic, []).append(json.loads(message.payload))

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()

    def key(self, key="k", name="p"):
        return Key(self, name, key)


class Key:
    def __init__(self, client, name, key):
        self.client = client
        self.topic = lambda kind: f"{client.prefix}/{name}/{kind}/{key}"

    def send(self, *messages, **options):
        """Returns once the broker has them."""
        for message in messages:
            payload = (
                message if isinstance(message, bytes) else json.dumps(message, default=np.ndarray.tolist)
            )
            sent = self.client.paho.publish(self.topic("in"), payload, qos=self.client.qos, **options)
        sent.wait_for_publish(PATIENCE)
        return self

    def send_at(self, start, frames):
        return self.send({"start": start, "frames": frames})

    def got(self, kind):
        return list(self.client.messages.get(self.topic(kind), []))

    def wait_for(self, kind, count=1):
        until(lambda: len(self.got(kind)) >= count)
        return self.got(kind)[count - 1]

    def numbered(self, kind="out"):
        """Each frame that has come, with its number."""
        return [pair for block in self.got(kind) for pair in enumerate(block["frames"], block["start"])]

    def frames(self, count=0, start=0, kind="out"):
        """Waits for so many. They must be numbered from `start`, with no gap and no repeat."""
        until(lambda: len(self.numbered(kind)) >= count)
        numbered = self.numbered(kind)
        assert [number for number, _ in numbered] == list(range(start, start + len(numbered)))
        return np.array([frame for _, frame in numbered])

    def distinct_frames(self):
        """Those that have come, from frame 0 on. After a crash one may come twice, with the same value."""
        frames = {}
        for number, frame in self.numbered():
            assert frames.setdefault(number, frame) == frame, f"frame {number} has two values"
        assert sorted(frames) == list(range(len(frames)))
        return np.array([frames[number] for number in sorted(frames)])

    def ends(self):
        return [status for status in self.got("status") if status["type"] == "end"]

    def flush(self):
        """Returns once the stream has ended."""
        before = len(self.ends())
        self.send({"type": "flush"})
        until(lambda: len(self.ends()) > before)
        return self


class Cable:
    """A way to the broker that can be made to lose what the daemon sends, or to know only MQTT 3."""

    def __init__(self, port, is_old=False):
        self.broker = ("127.0.0.1", port)
        self.is_old = is_old
        self.loses_results = False
        self.loses_acknowledgements = False
        self.lost = b""
        self.sockets = []
        self.inputs = []
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.server.accept()
                greeting = near.recv(4096)
                if self.is_old and b"MQTT\x05" in greeting:
                    near.sendall(b"\x20\x02\x00\x01")  # CONNACK: unacceptable protocol version
                    near.close()
                    continue
                far = socket.create_connection(self.broker)
                far.sendall(greeting)
                self.sockets += [near, far]
                self.inputs += [near] * greeting.endswith(b"in")
                for ends in (near, far, greeting.endswith(b"out")), (far, near, False):
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target, has_results):
        is_broken = False
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                is_acknowledgement = not has_results and source in self.inputs and data[0] == 0x40
                is_broken |= is_acknowledgement and self.loses_acknowledgements
                if is_broken := is_broken or (has_results and self.loses_results):
                    self.lost += data
                else:
                    target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def cut(self, sockets=None):
        for end in sockets or list(self.sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut([self.server, *self.sockets])
        self.server.close()


class Site:
    """A broker, and the clients and daemons that use it."""

    def __init__(self, broker, start_daemon):
        self.broker = broker
        self.start_daemon = start_daemon
        self.parts = []

    def client(self, **options):
        self.parts.append(Client(self.broker.port, f"test{len(self.parts)}", **options))
        return self.parts[-1]

    def cable(self, **options):
        self.parts.append(Cable(self.broker.port, **options))
        return self.parts[-1]

    def serve(self, description, *flags, via=None, waits=True, **options):
        """Serves it as `p`."""
        address = via or self.broker.address
        daemon = self.start_daemon(write("p.json", description), "--mqtt", address, *flags, **options)
        if waits:
            until(lambda: daemon.log.count(" is up") == 2)
        return daemon
