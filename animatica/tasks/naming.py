"""Users' names as file names: safe on every system, inside their folder, and never the same."""

import re
import unicodedata

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST = 120  # bytes


class Names:
    """Hands out names that differ even where letter case and accents' encoding do not count."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._next: dict[str, int] = {}

    def reserve(self, name: str) -> None:
        self._taken.add(_folded(name))

    def claim(self, wanted: str) -> str:
        stem = name = safe_name(wanted)
        while _folded(name) in self._taken:
            self._next[stem] = self._next.get(stem, 1) + 1
            name = f"{stem}-{self._next[stem]}"
        self.reserve(name)
        return name


def safe_name(wanted: str) -> str:
    name = _FORBIDDEN.sub("_", wanted).encode()[:_LONGEST].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _RESERVED.match(name) else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
