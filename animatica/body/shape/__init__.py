"""A body's volume: fitted to its mesh (`fitting`) or estimated (`proportions`), as convex parts."""
