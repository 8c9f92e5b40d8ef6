"""A plan as a script for Blender's text editor."""

from .plan import Plan

_SCRIPT = '''\
"""Repairs the motion of the active armature, as a new action. The old action stays.

Edit the steps as you like. Their frames count from 0 at the action's first frame.
"""

import importlib

import bpy

STEPS = [
{steps}]

# An installed extension has a longer name than the pip package.
installed = [name for name in bpy.context.preferences.addons.keys() if name.endswith(".animatica")]
animatica = importlib.import_module(installed[0] if installed else "animatica")
blender = importlib.import_module(animatica.__name__ + ".blender")

armature = bpy.context.object
clip = blender.sample(armature)
repaired = animatica.clean(clip, {{{take}"steps": STEPS}})
blender.bake(repaired, armature, name=f"{{clip.name}} repaired")
print(*repaired.notes, sep="\\n")
'''


def script(plan: Plan) -> str:
    """Names appear only as Python literals, so none can be taken for code."""
    steps = "".join(f"    {record!r},\n" for record in plan.records())
    known = {"fps": plan.fps, "frames": plan.frames}
    return _SCRIPT.format(
        steps=steps, take="".join(f'"{k}": {v!r}, ' for k, v in known.items() if v)
    )
