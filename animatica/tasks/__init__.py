"""Whole jobs, as blocking functions. Commands and operators are thin covers over these."""

from .capturing import capture
from .generating import generate, generate_batch
from .reading import read
from .shot_files import read_shot
from .writing import write

__all__ = ["capture", "generate", "generate_batch", "read", "read_shot", "write"]
