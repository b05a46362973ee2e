"""A small LV2 host that can do what real ones seldom do."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_uint32, c_void_p

import numpy as np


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
