"""Footwork: a person's starts, stops, turns on the spot and side steps along a trajectory.

The references play in place, each where it suits, and the body is carried along the trajectory.
Every stance then gets one footprint, and the legs are solved to those. Where a standing body is
moved or turned, its steps come from the library, or else are planned. The stages follow Johansen,
"Automated Semi-Procedural Animation for Character Locomotion" (2009). `pipeline.py` runs them.
"""
