"""Robots' files: models in MJCF and URDF, and motion as the trainers of policies load it."""
