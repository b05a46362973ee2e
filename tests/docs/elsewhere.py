"""The commands and blocks of the docs that test_recipes.py does not run."""

import re
from typing import NamedTuple


class Exemption(NamedTuple):
    pattern: str
    """Is found in one command, or in a block that is not the shell's."""
    reason: str
    covered_by: str | None
    """The test or script that does the same with real parts."""


EXEMPTIONS = [
    Exemption(r"^scripts/(demo|test)\b", "It builds, and the second runs this test", ".ci/run"),
    Exemption(r"^pytest ", "It runs other tests", "scripts/test"),
    Exemption(r"^export PATH=|/bin/activate", "The test has set the path", None),
    Exemption(
        r"^pip install (\.|'\.\[torch\]')$", "It builds, and downloads", "tests/packages/test_wheel.py"
    ),
    Exemption(r"^pip install .* swift-f0", "It downloads a model, for which the test has a stand-in", None),
    Exemption(r"web\.screenshot", "It needs a browser, and rewrites a picture", "tests/apps/daemon/web"),
    Exemption(r"^scripts/bench", "It takes minutes, and needs an idle machine", None),
    Exemption(
        r"^scripts/package|^cmake --install", "It is for the checkout", "tests/packages/test_install.py"
    ),
    Exemption(r"^scripts/(wheel|build-macos)|^micromamba ", "It builds, and downloads a compiler", None),
    Exemption(r"^docker ", "It needs Docker's daemon, and downloads an image", None),
    Exemption(r"\bsudo ", "It needs root and systemd", "tests/support/service.py"),
    Exemption(r"^arecord ", "It needs a sound card", "tests/apps/cli/test_pipes.py"),
    Exemption(r"^pulseline live | --capture ", "It needs a sound card", "tests/apps/live/test_recipes.py"),
    Exemption(r"^jack(d|_wait) ", "It is for the machine's default server", "tests/apps/live/studio.py"),
    Exemption(
        r"gtcrn\.onnx https://|~/\.lv2|urn\\*:pulseline",
        "It downloads, writes in the home folder, or needs a plug-in's host",
        "tests/plugin/test_hosts.py",
    ),
    Exemption(r"pulseline\.spark\.", "It needs a Spark session", "tests/python/spark/test_cluster.py"),
    Exemption(r'format\("kafka"\)', "It needs Kafka, and downloads Spark's connector", None),
    Exemption(
        r"--target packages|packages\.tar\.gz",
        "It downloads, and needs a cluster",
        "tests/python/spark/test_cluster.py",
    ),
    Exemption(r"^scripts/(build|test)-web", "It downloads a compiler, and builds", "scripts/test-web"),
    Exemption(
        r'^npm install |^python3 -m http\.server |from "pulseline"|\.node\(context',
        "It needs the browser's build",
        "tests/web/test_recipes.py",
    ),
    Exemption(r"^new WebSocket\(", "It needs a browser", "tests/apps/daemon/test_access.py"),
]


def is_exempt(part):
    return any(re.search(exemption.pattern, part) for exemption in EXEMPTIONS)
