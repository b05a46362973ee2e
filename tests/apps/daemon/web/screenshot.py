"""Remakes docs/dashboard.png. From tests/: python3 -m apps.daemon.web.screenshot"""

import contextlib
import io
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from apps.daemon.serving import Daemon
from apps.daemon.web.browsing import Browser
from PIL import Image
from support.command import Command
from support.paths import BUILD, ROOT
from support.pipelines import write

RATE = 200
SECONDS = 20
PUMPS = {
    "pulse": 20,
    "inputs": {"acceleration": {"channels": ["x", "y", "z"], "rate": RATE}},
    "nodes": [
        {"name": "motion", "op": "iir", "type": "highpass", "order": 2, "frequency": 2, "initial": "steady"},
        {"name": "level", "op": "moving_rms", "seconds": 0.5},
        {"name": "shaking", "op": "segments", "on": 1, "off": 0.7, "min_duration": 0.3},
        {"op": "stft", "size": 256, "inputs": ["motion"]},
        {"name": "spectrum", "op": "magnitude"},
    ],
    "outputs": ["level", "spectrum", "shaking"],
}


def pump(seed, shakes):
    """It hums at 24.5 Hz, and if it shakes, it does so once for a moment and then for good."""
    t = np.arange(SECONDS * RATE)[:, None] / RATE
    x = (
        [0, 0, 9.81]
        + 0.2 * np.sin(2 * np.pi * 24.5 * t + [0, 1, 2])
        + np.random.default_rng(seed).normal(0, 0.05, (len(t), 3))
    )
    spells = np.interp(t, [4, 4.3, 5.3, 5.6, 8.5, 10], [0, 1, 1, 0, 0, 1])
    return (x + shakes * spells * [0.8, 2.6, 0.3] * np.sin(2 * np.pi * 49 * t)).astype(np.float32)


def feed(streams, stop):
    """Plays each signal into its stream in real time, a tenth of a second at once."""
    began = time.monotonic()
    for tick in range(10 * SECONDS):
        if stop.wait(max(began + tick / 10 - time.monotonic(), 0)):
            return
        for stream, signal in streams:
            stream.send(np.split(signal, 10 * SECONDS)[tick])


def main():
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        daemon = Daemon(Command(BUILD / "bin/pulseline", folder), folder / "log", write("pumps.json", PUMPS))
        browser, stop = Browser(), threading.Event()
        try:
            daemon.wait_until_serving()
            streams = [(daemon.open("pumps", key=f"pump-{i}"), pump(i, shakes=i == 3)) for i in range(1, 4)]
            daemon.open("pumps", key="pump-4").send(pump(4, shakes=False)[:RATE])
            browser.open(
                daemon, f"streams/{streams[-1][0].wait_for('ready')['id']}", 1360, 1340, "dark"
            ).find(".lane")
            threading.Thread(target=feed, args=(streams, stop)).start()
            time.sleep(13)
            picture = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
            picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
                ROOT / "docs/dashboard.png", optimize=True
            )
        finally:
            stop.set()
            browser.driver.quit()
            for client in daemon.clients:
                client.cut()
            daemon.stop()


if __name__ == "__main__":
    main()
