"""Key reduction: few Bézier keys that keep every joint near the dense bake. Start at `reduction`."""
