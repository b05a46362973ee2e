"""What ops meant before opset 11, Resize's roundings, and the newest ops along time."""

import json

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, check_against_runtime, reference, stream

OLD = {
    "batch norm of each element": (
        7,
        lambda m, x: m.BatchNormalization(
            m.Transpose(x, perm=[2, 0, 1]), *(abs(m.noise(2, 5)) for _ in range(4)), spatial=0
        ),
        0,
    ),
    "clip": (10, lambda m, x: m.Clip(x, min=-0.1), 2),
    "pad": (10, lambda m, x: m.Pad(x, pads=[0, 1, 2, 0, 0, 1], value=3.0), 2),
    "slice": (9, lambda m, x: m.Slice(x, starts=[1, 2], ends=[4, -1], axes=[1, 2]), 2),
    "top k": (9, lambda m, x: m.TopK(x, k=2, axis=1, outputs=2)[0], 2),
    "upsample": (7, lambda m, x: m.Upsample(x, scales=[1.0, 1.5, 2.0]), 2),
    "upsample by an input": (9, lambda m, x: m.Upsample(x, [1.0, 1.0, 2.5]), 2),
    "resize down": (10, lambda m, x: m.Resize(x, [1.0, 0.6, 0.75]), 2),
}


@pytest.mark.parametrize("case", OLD)
def test_an_op_means_what_it_did_in_its_opset(pulseline, case):
    opset, build, axis = OLD[case]
    m = Model(opset=opset)
    path = m.save(build(m, m.input([2, 5, "T"])))
    check_against_runtime(pulseline, path, m.noise(2, 5, 13, scale=1), axis_out=axis, pulses=[3])


@pytest.mark.parametrize("rounding", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize("transform", ["asymmetric", "half_pixel"])
@pytest.mark.parametrize("scale", [1 / 7, 0.6, 1.2, 1.3])
def test_nearest_picks_what_onnxruntime_does_along_time_and_across_it(pulseline, scale, transform, rounding):
    m = Model()
    options = {"coordinate_transformation_mode": transform, "nearest_mode": rounding}
    path = m.save(m.Resize(m.input([1, 41, "T"]), "", [1.0, scale, scale], **options))
    x = m.noise(1, 41, 401)
    np.testing.assert_array_equal(stream(pulseline, path, x[0].T, "--pulse", 5), reference(path, x=x)[0][0].T)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("scale", [441 / 320, 147 / 320])
def test_a_fractional_resize_waits_only_for_its_own_taps(pulseline, scale, mode):
    m = Model()
    path = m.save(m.Resize(m.input([1, 1, 2, "T"]), "", [1.0, 1.0, 1.0, scale], mode=mode))
    x = np.sin(np.arange(1402, dtype=np.float32) / 20).reshape(1, 1, 2, -1)
    check_against_runtime(pulseline, path, x, axis_in=3, axis_out=3)
    lookahead = json.loads(pulseline("inspect", path, "--json").stdout)["outputs"][0]["lookahead"]
    assert lookahead <= {"linear": 2, "cubic": 3}[mode] + (scale < 1)


def causal_conv(x, weights):
    padded = np.pad(x, [(0, 0), (0, 0), (4, 0)])
    return sum(padded[..., 2 * k :][..., : x.shape[2]] * weights[:, :, k] for k in range(3))


TAPS = Model().noise(2, 1, 3)
NEW = {
    "CumProd": (lambda m, x: m.CumProd(x, 2), lambda x: np.cumprod(x, 2)),
    "LogCumSumExp": (
        lambda m, x: m.LogCumSumExp(m.Mul(x, 1000.0), axis=2),
        lambda x: np.logaddexp.accumulate(x * 1000, 2),
    ),
    "CausalConvWithState": (
        lambda m, x: m.CausalConvWithState(x, TAPS, dilation=2, outputs=2)[0],
        lambda x: causal_conv(x, TAPS),
    ),
    "Expm1": (lambda m, x: m.Div(m.Expm1(m.Mul(x, 1e-9)), 1e-9), lambda x: x),
    "Log1p": (lambda m, x: m.Div(m.Log1p(m.Mul(x, 1e-9)), 1e-9), lambda x: x),
}


@pytest.mark.parametrize("case", NEW)
def test_a_new_op_streams(pulseline, case):
    build, definition = NEW[case]
    m = Model(opset=29)
    path = m.save(build(m, m.input([1, 2, "T"])))
    x = m.noise(1, 2, 11, scale=2)
    assert_same_frames(stream(pulseline, path, x[0].T, "--pulse", 3), definition(x)[0].T)
    pulseline("verify", path, "in.npy")
