"""Empty, truncated and mistyped files of each kind."""

from pathlib import Path

import numpy as np
import pytest
from support.paths import EXAMPLES, ROOT
from support.pipelines import save_pipeline

STATEFUL = ROOT / "tests/pulse/state/samples/every-kind-of-state.json"
SOUND = {
    "json": EXAMPLES / "overdrive.json",
    "onnx": ROOT / "tests/pulse/state/samples/recurrent.onnx",
    "nam": ROOT / "fuzz/inputs/nam/linear.nam",
    "npy": ROOT / "fuzz/inputs/npy/w.npy",
    "safetensors": ROOT / "fuzz/inputs/safetensors/w.safetensors",
    "state": ROOT / "tests/pulse/state/samples/version-1.state",
}


def command_for(kind, contents):
    """Writes the file, and gives the words of a command that reads it."""
    path = f"given.{kind}"
    Path(path).write_bytes(contents)
    if kind == "state":
        np.save("in.npy", np.zeros(8))
        return ["run", STATEFUL, "in.npy", "-o", "level=out.npy", "--load-state", path]
    if kind in ("npy", "safetensors"):
        value = path + ("#w" if kind == "safetensors" else "")
        path = save_pipeline([{"op": "mul", "value": value}])
    return ["inspect", path]


def assert_clear(message, kind):
    assert f"given.{kind}: " in message and "; " in message and message.count("\n") == 1


@pytest.mark.parametrize("kind", SOUND)
def test_an_empty_or_truncated_file_is_refused(pulseline, refusal, kind):
    whole = SOUND[kind].read_bytes().rstrip(b"\n")
    pulseline(*command_for(kind, whole))
    for size in (0, 1, 7, 9, len(whole) // 3, len(whole) // 2, len(whole) - 1):
        assert_clear(refusal(*command_for(kind, whole[:size])), kind)


@pytest.mark.parametrize("kind", SOUND)
def test_a_file_of_another_kind_is_refused(refusal, kind):
    others = [path.read_bytes() for other, path in SOUND.items() if other != kind]
    for contents in (*others, b"<!DOCTYPE html><title>404</title>", bytes(4096), b"\xff" * 4096):
        assert_clear(refusal(*command_for(kind, contents)), kind)
