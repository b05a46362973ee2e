"""A real daemon on loopback, and stock clients for it."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.waiting import PATIENCE, until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect


class Stream:
    """One WebSocket, and all that has come from it."""

    def __init__(self, connection):
        self.socket = connection
        self.data = bytearray()
        self.texts = []

    @property
    def values(self):
        return np.frombuffer(bytes(self.data), "<f4")

    def of_type(self, kind):
        return [text for text in self.texts if text["type"] == kind]

    def events(self):
        """As `run` writes them."""
        extras = ("type", "output", "at")
        return [{k: v for k, v in event.items() if k not in extras} for event in self.of_type("event")]

    def send(self, x):
        self.socket.send(x if isinstance(x, bytes) else np.asarray(x, "<f4").tobytes())
        return self

    def say(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind} | fields))
        return self

    def receive(self):
        message = self.socket.recv(PATIENCE)
        if isinstance(message, bytes):
            self.data += message
        else:
            self.texts.append(json.loads(message))

    def wait_for_values(self, count):
        while len(self.data) < 4 * count:
            self.receive()
        return self

    def wait_for(self, kind, count=1):
        while len(self.of_type(kind)) < count:
            self.receive()
        return self.of_type(kind)[count - 1]

    def finish(self):
        """Flushes, and returns all the first output's values."""
        self.say("flush").wait_for("end")
        return self.values

    def cut(self):
        """Ends the connection with no closing handshake."""
        with contextlib.suppress(OSError):
            self.socket.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close_socket()

    def wait_for_close(self):
        """The close frame."""
        try:
            while True:
                self.receive()
        except ConnectionClosed as closed:
            return closed.rcvd


class Daemon:
    def __init__(self, pulseline, log, *args, **options):
        self.log_file = log
        self.clients = []
        listen = [] if "--listen" in args else ["--listen", "127.0.0.1:0"]
        with open(log, "wb") as file:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.process = pulseline.start("serve", *args, *listen, **quiet | options)

    def wait_until_serving(self):
        until(lambda: " at http://" in self.log or self.process.poll() is not None)
        found = re.search(r" at http://\S+:(\d+)\n", self.log)
        assert found, self.log
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_file.read_text()

    def request(self, method, path, body=None, status=200, headers=None):
        """The response, with its `body` read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {}
            )
            response = connection.getresponse()
            response.body = response.read()
        finally:
            connection.close()
        assert response.status == status, response.body
        return response

    def json(self, method, path, *args, **options):
        return json.loads(self.request(method, path, *args, **options).body)

    def put(self, name, description, status=200):
        return self.json("PUT", f"/v1/pipelines/{name}", description, status)

    def streams(self):
        return self.json("GET", "/v1/streams")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == f"pulseline_{name}" and labels.items() <= s.labels.items()
        )

    def connect(self, path, **options):
        defaults = {"open_timeout": PATIENCE, "max_size": None, "max_queue": None, "ping_interval": None}
        options = defaults | {"proxy": None, "close_timeout": 1} | options
        self.clients.append(Stream(connect(f"ws://127.0.0.1:{self.port}{path}", **options).__enter__()))
        return self.clients[-1]

    def open(self, name="p", options=None, **query):
        return self.connect(f"/v1/pipelines/{name}/stream?{urlencode(query)}", **options or {})

    def refusal(self, *args, **query):
        """The status and the message with which `open` is refused."""
        with pytest.raises(InvalidStatus) as refused:
            self.open(*args, **query)
        return refused.value.response.status_code, json.loads(refused.value.response.body)["message"]

    def memory(self, field="VmRSS"):
        """The bytes that are resident."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.search(field + r":\s*(\d+)", status)[1])

    def peak_memory(self):
        return self.memory("VmHWM")

    def is_sanitized(self):
        """A sanitizer's allocator keeps what is freed, so resident memory then says nothing."""
        return bool(re.search(rb"__[at]san_init", Path(f"/proc/{self.process.pid}/exe").read_bytes()))

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)
