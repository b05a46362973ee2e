"""ONNX's own node test cases, for every op in the documented table.

Each runs twice: with its data as a signal, a window of one frame at a time, and with everything constant,
so that it is folded while loading.
"""

import re
import warnings

import numpy as np
import onnx
import pytest
from compatibility.command_names import onnx_ops
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from support.pipelines import save_pipeline

pytestmark = pytest.mark.slow

SUPPORTED = set(onnx_ops())

# The inputs that may be signals. An op that is not here takes a signal at every input.
FIRST_ONLY = """CausalConvWithState Col2Im Conv ConvTranspose CumProd CumSum DFT Dropout Expand OneHot Pad
    Reshape Resize STFT Slice Split SplitToSequence Squeeze Tile TopK Trilu Unsqueeze Upsample
    ConvInteger DequantizeLinear QLinearConv QLinearMatMul QuantizeLinear """
SIGNAL_INPUTS = {
    (): "BlackmanWindow ConstantOfShape HammingWindow HannWindow NonZero Range",
    (0,): FIRST_ONLY + " ".join(op for op in SUPPORTED if op.startswith("Reduce")),
    (0, 5, 6): "GRU LSTM RNN",
    (1,): "SequenceInsert",
    (2,): "Loop",
}

OUT_OF_SCOPE = [
    r"training_mode",
    # These expect the draws of NumPy's generator.
    r"training_dropout(?!_zero_ratio)|bernoulli",
    # The signal cannot choose between two sequences.
    r"test_if_seq",
    # Half precision is computed in single.
    r"cast(like)?_.*_to_B?FLOAT16",
    # This case counts what ceil_mode adds as padding. onnxruntime and ONNX's other cases do not.
    r"3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
]


def is_plain(value):
    return (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "fiub"
        and value.dtype.isbuiltin == 1
    )


def items_of(values):
    """A sequence is a list."""
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def ops_of(graph):
    for node in graph.node:
        yield node.op_type if node.domain == "" else node.domain
        for attribute in node.attribute:
            yield from ops_of(attribute.g)


def find_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        if "expanded" in case.name or any(re.search(pattern, case.name) for pattern in OUT_OF_SCOPE):
            continue
        inputs, outputs = (
            [numpy_helper.to_array(v) if isinstance(v, TensorProto) else v for v in values]
            for values in case.data_sets[0]
        )
        ops = set(ops_of(case.model.graph))
        if ops <= SUPPORTED and all(map(is_plain, items_of(inputs + outputs))):
            opset = case.model.opset_import[0]
            opset.version = max(opset.version, 7)  # A case states the opset in which its op last changed.
            yield pytest.param(case, inputs, outputs, id=case.name)


CASES = list(find_cases())


def may_stream(op, index, value):
    allowed = next((indices for indices, ops in SIGNAL_INPUTS.items() if op in ops.split()), None)
    return (allowed is None or index in allowed) and value.size > 0 and np.isfinite(value).all()


def wrap(case, inputs, outputs, streams):
    """The case's graph, with an output that holds a carrier signal, then each result's shape and elements."""
    graph = case.model.graph
    nodes, constants, signals = (
        [],
        [numpy_helper.from_array(np.array([-1]), "flat")],
        {"carrier": np.zeros(1)},
    )
    for declared, value in zip(graph.input, inputs):
        if isinstance(value, list):
            items = [f"{declared.name}_{i}" for i in range(len(value))]
            constants += map(numpy_helper.from_array, value, items)
            nodes.append(
                helper.make_node("SequenceConstruct" if value else "SequenceEmpty", items, [declared.name])
            )
            continue
        name, value = declared.name, np.asarray(value)
        if streams and may_stream(graph.node[0].op_type, list(graph.node[0].input).index(name), value):
            signals[f"{name}_signal"] = value.ravel()
            constants.append(numpy_helper.from_array(np.array(value.shape, np.int64), f"{name}_shape"))
            nodes.append(helper.make_node("Reshape", [f"{name}_signal", f"{name}_shape"], [name]))
        else:
            constants.append(numpy_helper.from_array(value, name))
    nodes += graph.node
    nodes.append(helper.make_node("Reshape", ["carrier", "flat"], ["part"]))
    parts = ["part"]
    results = []
    for output, value in zip(graph.output, outputs):
        if not isinstance(value, list):
            results.append(output.name)
            continue
        for i in range(len(value)):
            results.append(f"{output.name}_{i}")
            constants.append(numpy_helper.from_array(np.array(i), f"{results[-1]}_place"))
            nodes.append(helper.make_node("SequenceAt", [output.name, f"{results[-1]}_place"], results[-1:]))
    for result in results:
        nodes.append(helper.make_node("Shape", [result], [f"{result}_dims"]))
        for name in (f"{result}_dims", result):
            nodes.append(helper.make_node("Reshape", [name, "flat"], [f"{name}_flat"]))
            nodes.append(helper.make_node("Cast", [f"{name}_flat"], [f"{name}_part"], to=TensorProto.DOUBLE))
            parts.append(f"{name}_part")
    nodes.append(helper.make_node("Concat", parts, ["all"], axis=0))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), [1, value.size])
        for name, value in signals.items()
    ]
    wrapped = helper.make_graph(
        nodes, "case", declared, [helper.make_empty_tensor_value_info("all")], constants
    )
    onnx.save(helper.make_model(wrapped, opset_imports=case.model.opset_import), "model.onnx")
    return signals


@pytest.mark.parametrize("streams", [True, False], ids=["streamed", "folded"])
@pytest.mark.parametrize(("case", "inputs", "outputs"), CASES)
def test_node_case(pulseline, case, inputs, outputs, streams):
    signals = wrap(case, inputs, outputs, streams)
    inputs, outputs = items_of(inputs), items_of(outputs)
    for name, frame in signals.items():
        np.save(f"{name}.npy", np.tile(frame.astype(np.float64), (3, 1)))
    is_single = all(
        value.dtype != np.float64 and (value.dtype.kind == "f" or abs(value).max(initial=0) < 2**24)
        for value in inputs + outputs
    )
    pipeline = save_pipeline(
        [{"op": "model", "file": "model.onnx", "axis": 0, "window": 1}],
        inputs={name: {"channels": frame.size, "rate": 1} for name, frame in signals.items()},
        dtype="float32" if is_single else "float64",
        pulse=2,
    )
    pulseline("run", pipeline, *(f"{name}={name}.npy" for name in signals), "-o", "out.npy")

    parts = [np.ravel(part).astype(np.float64) for output in outputs for part in (np.shape(output), output)]
    # The expected results of half-precision cases were rounded to it.
    rtol = 2e-3 if any(output.dtype == np.float16 for output in outputs) else case.rtol
    np.testing.assert_allclose(
        np.load("out.npy"), np.tile(np.concatenate([[0], *parts]), (3, 1)), rtol, max(case.atol, 1e-6)
    )


def test_nearly_every_op_has_a_case():
    tested = {op for case in CASES for op in ops_of(case.values[0].model.graph)}
    untested = {op for op in SUPPORTED - tested if not op.startswith("Random")}
    tested_elsewhere = """Bernoulli ConcatFromSequence GlobalLpPool Multinomial SequenceAt SequenceConstruct
        SequenceEmpty SequenceErase SequenceLength"""
    assert untested <= set(tested_elsewhere.split())
