"""Small loops that ask for too much, or that are malformed."""

import numpy as np
import pytest
from config.loops.bodies import FLOAT, SEQUENCE, build, twice, zeros
from config.onnx.models import END


def nested(m, x, depth):
    return x if depth == 0 else m.loop(3, [x], lambda _, h: [nested(m, h, depth - 1)])


def growing_list(m, x):
    items = m.loop(10**6, [m.SequenceEmpty()], lambda _, items: [m.SequenceInsert(items, x)], [SEQUENCE])
    return m.ConcatFromSequence(items, axis=2)


def many_states(m, x):
    """Each reads the one before, so each has a scan of its own to be found."""
    return m.scan([m.constant(zeros())] * 1000, [x], lambda *h: [h[-1], *h[:-2], h[-2]])[-1]


CASES = {
    "an endless loop that adds no node": lambda m, x: m.loop(END, [x], lambda _, h: [h]),
    "loops within loops": lambda m, x: nested(m, x, 25),
    "a state that doubles": lambda m, x: m.loop(99, [x], lambda _, h: [m.Concat(h, h, axis=2)]),
    "a growing list": growing_list,
    "many states": many_states,
    "a huge draw": lambda m, x: m.Add(x, m.ReduceSum(m.RandomNormal(shape=[2**20, 2**20]))),
}


@pytest.mark.parametrize("case", CASES)
def test_a_loop_that_asks_for_too_much_is_refused(refusal, case):
    assert "--limit" in refusal("inspect", build(CASES[case]), "--limit", "load_work=4M")


@pytest.mark.parametrize(
    "layer",
    [
        lambda m, x: m.Loop(3, True, x, body=m.body([FLOAT], lambda h: [h])),
        lambda m, x: m.Scan(x, body=m.body([FLOAT], lambda h: []), num_scan_inputs=1),
        lambda m, x: m.Scan(x, body=m.body([FLOAT], lambda h: [h]), num_scan_inputs=2),
        lambda m, x: m.scan([zeros()], [x], lambda h, u: twice(m.Concat(h, u, axis=1)))[1],
        lambda m, x: m.scan([zeros()], [x], lambda h, u: twice(u), scan_input_axes=[7])[1],
        lambda m, x: m.scan([zeros()], [x, zeros(1, 5, 4)], lambda h, u, v: twice(u))[1],
        lambda m, x: m.loop(np.array([1, 2]), [x], lambda _, h: [h]),
        lambda m, x: m.Relu(m.SequenceConstruct(x)),
        lambda m, x: m.SequenceAt(m.SequenceConstruct(x), 1),
        lambda m, x: m.SequenceConstruct(x),
    ],
)
def test_a_malformed_loop_is_a_clear_error(refusal, layer):
    message = refusal("inspect", build(layer))
    assert "error: model.onnx: " in message and "; " in message
