import pytest
from apps.daemon.serving import Daemon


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
