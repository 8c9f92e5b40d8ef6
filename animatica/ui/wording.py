"""Messages name the command's flags. In Blender they name the controls instead."""

import re

_IMPORT = {
    "units": "Units",
    "up": "Up",
    "source-fps": "File Rate",
    "keep-first-frame": "Keep First Frame",
    "quat-order": "Quaternion",
}
_CONTROLS = _IMPORT | {"clamp": "Clamp", "action": "Action"}
_NO_CONTROL = re.compile(r"; [^;]* ?--(armature|fps|person)\b[^;]*$| \(--trust-scripts\)")
_FLAG = re.compile(rf"(?<= )--({'|'.join(_CONTROLS)})\b")


def in_the_panel(message: str) -> str:
    message = _NO_CONTROL.sub("", message)
    where = " in Import Motion" * any(flag in _IMPORT for flag in _FLAG.findall(message))
    return _FLAG.sub(lambda flag: _CONTROLS[flag[1]], message) + where
