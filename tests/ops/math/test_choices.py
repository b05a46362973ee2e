import numpy as np
import pytest
from ops.running import assert_close, noise, run
from scipy import special

X = np.round(noise(200, 3), 1)
FIRST = {"name": "first", "op": "select", "channels": 0}


@pytest.mark.parametrize(
    ("op", "function"),
    [("greater", np.greater), ("less", np.less), ("equal", np.equal), ("atan2", np.arctan2)],
)
def test_functions_of_two_are_numpys(pulseline, op, function):
    assert_close(run(pulseline, X, FIRST, {"op": op, "inputs": ["x", "first"]}), function(X, X[:, :1]) * 1.0)
    assert_close(run(pulseline, X, {"op": op, "value": [0.1, 0, -0.5]}), function(X, [0.1, 0, -0.5]) * 1.0)


def test_where_broadcasts(pulseline):
    high = {"name": "high", "op": "greater", "value": 0}
    found = run(pulseline, X, FIRST, high, {"op": "where", "inputs": ["high", "x", "first"]})
    assert_close(found, np.where(X[:, :1] > 0, X, X[:, :1]))
    found = run(pulseline, X, FIRST, {"op": "where", "inputs": ["x", "first"], "value": 7})
    assert_close(found, np.where(X, X[:, :1], 7))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_and_argmax_go_over_the_channels(pulseline, dtype):
    x = np.round(10 * X) + 1000
    assert_close(run(pulseline, x, {"op": "softmax"}, dtype=dtype), special.softmax(x, axis=1), 1e-6)
    found = run(pulseline, x, {"op": "argmax"}, dtype=dtype)
    assert found.dtype == dtype
    assert np.array_equal(found, x.argmax(axis=1, keepdims=True))
