"""The built-in engine: new motion from references, on any skeleton, with no training."""

from .walk import example_walk

__all__ = ["example_walk"]
