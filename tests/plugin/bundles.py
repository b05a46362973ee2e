"""Making bundles, and running the real hosts and tools on them."""

import os
import re
import subprocess
from pathlib import Path

from support.waiting import PATIENCE


def make(pulseline, pipeline, *flags, name="p"):
    """The bundle lies in a folder that holds only bundles, as LV2_PATH needs."""
    bundle = Path(f"lv2/{name}.lv2").resolve()
    pulseline("plugin", pipeline, "-o", bundle, *flags)
    return bundle


def real_host(*words, check=True):
    """Runs a program that finds only the test's own bundles."""
    environment = os.environ | {"LV2_PATH": str(Path("lv2").resolve())}
    done = subprocess.run(
        list(map(str, words)), env=environment, capture_output=True, errors="replace", timeout=PATIENCE
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def ports_of(uri):
    """What lilv reads of each port: {"Symbol": "gain", "Default": "1.000000", ...}."""
    parts = re.split(r"\tPort \d+:\n", real_host("lv2info", uri).stdout)[1:]
    return [dict(re.findall(r"^\t\t(\w+): +(.*(?:\n\t\t +.*)*)", part, re.MULTILINE)) for part in parts]
