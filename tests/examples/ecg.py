"""Synthetic electrocardiograms."""

import numpy as np

# Each wave of a heartbeat is a bell: its time from the R wave and its width in seconds, and its height in mV.
P_WAVE = (-0.16, 0.025, 0.15)
LEADS = {
    "upright": [P_WAVE, (-0.025, 0.008, -0.1), (0, 0.01, 1.2), (0.03, 0.01, -0.25), (0.25, 0.05, 0.3)],
    "deep S": [P_WAVE, (-0.025, 0.008, 0.2), (0, 0.014, -1), (0.25, 0.05, 0.3)],
    "biphasic, tall T": [P_WAVE, (-0.012, 0.01, 0.6), (0.015, 0.012, -0.6), (0.25, 0.04, 0.9)],
    "wide": [P_WAVE, (-0.02, 0.018, 0.7), (0.025, 0.02, 0.8), (0.28, 0.05, -0.4)],
}
ECTOPIC = [(0, 0.028, -2), (0.27, 0.06, 0.7)]


def heartbeats(lead, beats_a_minute, ectopic_every=None):
    """A minute with breathing, wander, hum and noise, and the frames of its beats."""
    random = np.random.default_rng(0)
    t, period = np.arange(60 * 360) / 360, 60 / beats_a_minute
    times = np.cumsum(random.uniform(0.85, 1.15, 200) * period)
    times = times[times < 59.9]
    x = np.zeros_like(t)
    for i, time in enumerate(times):
        for offset, width, height in ECTOPIC if ectopic_every and i % ectopic_every == 1 else LEADS[lead]:
            # The heart recovers sooner when it beats faster.
            centre = time + offset * (min(period, 1.2) ** 0.5 if abs(offset) > 0.1 else 1)
            x += height * np.exp(-(((t - centre) / width) ** 2) / 2)
    x *= 1 + 0.2 * np.sin(2 * np.pi * 0.25 * t)
    x += 5 + np.sin(2 * np.pi * 0.3 * t) + 0.3 * np.sin(2 * np.pi * np.outer(t, [50.1, 59.9]) + 1).sum(axis=1)
    return x + random.normal(0, 0.02, len(t)), times * 360
