"""Solves the values of a rig's controls on each frame of a take. Start at `solver`."""
