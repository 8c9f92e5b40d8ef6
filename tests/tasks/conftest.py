from ..support.processes import shared_worker  # noqa: F401
