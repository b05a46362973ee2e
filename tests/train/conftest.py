"""`pulseline fit`, run as a user would. Results are judged by what `run` makes of them."""

import re

import numpy as np
import pytest
from support.signals import save


def as_file(name, given):
    """A file's name stays as it is, and an array is saved under `name`."""
    if isinstance(given, str):
        return given
    save(name, np.asarray(given))
    return name


@pytest.fixture
def fit(pulseline):
    """Trains on arrays or files, and returns what was printed, with the table as `.table`."""

    def call(pipeline, x, y, *flags, status=0):
        x, y = as_file("x.npy", x), as_file("y.npy", y)
        output = [] if "-o" in flags else ["-o", "out.json"]
        done = pulseline("fit", pipeline, "--input", x, "--target", y, *output, *flags, status=status)
        done.table = dict(re.split(r"\s\s+", line, maxsplit=1) for line in done.stdout.splitlines())
        return done

    return call


@pytest.fixture
def run(pulseline):
    def call(pipeline, x):
        save("run-in.npy", x)
        pulseline("run", pipeline, "run-in.npy", "-o", "run-out.npy")
        return np.load("run-out.npy")

    return call
