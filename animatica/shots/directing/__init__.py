"""Directing a shot: marks, paths, obstacles, grips and look-at targets.

The protocol has none of these. `staging.py` states them as its constraints, for any engine. What
those cannot say, such as how a hand is turned, `acting.py` adds to the take that comes back.
"""
