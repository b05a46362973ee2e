"""Layers on [1, 4, time] that need the whole clip, and so cannot stream."""

from config.onnx.models import END
from onnx import TensorProto


def zeros_like(m, x):
    return m.ConstantOfShape(m.Shape(x))


def backwards(m, x):
    return m.GRU(
        m.Transpose(x, perm=[2, 0, 1]),
        m.noise(2, 6, 4),
        m.noise(2, 6, 2),
        direction="bidirectional",
        hidden_size=2,
        name="culprit",
    )


# Each layer, and the op of its node named "culprit".
REFUSED = {
    "a mean that every frame needs": (
        lambda m, x: m.Sub(x, m.ReduceMean(x, [2], name="culprit")),
        "ReduceMean",
    ),
    "a mean spread over zeros": (
        lambda m, x: m.Add(zeros_like(m, x), m.ReduceMean(x, [2], name="culprit")),
        "ReduceMean",
    ),
    "a mean as the padding of zeros": (
        lambda m, x: m.Pad(zeros_like(m, x), [0, 1, 0, 0, 0, 0], m.ReduceMean(x, keepdims=0, name="culprit")),
        "ReduceMean",
    ),
    "a product of a maximum and zeros": (
        lambda m, x: m.MatMul(m.Tile(m.ReduceMax(x, [2], name="culprit"), [1, 1, 4]), zeros_like(m, x)),
        "ReduceMax",
    ),
    "instance norm": (
        lambda m, x: m.InstanceNormalization(x, m.noise(4), m.noise(4), name="culprit"),
        "InstanceNormalization",
    ),
    "softmax over time": (lambda m, x: m.Softmax(x, name="culprit"), "Softmax"),
    "a backward recurrence": (backwards, "GRU"),
    "attention": (lambda m, x: m.MatMul(m.Transpose(x, perm=[0, 2, 1]), x, name="culprit"), "MatMul"),
    "reversed time": (lambda m, x: m.Slice(x, [-1], [-END], [2], [-1], name="culprit"), "Slice"),
    "the first frames": (lambda m, x: m.Slice(x, [0], [5], [2], name="culprit"), "Slice"),
    "half of the clip": (
        lambda m, x: m.Slice(x, [0], m.Div(m.length(x, 2), [2]), [2], name="culprit"),
        "Slice",
    ),
    "the clip twice": (lambda m, x: m.Concat(x, x, axis=2, name="culprit"), "Concat"),
    "the clip in two pieces": (lambda m, x: m.Reshape(x, [1, 4, 2, -1], name="culprit"), "Reshape"),
    "wrapped padding": (lambda m, x: m.Pad(x, [0, 0, 2, 0, 0, 0], mode="wrap", name="culprit"), "Pad"),
    "aligned corners": (
        lambda m, x: m.Resize(
            x,
            "",
            [1.0, 1.0, 2.0],
            mode="linear",
            coordinate_transformation_mode="align_corners",
            name="culprit",
        ),
        "Resize",
    ),
    "division by the length": (
        lambda m, x: m.Div(x, m.Cast(m.length(x, 2), to=TensorProto.FLOAT), name="culprit"),
        "Div",
    ),
    "a constant along time": (lambda m, x: m.Add(x, m.noise(12), name="culprit"), "Add"),
    "an element of the first frame": (
        lambda m, x: m.GatherElements(x, [[[2]]], axis=1, name="culprit"),
        "GatherElements",
    ),
    "a change to the first frame": (
        lambda m, x: m.ScatterElements(x, [[[2]]], [[[9.0]]], axis=1, name="culprit"),
        "ScatterElements",
    ),
}
