"""The review page: takes to watch and compare in a browser, offline."""

from .page import preview

__all__ = ["preview"]
