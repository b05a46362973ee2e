"""Skips the tests of what the build has left out, or of a program that this system lacks.

On Debian, scripts/test installs everything, and nothing is skipped.
"""

import functools
import shutil

from support.paths import BUILD, ROOT

LIST = BUILD / "left-out.txt"
LEFT_OUT = set(LIST.read_text().split()) if LIST.exists() else set()

# What a file or a folder of tests needs: parts as cmake/parts.cmake names them, and programs.
NEEDS = {
    "tests/apps/daemon": ["DAEMON"],
    "tests/apps/daemon/mqtt": ["MQTT"],
    "tests/apps/daemon/web": ["DASHBOARD", "chromedriver"],
    "tests/apps/io/test_edf.py": ["EDF"],
    "tests/apps/live": ["SOUND_CARDS", "jackd"],
    "tests/plugin": ["PLUGINS", "lv2info"],
    "tests/plugin/test_hosts.py": ["pipewire"],
    "tests/python/spark": ["java"],
}
FIXTURE_NEEDS = {"serve": "DAEMON", "broker": "MQTT"}


@functools.cache
def is_missing(need):
    return need in LEFT_OUT if need.isupper() else shutil.which(need) is None


def missing_for_test(item):
    needs = [
        need for place, needs in NEEDS.items() if item.path.is_relative_to(ROOT / place) for need in needs
    ]
    needs += [need for mark in item.iter_markers("needs") for need in mark.args]
    needs += [FIXTURE_NEEDS[name] for name in item.fixturenames if name in FIXTURE_NEEDS]
    return [need for need in needs if is_missing(need)]


def met_a_missing_part(failure):
    """For a test that only touches a part, such as a recipe that reads an EDF file."""
    return bool(LEFT_OUT) and "this pulseline was built without" in failure
