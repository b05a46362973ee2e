import numpy as np
from scipy.signal import lfilter
from support.pipelines import save_pipeline
from support.signals import save

PORTS = {"far": {"channels": 1, "rate": 16000}, "near": {"channels": 1, "rate": 16000}}


def echoed(frames):
    """Coloured noise in bursts, as speech is, and its echo of 256 taps."""
    random = np.random.default_rng(0)
    far = lfilter([0.1], [1, -0.8], random.normal(size=frames)) * (np.arange(frames) % 4000 < 3000)
    room = random.normal(size=256) * np.exp(-np.arange(256) / 60) / 8
    return far, lfilter(room, 1, far)


def cancel(pulseline, far, near, *flags, **attributes):
    pipeline = save_pipeline([{"op": "adaptive_fir"} | attributes], inputs=PORTS)
    save("far.npy", far)
    save("near.npy", near)
    pulseline("run", pipeline, "far=far.npy", "near=near.npy", "-o", "out.npy", *flags)
    return np.load("out.npy")[:, 0]


def test_it_is_normalised_lms(pulseline):
    far, near = echoed(500)
    taps, past, wanted = np.zeros(9), np.zeros(9), []
    for x, d in zip(far, near):
        past = np.r_[x, past[:-1]]
        wanted.append(d - taps @ past)
        taps += 0.3 * wanted[-1] * past / (past @ past + 9 * 1e-3)
    np.testing.assert_allclose(cancel(pulseline, far, near, size=9, step=0.3, floor=1e-3), wanted, atol=1e-6)


def test_an_echo_falls_by_40_db_and_the_taps_are_in_the_saved_state(pulseline):
    far, near = echoed(32000)
    whole = cancel(pulseline, far, near, size=256)
    assert np.sum(whole[25000:] ** 2) < 1e-4 * np.sum(near[25000:] ** 2)
    first = cancel(pulseline, far[:25000], near[:25000], "--save-state", "s.state", size=256)
    second = cancel(pulseline, far[25000:], near[25000:], "--load-state", "s.state", "--pulse", 7, size=256)
    np.testing.assert_array_equal(np.r_[first, second], whole)
