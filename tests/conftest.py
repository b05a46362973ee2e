"""The command, a daemon, a broker and the files that the docs name, for the tests of any folder."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from apps.daemon.mqtt.broker import Broker, Site
from apps.daemon.serving import Daemon
from docs.workshop import furnish
from support import parts
from support.command import Command
from support.paths import BUILD, ROOT

# A shell's background job ignores Ctrl-C, and the programs that these tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path):
    """The sound card's tests import JACK's library, so without it they cannot even be skipped."""
    return (collection_path == ROOT / "tests/apps/live" and parts.is_missing("jackd")) or None


def pytest_collection_modifyitems(items):
    """`scripts/test quick` installs neither a broker nor PyTorch."""
    for item in items:
        if {"broker", "torch_python"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if missing := parts.missing_for_test(item):
            item.add_marker(pytest.mark.skip(reason=f"there is no {missing[0]} here"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and parts.met_a_missing_part(str(call.excinfo and call.excinfo.value)):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "the build has left out a part")
    return report


@pytest.fixture
def pulseline(tmp_path, monkeypatch):
    """Runs the command: `pulseline("run", ..., status=2).stderr`. It and the test both work in `tmp_path`."""
    binary = Path(os.environ.get("PULSELINE", BUILD / "bin/pulseline")).resolve()
    if not binary.exists():
        pytest.fail(f"{binary} is not built; run scripts/build, or set PULSELINE")
    monkeypatch.chdir(tmp_path)
    return Command(binary, tmp_path)


@pytest.fixture(scope="session")
def torch_python():
    """An interpreter that can import PyTorch: Debian's own, or $PULSELINE_TORCH_PYTHON."""
    python = os.environ.get("PULSELINE_TORCH_PYTHON", "/usr/bin/python3")
    finds_torch = "import importlib.util, sys; sys.exit(importlib.util.find_spec('torch') is None)"
    if not shutil.which(python) or subprocess.run([python, "-c", finds_torch]).returncode != 0:
        pytest.skip(f"{python} has no PyTorch")
    return python


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("workshop")):
        furnish()
        return Path.cwd()


@pytest.fixture
def workshop(furnished, tmp_path, monkeypatch):
    """The test works among stand-ins for the files that the docs name."""
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path, dirs_exist_ok=True))


@pytest.fixture
def serve(pulseline, tmp_path_factory):
    """Starts a daemon on a free port: `serve("p.json", "--state", "state")`. It must stop cleanly, too."""
    daemons = []

    def start(*args, **options):
        daemons.append(Daemon(pulseline, tmp_path_factory.mktemp("daemon") / "log", *args, **options))
        daemons[-1].wait_until_serving()
        return daemons[-1]

    yield start
    try:
        for daemon in daemons:
            for client in daemon.clients:
                client.cut()
            assert daemon.process.poll() is not None or daemon.stop() == 0, daemon.log
            assert "Sanitizer" not in daemon.log, daemon.log
    finally:
        for daemon in daemons:
            daemon.process.kill()


@pytest.fixture
def broker(tmp_path_factory):
    """Not yet started."""
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.stop()


@pytest.fixture
def bare_site(broker, serve):
    site = Site(broker, serve)
    yield site
    for part in site.parts:
        part.close()


@pytest.fixture
def site(bare_site):
    bare_site.broker.start()
    return bare_site
