"""The MMCP protocol: requests, replies, the client, and the built-in engine behind it."""

__all__: list[str] = []
