"""Keying a clip onto an armature, control rigs included.

`baker` is the entry point. It runs the bake `solver`, which finds the rig's `controls` with a
`probe`, keys the `root_motion`, and repeats the `control_solver` until Blender shows the clip.
`keyframes` writes the result into an action.
"""
