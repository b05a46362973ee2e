import numpy as np
from ops.running import assert_close, run


def test_the_time_between_events_is_held(pulseline):
    x = np.zeros((2000, 2))
    x[[100, 600, 850, 1998], 0] = x[300, 1] = 1
    peaks = {"op": "peaks", "height": 0.5, "refractory": 0.01}
    seconds = np.zeros((2001, 2))
    seconds[610:, 0], seconds[860:, 0], seconds[2000, 0] = 0.5, 0.25, 1.148
    assert_close(run(pulseline, x, peaks, {"op": "interval"}), seconds)
    seconds[1111:2000, 0] = np.arange(251, 1140) / 1000
    assert_close(run(pulseline, x, peaks, {"op": "interval", "overdue": True}), seconds)
    rates = np.divide(60, seconds, out=np.zeros_like(seconds), where=seconds > 0)
    assert_close(run(pulseline, x, peaks, {"op": "event_rate"}), rates)
