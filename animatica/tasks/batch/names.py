"""Safe and distinct names for a batch's output files."""

import re
import unicodedata

_FORBIDDEN_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_WINDOWS_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 120  # well under the 255 of most file systems


def safe_name(wanted: str) -> str:
    """A file name like `wanted` that every system allows, and that cannot leave its folder."""
    encoded = _FORBIDDEN_CHARACTERS.sub("_", wanted).encode()
    name = encoded[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _WINDOWS_DEVICE_NAMES.match(name) else name


class UniqueNames:
    """Hands out file names that differ by more than letter case or the encoding of accents."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._last_number: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return _comparison_key(name) in self._taken

    def reserve(self, name: str) -> None:
        """Keep `claim` from handing out this name."""
        self._taken.add(_comparison_key(name))

    def claim(self, wanted: str, folder: str = "") -> str:
        """The safe form of `wanted`, with "-2", "-3" and so on added if that is taken.

        With a `folder`, it is that name's relative path in it.
        """
        stem = name = f"{folder}/{safe_name(wanted)}" if folder else safe_name(wanted)
        while name in self:
            self._last_number[stem] = self._last_number.get(stem, 1) + 1
            name = f"{stem}-{self._last_number[stem]}"
        self.reserve(name)
        return name


def _comparison_key(name: str) -> str:
    """The same text for any two names that a file system may take to be one."""
    return unicodedata.normalize("NFC", name).casefold()
