"""A robot under the whole-body solver: its hinges, its shapes, and what it cannot hold."""
