from apps.daemon.conftest import serve  # noqa: F401
from apps.mqtt.conftest import bare_site, broker, site  # noqa: F401
