"""Remembers on an imported action which file it came from, so that an export can be like it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from bpy.types import Action

from ...errors import AnimaticaError
from ...formats.options import ReadOptions
from ...formats.table import FORMATS, Format, format_of
from ...motion import Clip
from ...motion.clip import Origin

# Text on an action, which each take inherits with the copy of the action that it is baked into.
_PROPERTY = "animatica_origin"
# The reading options that are stored. A .blend is data, so it cannot ask for `trust_scripts`.
_OPTIONS = ("action", "units", "up", "source_fps", "keep_first_frame", "quat_order", "rest_zero")


def remember_origin(action: Action, clip: Clip) -> None:
    """Store the origin and the rate of the clip that an action was imported from, if it has one."""
    if clip.origin:
        options = {name: clip.origin.options.get(name) for name in _OPTIONS}
        if robot := clip.origin.options.get("robot"):
            options["robot"] = str(robot)
        stored = {"path": str(clip.origin.path), "fps": clip.fps, "options": options}
        action[_PROPERTY] = json.dumps(stored)


def origin_like(action: Action | None, file_format: Format) -> tuple[Origin, float] | None:
    """The file that an action came from and its rate, if that is of this format and still there."""
    with suppress(AnimaticaError, ValueError, LookupError, TypeError):  # the user may edit the text
        stored = json.loads(action.get(_PROPERTY, "") if action else "")
        path, options = Path(stored["path"]), {name: stored["options"][name] for name in _OPTIONS}
        options["robot"] = stored["options"].get("robot")
        if path.is_file() and file_format.rewrite and _has_format(path, file_format.name):
            return Origin(path, options), float(stored["fps"])
    return None


@lru_cache  # the export dialog asks at each redraw
def _has_format(path: Path, name: str) -> bool:
    """Whether a file has this format. The keys of an .npz tell which it is."""
    own, wanted = format_of(path), FORMATS[name]
    if own.read and own.name == "amass":
        return own.read(path, ReadOptions()).format == name
    return own == wanted or (own.is_gltf and wanted.is_gltf)
