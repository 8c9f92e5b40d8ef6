"""Retargeting: motion from one skeleton onto another. `pipeline` lists the stages."""

from .pipeline import retarget

__all__ = ["retarget"]
