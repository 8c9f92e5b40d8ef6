"""Retargeting onto a robot: a humanoid's pose on its hinges, and then made feasible."""
