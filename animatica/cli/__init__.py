"""The `animatica` command: one thin module a verb."""

from .main import main

__all__ = ["main"]
