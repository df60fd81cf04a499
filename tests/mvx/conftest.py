from daemons.conftest import top  # noqa: F401
