import pytest


def slow(*values):
    """A case that CI runs on one wheel only."""
    return pytest.param(*values, marks=pytest.mark.slow)
