"""Keying a clip onto an armature, control rigs included.

`baker` is the entry point. `controls` finds out which bones to key, `posing` solves their values on
every frame, `keys` writes those into an action, and `sparse` fits few Bézier keys to them. The
stages try their results on the rig, through a `scratch` action. `lock_feet` is Lock Feet.
"""
