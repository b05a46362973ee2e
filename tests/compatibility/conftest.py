from apps.daemon.conftest import serve  # noqa: F401
