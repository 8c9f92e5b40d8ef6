"""Blender's animation data, its evaluation, and the user's state that must survive both."""
