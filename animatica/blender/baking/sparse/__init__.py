"""Key reduction: few Bézier keys that keep each joint near the dense bake. See `reduction`."""
