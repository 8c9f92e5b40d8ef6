"""The detectors. Each returns `Finding`s. Their lengths and speeds are for a person's size."""
