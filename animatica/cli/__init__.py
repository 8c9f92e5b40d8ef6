"""The `animatica` command: one thin module a verb."""

from .dispatch import main

__all__ = ["main"]
