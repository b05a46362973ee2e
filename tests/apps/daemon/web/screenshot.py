"""Remakes docs/dashboard.png from the shipped examples. From tests/: python3 -m apps.daemon.web.screenshot"""

import io
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from apps.daemon.serving import Daemon
from apps.daemon.web.browsing import Browser
from PIL import Image
from scipy.io import wavfile
from support.command import Command
from support.paths import BUILD, ROOT

RATE = 48000


def riff():
    """Four seconds of plucked notes."""
    t = np.arange(4 * RATE) / RATE
    sound = np.zeros_like(t)
    for start, pitch in [(0.1, 110), (0.6, 165), (1.0, 196), (1.7, 220), (2.1, 147), (2.9, 110)]:
        age = np.maximum(t - start, 0)
        for n in range(1, 12):
            sound += 0.3 / n * np.sin(2 * np.pi * n * pitch * age) * np.exp(-(9 + n) * age)
    return sound.astype(np.float32)


def feed(streams, stop):
    """Plays each signal into its stream in real time, a tenth of a second at once."""
    began, tick = time.monotonic(), 0
    while not stop.wait(max(began + tick / 10 - time.monotonic(), 0)):
        for stream, signal in streams:
            stream.send(np.split(signal, 40)[tick % 40])
        tick += 1


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wavfile.write(folder / "riff.wav", RATE, riff())
        daemon = Daemon(Command(BUILD / "bin/pulseline", folder), folder / "log")
        browser, stop = Browser(), threading.Event()
        try:
            daemon.wait_until_serving()
            streams = [(daemon.open("fuzz", key=key), riff()) for key in ("stage-left", "stage-right")]
            threading.Thread(target=feed, args=(streams, stop)).start()
            browser.open(daemon, "pipelines/fuzz", 1360, 970, "dark").choose(folder / "riff.wav")
            browser.until(lambda: any(browser.traces(1)))
            time.sleep(5)  # For the streams' load to settle.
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
