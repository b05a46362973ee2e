"""Version 0.1.0 resized by a fraction a whole period at a time, so what it saved is behind today's clocks.

It saved the samples, from a model that resizes by 7/10 between a conv and a GRU. Never save them again.
"""

import math
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference
from pulse.state.state_files import Saved

import pulseline as pl

SAMPLES = Path(__file__).parent / "samples" / "behind"
MODEL = SAMPLES / "resized.onnx"
X = np.float32(np.sin(np.arange(120) * 0.7) + np.cos(np.arange(120) * 0.13))[:, None]


def wanted(frames=120):
    """The frames of `y`, and its mean."""
    y, mean = reference(str(MODEL), x=X[:frames].T[None])
    return y[0].T, mean.reshape(1, -1)


@pytest.mark.parametrize("pulse", [1, 3, 64])
@pytest.mark.parametrize(("saved_at", "given"), [(8, 0), (49, 28), (50, 35)])
def test_the_rest_of_the_result_follows_what_the_release_gave(pulseline, saved_at, given, pulse):
    np.save("rest.npy", X[saved_at:])
    state = ["--load-state", SAMPLES / f"after-{saved_at}.state", "--pulse", pulse]
    pulseline("run", MODEL, "rest.npy", "-o", "y=y.npy", "-o", "mean=mean.npy", *state)
    y, mean = wanted()
    assert_same_frames(np.load("y.npy"), y[given:])
    assert_same_frames(np.load("mean.npy"), mean)


def test_owed_frames_outlast_another_save_and_leave_at_a_flush():
    pipeline = pl.load(MODEL, pulse=1)
    first, second = pipeline.stream(), pipeline.stream()
    first.restore(SAMPLES / "after-49.state")
    second.restore(first.save())
    result, (y, mean) = second.flush(), wanted(49)
    assert len(y) == 34
    assert_same_frames(result["y"], y[28:])
    assert_same_frames(result["mean"], mean)


def test_a_key_s_checkpoint_is_caught_up(serve):
    shutil.copytree(SAMPLES / "state", "state")
    stream = serve(MODEL, "--state", "state").open("resized", key="k")
    ready = stream.wait_for("ready")
    assert (ready["frame"], ready["outputs"][0]["frame"]) == (49, 28)
    assert_same_frames(stream.send(X[49:]).finish().reshape(-1, 2), wanted()[0][28:])


@pytest.mark.parametrize("count", [3, 35])
def test_a_count_that_no_version_could_have_had_is_refused(pulseline, count):
    saved = Saved.read(SAMPLES / "after-49.state")
    saved.records[b"output/y"].count = count
    saved.write("s.state")
    np.save("rest.npy", X[49:])
    done = pulseline("run", MODEL, "rest.npy", "-o", "y.npy", "--load-state", "s.state", status=2)
    assert "the state's record of 'output/y' does not fit" in done.stderr


LAST_TAP = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda at: math.ceil(at - Fraction(1, 2)),
    "round_prefer_ceil": lambda at: math.floor(at + Fraction(1, 2)),
    "linear": math.ceil,
    "cubic": lambda at: math.ceil(at) + 1,
}


@pytest.mark.parametrize("transform", ["asymmetric", "half_pixel"])
@pytest.mark.parametrize("kind", LAST_TAP)
def test_no_frame_leaves_later_than_it_did_in_the_release(tmp_path, kind, transform):
    """A state that is ahead could not be wound back."""
    options = {"mode": kind} if kind in ("linear", "cubic") else {"nearest_mode": kind}
    for up, down in [(3, 5), (5, 3), (3, 2), (2, 3), (6, 5), (13, 10), (7, 10), (11, 3), (3, 11), (1, 7)]:
        m = Model()
        y = m.Resize(
            m.input([1, 1, "T"]),
            "",
            [1.0, 1.0, up / down],
            coordinate_transformation_mode=transform,
            **options,
        )
        stream = pl.load(m.save(y, path=tmp_path / "model.onnx")).stream()
        shift = Fraction(transform == "half_pixel", 2)
        last = max(down - 1, LAST_TAP[kind]((up - 1 + shift) * down / up - shift))
        given = 0
        for frames in range(1, 3 * down + 3):
            given += len(stream.push(X[:1]))
            periods = (frames - 1 - last) // down + 1
            assert given >= min(periods * up, frames * up // down), (up, down, frames)
