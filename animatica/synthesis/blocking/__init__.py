"""Blocking: plans where a body is and which way it faces on each frame, from marks and paths.

It needs no motion, only each segment's pace, so it is quick enough to run while a mark is dragged.
"""
