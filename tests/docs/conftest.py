from apps.daemon.conftest import serve  # noqa: F401
from apps.mqtt.conftest import broker  # noqa: F401
