"""The built-in engine: new motion from one example, with no training."""

from .engine import synthesize
from .walk import example_walk

__all__ = ["example_walk", "synthesize"]
