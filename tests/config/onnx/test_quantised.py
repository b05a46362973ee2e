"""Models that are quantised in their files, and `quantize` on those that are not."""

import json
import os
import re
import sys

import numpy as np
import onnx
import pytest
from config.onnx.models import Model, assert_same_frames, check_against_runtime, reference, stream
from onnx import TensorProto, helper
from onnxruntime import quantization
from support.command import tool
from support.pipelines import save_pipeline

WIDTH = 64
MICROSOFT = {"domain": "com.microsoft"}


def save(m, output, path="model.onnx"):
    """With the type of its output, and the opset of onnxruntime's own ops."""
    model = onnx.load(m.save(output, path=path))
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    model.opset_import[1].CopyFrom(helper.make_opsetid("com.microsoft", 1))
    model.ir_version = 10
    onnx.save(model, path)
    return path


def float_model(recurrent=False):
    """From [1, 64, T] to the same, with 16,384 weights before any LSTM's."""
    m = Model()
    x = m.input([1, WIDTH, "T"])
    y = m.Conv(x, m.noise(WIDTH, WIDTH, 3), m.noise(WIDTH, scale=0.1), pads=[1, 1])
    y = m.Mul(m.Add(m.LeakyRelu(y), x), m.Sigmoid(y))
    y = m.Add(m.MatMul(m.Transpose(y, perm=[2, 0, 1]), m.noise(WIDTH, WIDTH)), m.noise(WIDTH, scale=0.1))
    if recurrent:
        weights = [m.noise(1, 4 * WIDTH, WIDTH, scale=0.2) for _ in range(2)]
        y = m.Squeeze(m.LSTM(y, *weights, hidden_size=WIDTH), [1])
    return save(m, m.Transpose(y, perm=[1, 2, 0]), "float.onnx"), m.noise(1, WIDTH, 40, scale=1)


def weight_bytes(pulseline, path, *flags):
    return json.loads(pulseline("inspect", path, "--json", *flags).stdout)["weight_bytes"]


def error_of(found, wanted):
    return np.abs(found - wanted[0].T).max() / np.abs(wanted).max()


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.feeds = iter([{"x": x}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize(("codes", "per_channel"), [("QUInt8", False), ("QInt8", True)])
def test_a_statically_quantised_model_runs_as_it_defines(pulseline, form, codes, per_channel):
    path, x = float_model()
    quantization.quantize_static(
        path,
        "model.onnx",
        Calibration(x),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=True,
        activation_type=quantization.QuantType[codes],
    )
    wanted = reference("model.onnx", x=x)[0]
    found = stream(pulseline, "model.onnx", x[0].T, "--pulse", 7)
    # A tie may round the other way.
    assert (np.abs(found - wanted[0].T) > 1e-5).mean() < 0.02
    assert error_of(found, wanted) < 0.03
    assert weight_bytes(pulseline, "model.onnx") < 1.2 * 16384
    pulseline("verify", "model.onnx", "in.npy")


@pytest.mark.parametrize("recurrent", [False, True])
def test_dynamic_quantisation_streams_only_on_request(pulseline, recurrent):
    path, x = float_model(recurrent)
    quantization.quantize_dynamic(
        path, "model.onnx", reduce_range=True, weight_type=quantization.QuantType.QInt8
    )
    assert "--quantize int8" in pulseline("inspect", "model.onnx", status=2).stderr
    found = stream(pulseline, "model.onnx", x[0].T, "--quantize", "int8")
    assert error_of(found, reference("model.onnx", x=x)[0]) < 0.04
    assert weight_bytes(pulseline, "model.onnx", "--quantize", "int8") == 16384 + recurrent * 8 * WIDTH**2


def codes(m, *shape, dtype=np.int8):
    return m.random.integers(0 if dtype == np.uint8 else -63, 64, shape).astype(dtype)


def scales(m, *shape):
    return np.float32(0.002) + np.abs(m.noise(*shape, scale=0.002))


def integer_product(m, x):
    a, scale, zero_point = m.DynamicQuantizeLinear(x, outputs=3)
    return m.Mul(m.Cast(m.MatMulInteger(a, codes(m, WIDTH, 40), zero_point, codes(m, 40)), to=1), scale)


def integer_product_to_float(m, x):
    a, scale, zero_point = m.DynamicQuantizeLinear(x, outputs=3)
    operands = a, codes(m, WIDTH, 40), scale, scales(m, 40), zero_point, codes(m, 40), scales(m, 40)
    return m.MatMulIntegerToFloat(*operands, **MICROSOFT)


def dynamic_product(m, x):
    return m.DynamicQuantizeMatMul(
        x, codes(m, WIDTH, 40), scales(m, 40), codes(m, 40), scales(m, 40), **MICROSOFT
    )


@pytest.mark.parametrize("product", [integer_product, integer_product_to_float, dynamic_product])
def test_dynamic_quantisation_is_exact_inside_a_window(pulseline, product):
    m = Model()
    path = save(m, product(m, m.input([1, "T", WIDTH])))
    x = m.noise(1, 12, WIDTH, scale=1)
    x[:, 6:] = 0
    wanted = np.stack([reference(path, x=x[:, start : start + 4])[0] for start in range(0, 9, 2)])
    assert_same_frames(stream(pulseline, path, x[0], "--window", 4, "--hop", 2), wanted)


def in_blocks(m, x, bits, depth=WIDTH, zero_points=None):
    blocks = -(-depth // 32)
    packed = m.random.integers(0, 256, (WIDTH, blocks, 4 * bits)).astype(np.uint8)
    given = {
        None: "",
        "packed": m.random.integers(0, 256, WIDTH * -(-blocks * bits // 8)).astype(np.uint8),
        "float": 7 + m.noise(WIDTH * blocks, scale=1),
    }[zero_points]
    operands = m.Slice(x, [0], [depth], [2]), packed, scales(m, WIDTH * blocks), given, "", scales(m, WIDTH)
    return m.MatMulNBits(*operands, K=depth, N=WIDTH, bits=bits, block_size=32, **MICROSOFT)


def stored_as(m, element, *shape):
    values = m.random.integers(-8, 8, shape) if element == TensorProto.INT4 else m.noise(*shape)
    m.weights.append(helper.make_tensor("narrow", element, shape, values.ravel().tolist()))
    return "narrow"


def along_time(m, op, x, weights, **attributes):
    return m.Transpose(op(m.Transpose(x, perm=[0, 2, 1]), weights, **attributes), perm=[0, 2, 1])


def half_conv(m, x):
    weights = m.Cast(stored_as(m, TensorProto.FLOAT16, WIDTH, WIDTH, 1), to=1)
    return m.Mul(along_time(m, m.Conv, x, weights), m.noise(WIDTH, scale=9))


def transposed_int8(m, x):
    weights = m.DequantizeLinear(codes(m, WIDTH // 2, WIDTH // 2, 4), scales(m, WIDTH // 2), axis=1)
    return along_time(m, m.ConvTranspose, m.Slice(x, [0], [WIDTH // 2], [2]), weights, strides=[2])


def linear_gemm(m, x):
    rows = m.QuantizeLinear(m.Squeeze(x, [0]), 1 / 128, np.uint8(128))
    operands = (
        codes(m, WIDTH, WIDTH),
        scales(m, WIDTH),
        np.zeros(WIDTH, np.int8),
        codes(m, WIDTH, dtype=np.int32),
    )
    return m.Unsqueeze(
        m.QGemm(rows, 1 / 128, np.uint8(128), *operands, transB=1, alpha=0.5, **MICROSOFT), [0]
    )


# Each has 4,096 weights, which should take so many bits each, counting the scales of their blocks.
NARROW_WEIGHTS = {
    "float16, and a scale after it": (half_conv, 16),
    "bfloat16": (
        lambda m, x: m.MatMul(x, m.Cast(stored_as(m, TensorProto.BFLOAT16, WIDTH, WIDTH), to=1)),
        16,
    ),
    "int8 by column": (
        lambda m, x: m.MatMul(x, m.DequantizeLinear(codes(m, WIDTH, WIDTH), scales(m, WIDTH), axis=1)),
        8,
    ),
    "uint8, transposed": (
        lambda m, x: m.MatMul(
            x, m.Transpose(m.DequantizeLinear(codes(m, WIDTH, WIDTH, dtype=np.uint8), 0.01, np.uint8(30)))
        ),
        9,
    ),
    "int8 by row, which no kernel takes": (
        lambda m, x: m.MatMul(x, m.DequantizeLinear(codes(m, WIDTH, WIDTH), scales(m, WIDTH), axis=0)),
        32,
    ),
    "int8 in a transposed conv": (transposed_int8, 8),
    "int4 in blocks": (
        lambda m, x: m.MatMul(
            x,
            m.DequantizeLinear(
                stored_as(m, TensorProto.INT4, WIDTH, WIDTH), scales(m, 2, WIDTH), axis=0, block_size=32
            ),
        ),
        6,
    ),
    "QGemm": (linear_gemm, 8),
    "MatMulNBits": (lambda m, x: in_blocks(m, x, 4), 6),
    "MatMulNBits, with a short last block": (lambda m, x: in_blocks(m, x, 4, 50, "packed"), 6),
    "MatMulNBits, with float zero points": (lambda m, x: in_blocks(m, x, 4, zero_points="float"), 6),
    "MatMulNBits of 8": (lambda m, x: in_blocks(m, x, 8, zero_points="packed"), 10),
    "MatMulNBits of 2": (lambda m, x: in_blocks(m, x, 2), 6),
}


@pytest.mark.parametrize("name", NARROW_WEIGHTS)
def test_narrow_weights_are_exact_and_stay_narrow(pulseline, name):
    layer, bits = NARROW_WEIGHTS[name]
    m = Model(opset=21)
    path = save(m, layer(m, m.input([1, "T", WIDTH])))
    check_against_runtime(pulseline, path, m.noise(1, 20, WIDTH, scale=1), axis_in=1, axis_out=1, pulses=[7])
    assert weight_bytes(pulseline, path) == 4096 * bits // 8


@pytest.mark.parametrize(("name", "size", "most"), [("float16", 2, 1e-3), ("int8", 1, 3e-2)])
def test_quantize_narrows_a_float_model_and_verify_tells_the_cost(pulseline, name, size, most):
    path, x = float_model(recurrent=True)
    assert weight_bytes(pulseline, path, "--quantize", name) == weight_bytes(pulseline, path) * size // 4
    found = stream(pulseline, path, x[0].T, "--quantize", name, "--pulse", 7)
    error = error_of(found, reference(path, x=x)[0])
    assert 1e-5 < error < most
    said = pulseline("verify", path, "in.npy", "--quantize", name, "--pulse", 7).stdout
    assert float(re.search(r"from the float result is (\S+)", said)[1]) == pytest.approx(error, rel=0.1)

    pipeline = save_pipeline([{"op": "model", "file": path}], channels=WIDTH, quantize=name, pulse=7)
    assert stream(pulseline, pipeline, x[0].T, "--chunk", "random").tobytes() == found.tobytes()


def test_quantize_leaves_filter_banks_alone_and_refuses_what_it_cannot_do(pulseline):
    bank = save_pipeline([{"op": "stft", "size": 256}, {"op": "magnitude"}, {"op": "mel", "bins": 40}])
    assert weight_bytes(pulseline, bank, "--quantize", "int8") == weight_bytes(pulseline, bank) > 0
    assert "use float16 or int8" in pulseline("inspect", bank, "--quantize", "int4", status=2).stderr
    precise = save_pipeline([{"op": "abs"}], dtype="float64", quantize="int8")
    assert "float64" in pulseline("inspect", precise, status=2).stderr


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.slow
def test_a_load_holds_the_weights_only_twice(pulseline, dtype):
    m = Model()
    x = m.input([1, "T", 1024])
    weights = np.ones((1024, 1024), dtype)
    for _ in range(48 // weights.itemsize):
        x = m.MatMul(x, weights if dtype == np.float32 else m.DequantizeLinear(weights, 1e-3))
        x = m.Relu(m.Mul(x, m.noise(1024, scale=1)))
    path = save(m, x)
    size = os.path.getsize(path)
    # What a load allocates in all: the file, the weights, and their packed form.
    limits = f"load_memory={int(3.5 * size)},load_work=32M"
    # A child's peak starts from its parent's size, so a small process runs the command and prints that.
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    kibibytes = tool(sys.executable, "-c", script, *pulseline.words(["inspect", path, "--limit", limits]))
    assert 1024 * int(kibibytes) < 2.5 * size + 40e6
