"""Generated inputs. They only have to excite a model enough for its outputs to be compared."""

import numpy as np
from harness.workload import Signal


def noise(shape: tuple[int, ...]) -> Signal:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def voice(shape: tuple[int, ...]) -> Signal:
    """Vowels at 16 kHz, three a second: the harmonics of a gliding pitch, under two moving formants."""
    seconds = np.arange(shape[0]) / 16_000
    pitch = 130 + 25 * np.sin(2 * np.pi * 1.3 * seconds)
    harmonics = np.arange(1, 25)[:, None]
    formants = 600 + 200 * np.sin(2 * np.pi * 2 * seconds), 1500 + 500 * np.cos(2 * np.pi * 1.7 * seconds)
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 100) ** 2) for formant in formants)
    wave = (gains * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / 16_000)).sum(axis=0)
    syllables = np.sin(3 * np.pi * seconds) ** 2
    return np.asarray((0.1 * wave * syllables).reshape(shape) + noise(shape) / 500, np.float32)
