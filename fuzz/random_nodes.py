"""Grows ONNX models a node at a time. Operands and attributes are mostly plausible, and now and then odd."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.defs import OpSchema

Array = NDArray[Any]

CHOICES: dict[str, Sequence[Any]] = {
    "activations": [["Tanh"], ["Sigmoid", "Relu"], ["HardSigmoid", "Tanh", "Softsign"]],
    "approximate": ["none", "tanh"],
    "auto_pad": ["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"],
    "coordinate_transformation_mode": ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"],
    "direction": ["forward", "reverse", "bidirectional"],
    "equation": [
        "abc->cab",
        "abc,db->adc",
        "abc,abc->ac",
        "...a,...a->...",
        "abc->ac",
        "abc,c->ab",
        "aab->ab",
    ],
    "nearest_mode": ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"],
    "reduction": ["none", "add", "mul", "max", "min"],
    "sorted": [1],
    "to": [TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL, TensorProto.DOUBLE],
    "DepthToSpace.mode": ["DCR", "CRD"],
    "Pad.mode": ["constant", "reflect", "edge", "wrap"],
    "Resize.mode": ["nearest", "linear", "cubic"],
    "Upsample.mode": ["nearest", "linear"],
}
# The other integer attributes are flags.
COUNTS = {"axis", "blocksize", "end", "group", "k", "num_groups", "num_outputs", "p", "size", "start"}


@dataclass(frozen=True)
class Draft:
    """A model so far. Its result is the last of `values`, which holds each node's on one clip."""

    opset: int
    input_shape: tuple[int | str, ...]
    values: dict[str, Array]
    nodes: tuple[onnx.NodeProto, ...] = ()
    constants: tuple[TensorProto, ...] = ()

    def serialized(self, result: str) -> bytes:
        signal = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.input_shape)
        results = [helper.make_empty_tensor_value_info(result)]
        graph = helper.make_graph(self.nodes, "random", [signal], results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)
        return bytes(model.SerializeToString())


@dataclass
class NodeMaker:
    """Makes one node that reads the draft's newest value, and the constants and small nodes that it needs."""

    draft: Draft
    schema: OpSchema
    random: Random
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.subject, self.value = list(self.draft.values.items())[-1]
        self.shape = self.value.shape or (1,)
        self.rank = len(self.shape)
        self.axes = [self.axis(a) for a in self.random.sample(range(self.rank), self.count(self.rank))]
        self.kernel = self.integers(self.rank - 2, 1, 3)
        self.groups = self.random.choice([1, self.shape[1 % self.rank]]) or 1
        self.hidden = self.count(3)

    def extended(self) -> tuple[Draft, str]:
        """The draft with the node, and the name of one of its results."""
        inputs = [self.operand(place, formal) for place, formal in enumerate(self.schema.inputs)]
        if inputs and self.schema.inputs[-1].option == OpSchema.FormalParameterOption.Variadic:
            inputs += [self.like_subject() for _ in range(self.random.randint(0, 2))]
            self.random.shuffle(inputs)
        while inputs and not inputs[-1]:
            inputs.pop()
        attributes = {
            name: value
            for name, formal in sorted(self.schema.attributes.items())
            if (formal.required or self.chance(0.4))
            and (value := self.attribute(name, formal)) not in (None, [])
        }
        if attributes.get("auto_pad", "").startswith("SAME"):
            # Otherwise onnxruntime departs from the standard.
            attributes.pop("dilations", None)
            attributes["strides"] = [self.count(taps) for taps in self.kernel] or None
        count = self.random.randint(self.schema.min_output, min(self.schema.max_output, 3))
        results = [f"{self.name()}_{place}" for place in range(count)] or [self.name()]
        self.nodes.append(helper.make_node(self.schema.name, inputs, results, **attributes))
        nodes, constants = (*self.draft.nodes, *self.nodes), (*self.draft.constants, *self.constants)
        return replace(self.draft, nodes=nodes, constants=constants), self.random.choice(results)

    def operand(self, place: int, formal: OpSchema.FormalParameter) -> str:
        if self.chance(0.06):
            return self.odd_operand()
        if formal.option == OpSchema.FormalParameterOption.Optional and self.chance(0.4):
            return ""
        if place == 0 and formal.name != "condition":
            return self.subject
        if (made := self.setting(formal.name)) is None:
            return self.like_subject()
        return made if isinstance(made, str) else self.constant(made)

    def setting(self, name: str) -> Any:
        """An operand that is not simply another tensor like the first."""
        channels, last, axes = self.shape[1 % self.rank], self.shape[-1], len(self.axes)
        gates = self.hidden * {"GRU": 3, "LSTM": 4}.get(self.schema.name, 1)
        makers: dict[str, Callable[[], Any]] = {
            "axes": lambda: self.axes,
            "axis K k depth": lambda: self.random.choice([self.count(2), [self.count(2)]]),
            "starts": lambda: self.integers(axes, -3, 3),
            "ends": lambda: self.random.choice([self.integers(axes, -3, 4), [2**62] * axes, self.sizes()]),
            "steps": lambda: self.random.choices([1, 1, 2, 3, -1], k=axes),
            "pads": lambda: self.random.choices(
                [0, 0, 1, 2, -1], k=2 * self.random.choice([axes, self.rank])
            ),
            "repeats": lambda: self.random.choices([1, 1, 2], k=self.rank),
            "scales": lambda: np.array(self.random.choices([1, 1, 1, 2, 3, 0.5, 1.5], k=self.rank), "f4"),
            "roi sequence_lens training_mode": lambda: "",
            "shape sizes": self.new_shape,
            "split": lambda: [1, self.random.choice(self.shape) - 1],
            "indices": self.indices,
            "condition": lambda: self.node("Greater", self.like_subject(), self.constant(self.noise())),
            "min max constant_value ratio": self.noise,
            "frame_step frame_length dft_length": lambda: self.count(4),
            "window": lambda: self.noise(4),
            "Conv.W": lambda: self.noise(2 * self.groups, channels // self.groups, *self.kernel),
            "ConvTranspose.W": lambda: self.noise(channels, 2, *self.kernel),
            "Conv.B ConvTranspose.B": lambda: self.noise(2 * self.groups),
            "MatMul.B Gemm.B": lambda: self.noise(*self.random.choice([[last], [last, 2], [2, last, 3]])),
            "RNN.W GRU.W LSTM.W": lambda: self.noise(1, gates, last),
            "RNN.R GRU.R LSTM.R": lambda: self.noise(1, gates, self.hidden),
            "RNN.B GRU.B LSTM.B": lambda: self.noise(1, 2 * gates),
            "initial_h initial_c": lambda: self.noise(1, channels, self.hidden),
            "LSTM.P": lambda: self.noise(1, 3 * self.hidden),
            "scale bias mean var input_mean input_var BatchNormalization.B InstanceNormalization.B": (
                lambda: abs(self.noise(channels))
            ),
        }
        wanted = {name, f"{self.schema.name}.{name}"}
        return next((make() for names, make in makers.items() if wanted & set(names.split())), None)

    def attribute(self, name: str, formal: OpSchema.Attribute) -> Any:
        if choices := CHOICES.get(f"{self.schema.name}.{name}", CHOICES.get(name)):
            return self.random.choice(choices)
        spatial = self.rank - 2
        plausible: dict[str, Any] = {
            "axis": self.axis(self.random.randrange(self.rank)),
            "axes": self.axes,
            "perm": self.random.sample(range(self.rank), self.rank),
            "kernel_shape": self.kernel,
            "strides": self.integers(spatial, 1, 3),
            "dilations": self.integers(spatial, 1, 2),
            "pads": self.integers(2 * (self.rank if self.schema.name == "Pad" else spatial), 0, 2),
            "output_padding": self.integers(spatial, 0, 1),
            "group": self.groups,
            "hidden_size": self.hidden,
        }
        if name in plausible and self.chance(0.95):
            return plausible[name]
        return {
            OpSchema.AttrType.INT: self.random.randint(0, 3 if name in COUNTS else 1),
            OpSchema.AttrType.INTS: self.integers(self.count(4), -1, 4),
            OpSchema.AttrType.FLOAT: self.random.choice([0.25, 0.5, 1.0, 2.0]),
        }.get(formal.type)

    def like_subject(self) -> str:
        if self.chance(0.5):
            return self.random.choice(list(self.draft.values))
        shape = [self.random.choice([size, 1, 1]) for size in self.shape]
        return self.constant(self.noise(*shape[self.random.randint(0, self.rank) :]))

    def odd_operand(self) -> str:
        shape = self.integers(self.random.randint(0, 5), 0, 3)
        makers: list[Callable[[], str]] = [
            lambda: "",
            lambda: self.random.choice(list(self.draft.values)),
            lambda: self.constant((3 * self.noise(*shape)).astype(self.random.choice(["f4", "i8", "?"]))),
            lambda: self.node("ConstantOfShape", self.node("Shape", self.subject)),
            self.sizes,
            self.positions,
        ]
        return self.random.choice(makers)()

    def sizes(self) -> str:
        """Some of the sizes of a value, which may depend on the clip's length."""
        sizes = self.node("Gather", self.node("Shape", self.subject), self.constant(self.axes))
        return self.node(self.random.choice(["Sub", "Div", "Mul"]), sizes, self.constant(self.count(2)))

    def positions(self) -> str:
        size = self.node("Gather", self.node("Shape", self.subject), self.constant(self.axes[0]))
        return self.node(
            "Range", self.constant(self.random.randint(0, 2)), size, self.constant(self.count(2))
        )

    def new_shape(self) -> Any:
        if self.chance(0.3):
            order = self.random.choices(range(self.rank), k=self.count(self.rank))
            sizes = self.node("Gather", self.node("Shape", self.subject), self.constant(order))
            return self.node("Concat", sizes, self.constant([self.random.choice([-1, 1])]), axis=0)
        shape = self.random.choices([0, 1, 2, *self.shape], k=self.count(self.rank + 1))
        shape[self.random.randrange(len(shape))] = self.random.choice([-1, -1, -1, 1])
        return shape

    def indices(self) -> Any:
        if self.chance(0.2):
            return self.positions()
        shape = self.random.choice([[], [2], [2, 2], [2, 1], [1] * self.rank, list(self.shape)])
        return np.array(self.integers(int(np.prod(shape)), -2, 1), np.int64).reshape(shape)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [self.name()], **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), self.name()))
        return str(self.constants[-1].name)

    def name(self) -> str:
        return f"v{len(self.draft.nodes) + len(self.nodes)}c{len(self.draft.constants) + len(self.constants)}"

    def noise(self, *shape: int) -> Array:
        values = np.random.default_rng(self.random.getrandbits(32)).uniform(-2, 2, shape)
        return np.asarray(values).astype(self.value.dtype)

    def axis(self, axis: int) -> int:
        return axis - self.rank if self.chance(0.3) else axis

    def integers(self, count: int, least: int, most: int) -> list[int]:
        return [self.random.randint(least, most) for _ in range(count)]

    def count(self, most: int) -> int:
        return self.random.randint(1, most)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
