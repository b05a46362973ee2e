"""Making bundles, and a small LV2 host that can do what real ones seldom do."""

import ctypes
import os
import re
import subprocess
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_uint32, c_void_p
from pathlib import Path

import numpy as np
from support.signals import save
from support.waiting import PATIENCE


def make(pulseline, pipeline, *flags, name="p"):
    """The bundle lies in a folder that holds only bundles, as LV2_PATH needs."""
    bundle = Path(f"lv2/{name}.lv2").resolve()
    pulseline("plugin", pipeline, "-o", bundle, *flags)
    return bundle


def real_host(*words, check=True):
    """Runs a program that finds only the test's own bundles."""
    environment = os.environ | {"LV2_PATH": str(Path("lv2").resolve())}
    done = subprocess.run(
        list(map(str, words)), env=environment, capture_output=True, errors="replace", timeout=PATIENCE
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def ports_of(uri):
    """What lilv reads of each port: {"Symbol": "gain", "Default": "1.000000", ...}."""
    parts = re.split(r"\tPort \d+:\n", real_host("lv2info", uri).stdout)[1:]
    return [dict(re.findall(r"^\t\t(\w+): +(.*(?:\n\t\t +.*)*)", part, re.MULTILINE)) for part in parts]


def run_result(pulseline, pipeline, x, *flags, rate=48000):
    save("run-in.wav", x, rate)
    pulseline("run", pipeline, "run-in.wav", "-o", "run-out.npy", *flags)
    y = np.load("run-out.npy")
    return y.reshape(len(y), -1)


def tones(frames, rate):
    """They fade in and out, so that all of the signal is in the band that resamplers keep."""
    t = np.arange(frames)[:, None] / rate
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(t, t[::-1]) / 0.02, 1)) ** 4
    return fade * (0.3 * np.sin(2 * np.pi * 440 * t) + 0.2 * np.sin(2 * np.pi * 1234 * t))


def assert_later(heard, result, latency, tolerance=2e-6):
    """Silence, and then the result."""
    assert heard[latency:].any() and not heard[:latency].any()
    np.testing.assert_allclose(heard[latency:], result[: len(heard) - latency], rtol=0, atol=tolerance)


class Descriptor(ctypes.Structure):
    _fields_ = [
        ("uri", c_char_p),
        ("instantiate", CFUNCTYPE(c_void_p, c_void_p, c_double, c_char_p, c_void_p)),
        ("connect_port", CFUNCTYPE(None, c_void_p, c_uint32, c_void_p)),
        ("activate", CFUNCTYPE(None, c_void_p)),
        ("run", CFUNCTYPE(None, c_void_p, c_uint32)),
        ("deactivate", CFUNCTYPE(None, c_void_p)),
        ("cleanup", CFUNCTYPE(None, c_void_p)),
        ("extension_data", CFUNCTYPE(c_void_p, c_char_p)),
    ]


class Refused(Exception):
    pass


def descriptor_of(bundle, index=0):
    entry = ctypes.CDLL(str(bundle / "pulseline.so"), ctypes.RTLD_GLOBAL).lv2_descriptor
    entry.restype = POINTER(Descriptor)
    if not (found := entry(index)):
        raise Refused
    return found.contents


class Instance:
    """An active instance, from a host that offers no feature. `controls` has their first values."""

    def __init__(self, bundle, rate=48000, inputs=1, outputs=1, controls=()):
        self.plugin = descriptor_of(bundle)
        no_features = (c_void_p * 1)()
        self.handle = self.plugin.instantiate(
            ctypes.byref(self.plugin), rate, bytes(bundle) + b"/", no_features
        )
        if not self.handle:
            raise Refused
        self.inputs, self.outputs = inputs, outputs
        self.controls = np.array([*controls, -1], np.float32)
        for i in range(len(self.controls)):
            self.connect(inputs + outputs + i, self.controls[i:])
        self.plugin.activate(self.handle)

    def __del__(self):
        if getattr(self, "handle", None):
            self.plugin.deactivate(self.handle)
            self.plugin.cleanup(self.handle)

    @property
    def latency(self):
        """Hosts ask with an empty block."""
        self.plugin.run(self.handle, 0)
        return int(self.controls[-1])

    def connect(self, port, buffer):
        self.plugin.connect_port(self.handle, port, None if buffer is None else buffer.ctypes.data)

    def restart(self):
        self.plugin.deactivate(self.handle)
        self.plugin.activate(self.handle)

    def process(self, x, blocks=(256,), crossed=False):
        """Takes `blocks` in turn. Inputs beyond x's channels get no buffer. `crossed` has the first output
        write into the last input's buffer, and so on."""
        ins = np.array(x.T, np.float32, order="C")
        outs = ins[::-1] if crossed else np.full((self.outputs, len(x)), np.nan, np.float32)
        done = turn = 0
        while done < len(x):
            frames = min(blocks[turn % len(blocks)], len(x) - done)
            for i in range(self.inputs):
                self.connect(i, ins[i, done:] if i < len(ins) else None)
            for i in range(self.outputs):
                self.connect(self.inputs + i, outs[i, done:])
            self.plugin.run(self.handle, frames)
            done, turn = done + frames, turn + 1
        return outs.T
