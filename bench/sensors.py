"""Many three-axis sensors in real time through a real broker, with every result compared with `run`."""

import argparse
import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np

RATE = 100
FRAMES_A_MESSAGE = 10
PERIOD = FRAMES_A_MESSAGE / RATE
DIFFERENT_WALKS = 20
STEPS = Path(__file__).resolve().parent.parent / "examples/steps.json"


@dataclass
class Walk:
    """A signal as messages, and what `run` makes of it."""

    payloads: list[bytes]
    frames: list[float]
    steps: list[int]


def make_walk(pulseline: Path, seed: int, seconds: int) -> Walk:
    random = np.random.default_rng(seed)
    x = random.normal(0, 0.2, (seconds * RATE, 3))
    x[:, 2] += 9.81 + 2 * np.sin(2 * np.pi * random.uniform(1.4, 2.2) * np.arange(len(x)) / RATE)
    x = x.round(3)
    np.save("x.npy", x.astype(np.float32))
    words = ["run", "steps.json", "x.npy", "-o", "bounce=y.npy", "-o", "step=y.jsonl"]
    subprocess.run([pulseline, *words], check=True, capture_output=True)
    starts = range(0, len(x), FRAMES_A_MESSAGE)
    return Walk(
        [
            json.dumps({"start": at, "frames": x[at : at + FRAMES_A_MESSAGE].tolist()}).encode()
            for at in starts
        ],
        np.load("y.npy").ravel().tolist(),
        [json.loads(line)["frame"] for line in Path("y.jsonl").read_text().splitlines()],
    )


class Sensor:
    """A connection of its own. It speaks just enough MQTT to publish, since a thousand full clients in Python
    would take a core from what is measured."""

    def __init__(self, port: int, number: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.topic = self.text(f"pulseline/steps/in/{number}")
        self.times: list[float] = []
        self.send(0x10, self.text("MQTT") + b"\x04\x02\0\0" + self.text(f"sensor{number}"))  # CONNECT
        self.socket.recv(4)

    @staticmethod
    def text(text: str) -> bytes:
        return len(text).to_bytes(2) + text.encode()

    def send(self, kind: int, body: bytes) -> None:
        high, low = divmod(len(body), 128)
        self.socket.sendall(bytes([kind, low + 128, high] if high else [kind, low]) + body)

    def publish(self, payload: bytes) -> None:
        self.times.append(time.time())
        self.send(0x32, self.topic + len(self.times).to_bytes(2) + payload)  # PUBLISH, at QoS 1


@contextlib.contextmanager
def running(log: str, *words: object) -> Iterator[int]:
    with (
        open(log, "wb") as file,
        subprocess.Popen(list(map(str, words)), stdout=file, stderr=file) as process,
    ):
        try:
            yield process.pid
        finally:
            process.terminate()


def wait_until(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(condition())


def wait_for_log(log: str, words: str, count: int = 1) -> str:
    if not wait_until(lambda: Path(log).read_text().count(words) >= count):
        sys.exit(Path(log).read_text())
    return Path(log).read_text()


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def play(sensors: list[Sensor], walks: list[Walk]) -> float:
    """Sensors take turns evenly through each period. Returns the seconds that it took."""
    begin = time.monotonic()
    for message in range(len(walks[0].payloads)):
        for number, sensor in enumerate(sensors):
            early = begin + (message + number / len(sensors)) * PERIOD - time.monotonic()
            if early > 1e-3:
                time.sleep(early)
            sensor.publish(walks[number % len(walks)].payloads[message])
    return time.monotonic() - begin


def judge(sensors: list[Sensor], walks: list[Walk]) -> bool:
    frames: list[list[float]] = [[] for _ in sensors]
    steps: list[list[int]] = [[] for _ in sensors]
    latencies = []
    faults = 0
    for line in Path("results").read_text().splitlines():
        arrival, topic, payload = line.split(" ", 2)
        _, _, kind, key = topic.split("/")
        number, message = int(key), json.loads(payload)
        if kind == "out":
            faults += message["start"] != len(frames[number])
            frames[number] += [frame[0] for frame in message["frames"]]
            sent = sensors[number].times[
                message["start"] // FRAMES_A_MESSAGE : len(frames[number]) // FRAMES_A_MESSAGE
            ]
            latencies += [float(arrival) - moment for moment in sent]
        elif kind == "events":
            steps[number].append(message["frame"])
        faults += kind == "errors"
    for number in range(len(sensors)):
        walk = walks[number % len(walks)]
        faults += np.array(frames[number], np.float32).tolist() != walk.frames or steps[number] != walk.steps
    came, events = sum(map(len, frames)), sum(map(len, steps))
    lost = len(sensors) * len(walks[0].frames) - came
    print(f"{came} frames and {events} events came back: {lost} frames lost, {faults} faults")
    median, p99, worst = 1000 * np.percentile(latencies, [50, 99, 100])
    print(f"Sensor to subscriber: median {median:.1f} ms, 99th percentile {p99:.1f} ms, worst {worst:.1f} ms")
    return faults == 0


def measure(pulseline: Path, count: int, seconds: int) -> bool:
    outputs = {"outputs": {"bounce": "bounce", "step": "step"}}
    Path("steps.json").write_text(json.dumps(json.loads(STEPS.read_text()) | outputs))
    walks = [make_walk(pulseline, seed, seconds) for seed in range(DIFFERENT_WALKS)]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    serve = f"serve steps.json --listen 127.0.0.1:0 --mqtt 127.0.0.1:{port} --max-streams {count}"
    subscribe = f"-h 127.0.0.1 -p {port} -i judge -q 1 -V 5 -D connect receive-maximum 65535"
    subscribe += "".join(f" -t pulseline/steps/{kind}/#" for kind in ("out", "events", "errors", "status"))

    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(running("broker", "mosquitto", "-c", "conf"))
        wait_for_log("broker", " running")
        stack.enter_context(running("results", "mosquitto_sub", *subscribe.split(), "-F", "%U %t %p"))
        wait_for_log("broker", " as judge")
        daemon = stack.enter_context(running("daemon", pulseline, *serve.split()))
        wait_for_log("daemon", " is up", 2)
        url = re.findall(r"http://\S+", wait_for_log("daemon", " at http://"))[0]
        sensors = [Sensor(port, number) for number in range(count)]

        took = play(sensors, walks)
        shares = [cpu_seconds(pid) / took for pid in (daemon, broker)]
        for sensor in sensors:
            sensor.publish(b'{"type": "flush"}')
        wait_until(lambda: Path("results").read_bytes().count(b"/status/") == count)
        metrics = build_opener(ProxyHandler({})).open(f"{url}/metrics").read().decode()
        peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon}/status").read_text())[0]) / 1024

    streams, batches = (
        float(re.findall(rf"batch_size_{part} (\S+)", metrics)[0]) for part in ("sum", "count")
    )
    print(f"{count} sensors sent {count * len(walks[0].payloads)} messages in {took:.1f} s")
    print(f"The daemon took {shares[0]:.0%} of a core and {peak:.0f} MiB, and the broker {shares[1]:.0%}")
    print(f"A batch had {streams / batches:.1f} streams on average")
    return judge(sensors, walks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pulseline", type=Path)
    parser.add_argument("--sensors", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    pulseline = arguments.pulseline.resolve()
    os.environ.pop("PULSELINE_TOKEN", None)
    os.environ.pop("PULSELINE_MQTT_PASSWORD", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return 0 if measure(pulseline, arguments.sensors, arguments.seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
