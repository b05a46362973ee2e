"""`pulseline fit`, run as a user would. Results are judged by what `run` makes of them."""

import re

import numpy as np
import pytest
from support.signals import save


@pytest.fixture
def fit(pulseline):
    """Trains on arrays or files, and returns what was printed, with the table as `.table`."""

    def call(pipeline, x, y, *flags, status=0):
        for name, given in (("x.npy", x), ("y.npy", y)):
            if not isinstance(given, str):
                save(name, np.asarray(given))
        x, y = (given if isinstance(given, str) else name for name, given in (("x.npy", x), ("y.npy", y)))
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
