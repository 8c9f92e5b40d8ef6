"""Makes a capture into one cycle that a game engine can play round and round.

`footing` reads the steps, `search` chooses the frames, `closing` joins their ends, `foot_planting`
locks the feet, and `placing` turns the cycle forward. `pipeline` runs them in order.
"""

from .pipeline import ground_speed, loop

__all__ = ["ground_speed", "loop"]
