import pytest
from apps.daemon.conftest import serve  # noqa: F401
from apps.daemon.serving import until, write
from apps.mqtt.broker import Broker, Cable, Client


class Site:
    """A broker, and the clients and daemons that use it."""

    def __init__(self, broker, start_daemon):
        self.broker = broker
        self.start_daemon = start_daemon
        self.parts = []

    def client(self, **options):
        self.parts.append(Client(self.broker.port, f"test{len(self.parts)}", **options))
        return self.parts[-1]

    def cable(self, **options):
        self.parts.append(Cable(self.broker.port, **options))
        return self.parts[-1]

    def serve(self, description, *flags, via=None, waits=True, **options):
        """Serves it as `p`."""
        address = via or self.broker.address
        daemon = self.start_daemon(write("p.json", description), "--mqtt", address, *flags, **options)
        if waits:
            until(lambda: daemon.log.count(" is up") == 2)
        return daemon


@pytest.fixture
def broker(tmp_path_factory):
    """Not yet started."""
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.stop()


@pytest.fixture
def bare_site(broker, serve):  # noqa: F811
    site = Site(broker, serve)
    yield site
    for part in site.parts:
        part.close()


@pytest.fixture
def site(bare_site):
    bare_site.broker.start()
    return bare_site
