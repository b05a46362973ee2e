"""Builds small ONNX models, and runs them through onnxruntime and through the command."""

import json

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

END = 2**63 - 1


class Model:
    """`m.Relu(x)` adds a node and returns its output's name. Other arguments than names become constants."""

    def __init__(self, seed=0, opset=19):
        self.random = np.random.default_rng(seed)
        self.opset = opset
        self.nodes, self.inputs, self.weights = [], [], []

    def input(self, shape, name="x", element=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def noise(self, *shape, scale=None):
        scale = scale or 1 / np.sqrt(np.prod(shape[1:]))
        return (self.random.uniform(-1, 1, shape) * scale).astype(np.float32)

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        name = f"w{len(self.weights)}"
        self.weights.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
        )
        return name

    def __getattr__(self, op):
        def add(*inputs, outputs=1, name=None, **attributes):
            names = (
                outputs if isinstance(outputs, list) else [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
            )
            self.nodes.append(
                helper.make_node(op, [self.constant(i) for i in inputs], names, name, **attributes)
            )
            return names[0] if len(names) == 1 else names

        return add

    def length(self, x, axis):
        """The size of an axis, as a list of one."""
        return self.Gather(self.Shape(x), [axis])

    def either(self, condition, x, then, otherwise):
        """An If whose branches each apply one op to `x`."""

        def branch(op):
            return helper.make_graph(
                [helper.make_node(op, [x], [op])], op, [], [helper.make_empty_tensor_value_info(op)]
            )

        return self.If(condition, then_branch=branch(then), else_branch=branch(otherwise))

    def save(self, *outputs, path="model.onnx", **options):
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, declared, self.weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("unused.domain", 3)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path, **options)
        return path


def stateful_model():
    """A conv that takes its cache and a count of its calls, and gives the next of each."""
    m = Model()
    x, cache, count = (
        m.input([1, 2, "T"]),
        m.input([1, 2, 3], "cache"),
        m.input([], "count", TensorProto.INT64),
    )
    joined = m.Concat(cache, x, axis=2)
    y = m.Add(m.Conv(joined, m.noise(3, 2, 4)), m.Cast(count, to=TensorProto.FLOAT), outputs=["y"])
    return m.save(
        y, m.Slice(joined, [-3], [99], [2], outputs=["next_cache"]), m.Add(count, 1, outputs=["next_count"])
    )


def reference(path, **inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def stream(pulseline, pipeline, signal, *flags):
    """The first output for a signal that has time first."""
    np.save("in.npy", signal)
    pulseline("run", pipeline, "in.npy", "-o", "out.npy", *flags)
    return np.load("out.npy")


def steps_of(pulseline, *arguments):
    """The op of each step of the plan."""
    report = pulseline("bench", *arguments, "--profile", "--seconds", 0.001, "--json").stdout
    return [step["op"] for step in json.loads(report)["profile"]]


def assert_same_frames(found, wanted, tolerance=2e-5):
    assert len(found) == len(wanted)
    # An infinite peak would allow any error.
    peak = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    np.testing.assert_allclose(found.reshape(wanted.shape), wanted, rtol=0, atol=tolerance * peak)


def check_against_runtime(pulseline, path, x, axis_in=2, axis_out=2, flags=(), pulses=(1, 7), tolerance=2e-5):
    """`x` is the model's whole input. With no `axis_out`, the result is one frame."""
    whole = reference(path, x=x)[0]
    wanted = whole[None] if axis_out is None else np.moveaxis(whole, axis_out, 0)
    signal = np.moveaxis(x, axis_in, 0)
    for pulse in pulses:
        found = stream(pulseline, path, signal, "--pulse", pulse, *flags)
        assert_same_frames(found, wanted, tolerance)
    assert (
        stream(pulseline, path, signal, "--pulse", pulse, "--chunk", "random", *flags).tobytes()
        == found.tobytes()
    )
    pulseline("verify", path, "in.npy", *flags)
