"""Writes keys into an action: `writer` is the entry point. Sparse keys are fitted in `sparse`."""
