"""Turns solved values into an action's keys: on every frame, sparse, or cyclic."""
