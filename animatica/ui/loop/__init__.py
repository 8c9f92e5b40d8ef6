"""The Loop panel."""
