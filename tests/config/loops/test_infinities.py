"""Recurrent state keeps an infinity that the model means, such as log(0), and restarts after an overflow."""

import numpy as np
import pytest
from config.loops.bodies import INT, C, Looping, build, twice, zeros
from config.onnx.models import reference, stream
from support.pipelines import save_pipeline

# Left to right: a state either stays or goes on to the next, and nothing leads to the first.
with np.errstate(divide="ignore"):
    TRANSITIONS = np.log(np.float32([[0, 1, 0, 0], [0, 0.6, 0.4, 0], [0, 0, 0.7, 0.3], [0, 0, 0, 1]]))


def logarithms(m, x):
    return m.Log(m.Abs(x))


def trellis(m, reduce, emissions, transitions):
    def step(scores, emission):
        return twice(m.Add(reduce(m.Add(m.Unsqueeze(scores, [2]), transitions), [1], keepdims=0), emission))

    return m.scan([zeros()], [emissions], step)[1]


def viterbi(m, x):
    return trellis(m, m.ReduceMax, x, TRANSITIONS)


def viterbi_on_costs(m, x):
    return trellis(m, m.ReduceMin, x, -TRANSITIONS)


def forward_pass(m, x):
    return trellis(m, m.ReduceLogSumExp, logarithms(m, x), m.noise(C, C))


def table_of_emissions(m, x):
    symbols = m.Cast(m.Greater(m.ReduceSum(x, [2], keepdims=0), 0.0), to=INT)
    return trellis(m, m.ReduceMax, m.Gather(TRANSITIONS[1:3], symbols), m.noise(C, C))


def sum_of_logarithms(m, x):
    return m.scan([zeros()], [x], lambda h, u: twice(m.Add(h, logarithms(m, u))))[1]


def sum_of_costs_in_a_loop(m, x):
    def step(t, h):
        return twice(m.Sub(h, logarithms(m, m.Gather(x, t, axis=1))))

    return m.batch_first(m.loop(m.frames(x), [zeros()], step)[1])


def sum_from_an_infinity(m, x):
    return m.scan([TRANSITIONS[1:2]], [x], lambda h, u: twice(m.Add(h, u)))[1]


def sum_masked_with_the_least_float(m, x):
    masked = m.Where(m.Greater(x, 0.5), np.finfo(np.float32).min, x)
    return m.scan([zeros()], [masked], lambda h, u: twice(m.Add(h, u)))[1]


def smoothed_logarithms(m, x):
    return m.scan([zeros()], [logarithms(m, x)], lambda h, u: twice(m.decay(h, u)))[1]


def delayed_logarithms(m, x):
    return m.scan([zeros()], [logarithms(m, x)], lambda h, u: (u, h))[1]


def cumulative_logarithms(m, x):
    return m.CumSum(logarithms(m, x), 1)


def run(pulseline, path, x, pulse):
    """The result, and whether any state started again."""
    np.save("in.npy", x[0])
    said = pulseline("run", path, "in.npy", "-o", "out.npy", "--pulse", pulse).stderr
    return np.load("out.npy").reshape(x.shape), "started again" in said


@pytest.mark.parametrize(
    "layer",
    [
        viterbi,
        viterbi_on_costs,
        forward_pass,
        table_of_emissions,
        sum_of_logarithms,
        sum_of_costs_in_a_loop,
        sum_from_an_infinity,
        sum_masked_with_the_least_float,
        smoothed_logarithms,
        delayed_logarithms,
        cumulative_logarithms,
    ],
)
def test_an_infinity_that_the_model_means_stays_in_its_state(pulseline, layer):
    path, x = build(layer), Looping().noise(1, 20, C, scale=1)
    x[0, 5, 1] = 0
    wanted = reference(path, x=x)[0]
    assert np.isinf(wanted).any() and not np.isnan(wanted).any()
    for pulse in (1, 7):
        found, has_restarted = run(pulseline, path, x, pulse)
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)
        assert not has_restarted
    pulseline("verify", path, "in.npy")


def test_a_windows_state_keeps_such_an_infinity_too(pulseline):
    m = Looping()
    total = m.Add(logarithms(m, m.input([1])), m.input([1], "s"))
    node = {"op": "model", "file": m.save(m.Exp(total), total), "axis": 0, "window": 1, "state": {"s": total}}
    path = save_pipeline([node])
    np.testing.assert_allclose(stream(pulseline, path, np.float32([2, 3, 0, 5])).ravel(), [2, 6, 0, 0], 1e-5)
    pulseline("verify", path, "in.npy")


OVERFLOWS = {
    "upwards": lambda m, square: square,
    "downwards": lambda m, square: m.Neg(square),
    "in a logarithm": lambda m, square: m.Log(square),
    "in a negated logarithm": lambda m, square: m.Mul(m.Log(square), -10.0),
    "in a layer after a logarithm": lambda m, square: m.MatMul(m.Log(square), -np.abs(m.noise(C, C))),
}


@pytest.mark.parametrize("case", OVERFLOWS)
def test_an_overflow_of_either_sign_starts_a_loop_again(pulseline, case):
    def layer(m, x):
        return m.scan([zeros()], [OVERFLOWS[case](m, m.Mul(x, x))], lambda h, u: twice(m.decay(h, u)))[1]

    path, x = build(layer), Looping().noise(1, 20, C, scale=1)
    x[0, 8, 0] = 1e20
    for pulse in (1, 7):
        found, has_restarted = run(pulseline, path, x, pulse)
        np.testing.assert_allclose(found[:, 9:], reference(path, x=x[:, 9:])[0], rtol=1e-5, atol=1e-4)
        assert has_restarted
