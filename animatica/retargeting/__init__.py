"""Motion from one skeleton onto another."""

from .moving import retarget

__all__ = ["retarget"]
