"""Models with loops in them, and the layers that people write as loops."""

import itertools

import numpy as np
from config.onnx.models import Model
from onnx import TensorProto, helper

FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
SEQUENCE = None
C = 4


class Looping(Model):
    """A body is a function from its inputs' names to its outputs', which adds nodes to the model as usual."""

    def __init__(self, seed=0, opset=19):
        super().__init__(seed, opset)
        self.names = (f"n{n}" for n in itertools.count())

    def __getattr__(self, op):
        add = super().__getattr__(op)
        return lambda *inputs, outputs=1, **attributes: add(
            *inputs, outputs=[next(self.names) for _ in range(outputs)], **attributes
        )

    def body(self, types, step, scalars=0):
        outer, self.nodes = self.nodes, []
        inputs = [
            helper.make_tensor_sequence_value_info(next(self.names), FLOAT, None)
            if kind is SEQUENCE
            else helper.make_tensor_value_info(next(self.names), kind, [] if i < scalars else None)
            for i, kind in enumerate(types)
        ]
        results = [self.Identity(result) for result in step(*(each.name for each in inputs))]
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(
            nodes, "body", inputs, list(map(helper.make_empty_tensor_value_info, results))
        )

    def scan(self, states, scanned, step, types=None, **attributes):
        """Scans axis 1, and stacks along it."""
        body = self.body(types or [FLOAT] * (len(states) + len(scanned)), step)
        axes = {"scan_input_axes": [1] * len(scanned)}
        if len(body.output) > len(states):
            axes["scan_output_axes"] = [1] * (len(body.output) - len(states))
        return self.Scan(
            *states,
            *scanned,
            outputs=len(body.output),
            body=body,
            num_scan_inputs=len(scanned),
            **axes | attributes,
        )

    def loop(self, count, states, step, types=None, condition=None):
        """Without a `condition` to start from, `step` gives none either."""
        body = self.body(
            [INT, BOOL, *(types or [FLOAT] * len(states))],
            lambda t, go, *values: [*([go] if condition is None else []), *step(t, *values)],
            scalars=2,
        )
        start = True if condition is None else condition
        return self.Loop(count, start, *states, outputs=len(body.output) - 1, body=body)

    def frames(self, x):
        return self.Gather(self.Shape(x), 1)

    def dense(self, x, inputs=C, outputs=C):
        return self.MatMul(x, self.noise(inputs, outputs, scale=inputs**-0.5))

    def decay(self, h, x):
        return self.Add(self.Mul(h, 0.9), x)

    def cell(self, h, x):
        return self.Tanh(self.Add(self.dense(x), self.dense(h)))

    def lstm(self, h, c, x):
        i, f, g, o = self.Split(
            self.Add(self.dense(x, C, 4 * C), self.dense(h, C, 4 * C)), outputs=4, axis=1, num_outputs=4
        )
        c = self.Add(self.Mul(self.Sigmoid(f), c), self.Mul(self.Sigmoid(i), self.Tanh(g)))
        return self.Mul(self.Sigmoid(o), self.Tanh(c)), c

    def batch_first(self, steps):
        return self.Transpose(steps, perm=[1, 0, 2])


def zeros(*shape):
    return np.zeros(shape or (1, C), np.float32)


def build(layer, seed=0, **options):
    """The file of `layer(m, x)`, for an `x` of [1, T, C]."""
    m = Looping(seed, **options)
    return m.save(layer(m, m.input([1, "T", C])))


def twice(value):
    return value, value
