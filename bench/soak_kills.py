"""The soak's second part: sensors and keyed WebSockets send while the daemon is killed again and again."""

import asyncio
import contextlib
import json
import os
import random
import shutil
import socket
import subprocess
import time
from array import array
from collections import defaultdict
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from soak_clients import signal
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

SENSORS, SOCKETS, FRAMES_A_MESSAGE = 8, 4, 10
# The filter never forgets, so one input frame that is lost or repeated changes the results after it.
PIPELINE = {
    "inputs": {"x": {"channels": 1, "rate": 100}},
    "nodes": [{"op": "iir", "type": "lowpass", "order": 2, "frequency": 2}],
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Trial:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.port, self.broker_port = free_port(), free_port()
        self.is_ending = False
        self.kills = 0
        self.sent: dict[str, int] = {}
        self.results: dict[str, dict[int, float]] = defaultdict(dict)
        self.ended: set[str] = set()
        self.altered = 0

    def note(self, key: str, start: int, values: "array[float]") -> None:
        for number, value in enumerate(values, start):
            self.altered += self.results[key].setdefault(number, value) != value

    def on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        *_, kind, key = message.topic.split("/")
        told = json.loads(message.payload)
        if kind == "out":
            self.note(key, told["start"], array("f", (frame[0] for frame in told["frames"])))
        elif told["type"] == "end":
            self.ended.add(key)

    def serve(self) -> subprocess.Popen[bytes]:
        flags = f"--listen 127.0.0.1:{self.port} --mqtt 127.0.0.1:{self.broker_port} --state kills"
        command = [self.binary, "serve", "kills.json", *flags.split(), "--checkpoint-interval", "0.5"]
        with open(self.folder / "kills.log", "ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, stderr=log, env=os.environ | {"PULSELINE_TOKEN": ""}
            )

    async def sense(self, client: Client, key: str) -> None:
        """Sends no `start`, so the daemon alone must see that each message counts once."""
        frame, topic = 0, f"pulseline/kills/in/{key}"
        while not self.is_ending:
            client.publish(topic, json.dumps(list(array("f", signal(frame, FRAMES_A_MESSAGE)))), qos=1)
            frame += FRAMES_A_MESSAGE
            await asyncio.sleep(0.02)
        client.publish(topic, '{"type": "flush"}', qos=1)
        self.sent[key] = frame

    async def stream(self, key: str) -> None:
        """Reads a message behind, so that a kill finds results in flight."""
        while key not in self.ended:
            received = len(self.results[key])
            url = f"ws://127.0.0.1:{self.port}/v1/pipelines/kills/stream?key={key}&received={received}"
            with contextlib.suppress(OSError, WebSocketException):
                async with connect(url, proxy=None, ping_interval=None) as link:
                    ready = json.loads(await link.recv())
                    frame, received = ready["frame"], ready["outputs"][0]["frame"]
                    while not self.is_ending or frame < received:
                        await link.send(signal(frame, 100))
                        frame += 100
                        await asyncio.sleep(0.02)
                        if frame - received > 100 and isinstance(data := await link.recv(), bytes):
                            self.note(key, received, array("f", data))
                            received += len(data) // 4
                    await link.send('{"type": "flush"}')
                    while isinstance(data := await link.recv(), bytes):
                        self.note(key, received, array("f", data))
                        received += len(data) // 4
                    self.sent[key] = frame
                    self.ended.add(key)
            await asyncio.sleep(0.05)

    async def run(self, client: Client, seconds: float) -> None:
        daemon = self.serve()
        try:
            # Until the first subscription the broker would keep nothing for the daemon.
            while (self.folder / "kills.log").read_text().count(" is up") < 2:
                assert daemon.poll() is None
                await asyncio.sleep(0.05)
            tasks = [asyncio.create_task(self.sense(client, f"sensor{i}")) for i in range(SENSORS)]
            tasks += [asyncio.create_task(self.stream(f"socket{i}")) for i in range(SOCKETS)]
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                await asyncio.sleep(random.uniform(0.05, 3))
                daemon.kill()
                daemon.wait()
                self.kills += 1
                daemon = self.serve()
            self.is_ending = True
            await asyncio.wait_for(asyncio.gather(*tasks), 60)
            while len(self.ended) < SENSORS + SOCKETS and time.monotonic() < end + 120:
                await asyncio.sleep(0.1)
        finally:
            daemon.kill()
            daemon.wait()

    def expected(self, frames: int) -> dict[int, float]:
        (self.folder / "x.raw").write_bytes(signal(0, frames))
        words = ["run", "kills.json", "x.raw", "--format", "f32le", "-o", "-", "--output-format", "f32le"]
        result = subprocess.run([self.binary, *words], cwd=self.folder, capture_output=True, check=True)
        return dict(enumerate(array("f", result.stdout)))


def soak_with_kills(binary: str, folder: Path, seconds: float) -> dict[str, bool]:
    """Each promise, and whether it held."""
    trial = Trial(binary, folder)
    (folder / "kills.json").write_text(json.dumps(PIPELINE))
    settings = f"listener {trial.broker_port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"
    (folder / "broker.conf").write_text(settings)
    mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with subprocess.Popen([mosquitto, "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as broker:
        client = Client(CallbackAPIVersion.VERSION2)
        try:
            client.on_message = trial.on_message
            while True:
                with contextlib.suppress(ConnectionRefusedError):
                    client.connect("127.0.0.1", trial.broker_port)
                    break
                assert broker.poll() is None, "mosquitto did not start"
                time.sleep(0.05)
            client.subscribe([(f"pulseline/kills/{kind}/#", 1) for kind in ("out", "status")])
            client.loop_start()
            asyncio.run(trial.run(client, seconds))
        finally:
            client.loop_stop()
            broker.kill()
    wrong = [key for key, frames in trial.sent.items() if trial.results[key] != trial.expected(frames)]
    print(f"{trial.kills} kills, {sum(trial.sent.values())} frames; keys with other results: {wrong}")
    return {
        "after kill -9, every key's results are those of 'pulseline run'": not wrong,
        "after kill -9, no frame got a second value": trial.altered == 0,
    }
