"""Reviewing takes: the page, the table of a delivery, verdicts, and a reviewer's decisions."""

from .page import preview

__all__ = ["preview"]
