"""What Blender's interface calls the command's options and their values."""

import re

from ..errors import AnimaticaError
from ..formats.options import QUAT_ORDERS, UNITS
from ..library.catalog import GET_MODEL, GET_STARTER
from ..notes import Note

_UNIT_LABELS = ("Metres", "Decimetres", "Centimetres", "Millimetres", "Inches", "Feet", "CMU")
UNIT_ITEMS = [
    (unit, label, f"One unit is {UNITS[unit] * 100:.4g} cm")
    for unit, label in zip(UNITS, _UNIT_LABELS, strict=True)
]
UP_ITEMS = [(axis, axis.upper(), f"{axis.upper()} is up") for axis in "yz"]
ORDER_ITEMS = [
    (order, order.upper(), f"The columns are {', '.join(order)}") for order in QUAT_ORDERS
]

# The control for each option that a note or an error may name. None: it has no control.
_CONTROLS = {
    "units": "Import Motion > Units",
    "up": "Import Motion > Up",
    "source_fps": "Import Motion > File Rate",
    "keep_first_frame": "Import Motion > Keep First Frame",
    "quat_order": "Import Motion > Quaternion",
    "clamp": "Export Motion > Clamp",
    "preserve": "Export Motion > Preserve",
    "action": "Action",
    "exact_tweaks": "Keys > Exact Tweaks",
    "floor": "Check > Set Floor",
    "trust_scripts": "File > Open > Trusted Source",
    "add_root": None,
    "armature": None,
    "fps": None,
    "frames": None,
    "person": "Capture Video > Person",
}
# The button for each of the library's commands that a note or an error may name.
_BUTTONS = {
    GET_STARTER: "Library > Get Starter Set",
    GET_MODEL: "Library > Sources > Get Text Model",
    "`animatica library add FOLDER`": "Library > Add Folder",
}
_FLAG = re.compile(r"(?<=[ (])--([a-z-]+)")  # a whole word: "walk--up.bvh" has no flag


def note_text(note: Note) -> str:
    """A note's sentence, with Blender's controls named in place of the command's flags."""
    return _with_buttons(note.with_option_labels(_option_label))


def error_text(error: AnimaticaError) -> str:
    """An error's message, with Blender's controls named in place of the flags that it spells."""

    def label(flag: re.Match[str]) -> str:
        option = flag[1].replace("-", "_")
        return _option_label(option) if option in _CONTROLS else flag[0]

    return _with_buttons(_FLAG.sub(label, str(error)))


def _with_buttons(text: str) -> str:
    """The text with the library's buttons named in place of its commands."""
    for command, label in _BUTTONS.items():
        text = text.replace(command, label)
    return text


def _option_label(option: str) -> str:
    """The label of an option's control, or "the command line's --flag" if it has none."""
    return _CONTROLS.get(option) or f"the command line's --{option.replace('_', '-')}"
