import os

import pytest
from apps.live.studio import Live, Server, Studio


@pytest.fixture(scope="module")
def jackd(tmp_path_factory):
    """A server of the tests' own, which is the only one that the command can find."""
    server = Server(f"pulseline-test-{os.getpid()}", tmp_path_factory.mktemp("jackd") / "log")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JACK_DEFAULT_SERVER", server.name)
        server.start()
        yield server
        server.close()


@pytest.fixture(scope="module")
def shared_studio(jackd):
    devices = Studio(jackd)
    yield devices
    devices.close()


@pytest.fixture
def studio(shared_studio):
    yield shared_studio
    shared_studio.hush()


@pytest.fixture
def live(pulseline, jackd, tmp_path_factory):
    """Starts `pulseline live`, and waits until it has sound: `live("p.json", "--channels", 2)`."""
    sessions = []

    def start(*args, **options):
        sessions.append(Live(pulseline, tmp_path_factory.mktemp("live"), *args, **options))
        return sessions[-1] if "stderr" in options else sessions[-1].wait_for("latency")

    yield start
    try:
        for session in sessions:
            if session.process.poll() is None:
                session.stop()
    finally:
        for session in sessions:
            session.process.kill()
