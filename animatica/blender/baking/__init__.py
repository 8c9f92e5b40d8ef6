"""Keying a clip onto an armature, control rigs included.

`baker` is the entry point. `controls` finds out which bones to key, `posing` solves their values on
every frame, and `keys` writes those into an action, on every frame or as sparse keys. All three try
their results on the rig, through a `scratch` action.
"""
