"""Whole jobs, as blocking functions. Commands and operators are thin covers over these."""

from .generating import generate
from .reading import read
from .writing import write

__all__ = ["generate", "read", "write"]
