"""fit_amp.py PULSELINE CORPUS [FLAG...]

Trains examples/wavenet.json to sound like the corpus's a1-standard.nam, and judges it on guitar playing that
it has not heard. Any flags go to `pulseline fit`, in place of the recipe.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly

NETWORK = Path(__file__).resolve().parent.parent / "examples/wavenet.json"
RECIPE = "--loss esr --learning-rate 0.025 --batch 4 --segment 1024 --steps 10000 --patience 100"
GOAL = 0.05


def variations(riff: NDArray[np.float64]) -> NDArray[np.float64]:
    """The riff at other pitches, levels and polarities, since so short a one would be learnt by heart."""
    gains = np.resize([0.7, -1, 1.2, -0.7, 1, -1.2], 9)
    return np.concatenate([gain * resample_poly(riff, 20, 16 + i) for i, gain in enumerate(gains)])


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(binary: Path, corpus: Path, flags: list[str], folder: Path) -> None:
    def pulseline(*words: object) -> None:
        subprocess.run([binary, *map(str, words)], cwd=folder, check=True)

    def played(pipeline: object, signal: str, result: str) -> NDArray[np.float32]:
        pulseline("run", pipeline, signal, "-o", result)
        return np.asarray(np.load(folder / result))

    _, samples = wavfile.read(corpus / "signals/guitar.wav")
    guitar = samples / np.iinfo(samples.dtype).max
    heard = len(guitar) * 3 // 4
    np.save(folder / "guitar.npy", guitar)
    np.save(folder / "dry.npy", variations(guitar[:heard]))
    amp = corpus / "models/a1-standard.nam"
    played(amp, "dry.npy", "wet.npy")

    start, before = time.monotonic(), children_seconds()
    pulseline("fit", NETWORK, "--input", "dry.npy", "--target", "wet.npy", "-o", "trained.json", *flags)
    print(f"\ntraining took {time.monotonic() - start:.0f} s, or {children_seconds() - before:.0f} s of CPU")

    wanted, got = (played(model, "guitar.npy", "out.npy")[heard:] for model in (amp, "trained.json"))
    ratio = np.sum((got - wanted) ** 2) / np.sum(wanted**2)
    print(f"error-to-signal ratio on the last quarter of guitar.wav, which it never heard: {ratio:.4f}")
    if not ratio < GOAL:
        sys.exit(f"that is not below {GOAL}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(
            Path(sys.argv[1]).resolve(),
            Path(sys.argv[2]).resolve(),
            sys.argv[3:] or RECIPE.split(),
            Path(scratch),
        )
