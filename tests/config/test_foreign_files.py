"""A file of another kind is told what it is."""

from pathlib import Path

import pytest
from support.pipelines import save_pipeline

PAGE = b"\n\n<!DOCTYPE html>\n<html lang='en'>"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
TFLITE = b"\x1c\0\0\0TFL3\x14\0"
RTNEURAL = b'{"in_shape": [null, null, 1], "layers": []}'
EARLY_NAM = b'{"version": "0.4.0", "architecture": "Linear", "config": {}}'


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        *[(name, PAGE, "web page") for name in ("m.nam", "m.onnx", "m.json")],
        *[(name, POINTER, "Git LFS") for name in ("m.nam", "m.onnx", "m.json")],
        *[(name, TFLITE, "TensorFlow Lite") for name in ("m.tflite", "m.onnx")],
        *[(name, RTNEURAL, "RTNeural") for name in ("m.json", "m.nam", "m.aidax")],
        *[(name, EARLY_NAM, "early Neural Amp Modeler") for name in ("config.json", "m.nam")],
        ("m.json", b'{"architecture": "Linear", "config": {}, "weights": []}', "end in .nam"),
        ("m.nam", b'{"nodes": []}', "end in .json"),
        ("m.pt", b"PK\x03\x04\0\0", "PyTorch"),
        ("in.wav", b"RIFF\0\0\0\0WAVEfmt ", "WAV"),
        ("m.json", "{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_as_the_pipeline(pulseline, name, content, kind):
    Path(name).write_bytes(content)
    message = pulseline("inspect", name, status=2).stderr
    assert name in message and kind in message


@pytest.mark.parametrize(
    ("node", "content", "kind"),
    [
        ({"op": "model", "file": "m.tflite"}, TFLITE, "TensorFlow Lite"),
        ({"op": "fir", "taps": "room.wav"}, PAGE, "web page"),
        ({"op": "fir", "taps": "taps.npy"}, POINTER, "Git LFS"),
    ],
)
def test_named_by_a_pipeline(pulseline, node, content, kind):
    Path(node.get("file") or node["taps"]).write_bytes(content)
    assert kind in pulseline("inspect", save_pipeline([node]), status=2).stderr
