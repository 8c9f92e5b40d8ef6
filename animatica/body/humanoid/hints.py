"""What a joint's name suggests. A hint only ever tips a choice that the structure leaves open."""

import re
from functools import lru_cache

_WORDS = {
    "left": "left|l|izquierd[ao]|izq|gauche|links|sinistr[ao]|左",
    "right": "right|r|derech[ao]|der|droite?|rechts|destr[ao]|右",
    "leg": "leg|thigh|knee|calf|shin|foot|ankle|toes?|足|ひざ|膝|腿",
    "arm": "arm|forearm|upperarm|lowerarm|elbow|hand|wrist|clavicle|collar|腕|ひじ|肘|手|臂",
    "upper": "thigh|up(per)? ?(leg|arm)|shldr|hip roll|shoulder roll",
    "lower": "knee|calf|shin|lo(w|wer)? ?(leg|arm)|fore ?arm|elbow|ひざ|膝|ひじ|肘",
    "end": "foot|ankle|hand|wrist|足首|手首",
    "helper": "twist|share|helper|捩",
    "pelvis": "pelvis|hips?",
    "spine": "spine",
    "neck": "neck|首",
    "head": "head|頭|头",
    "tip": "end|tip|top|nub|endsite|先",
    "extra": "tail|wing|hair|skirt|cape|coat|cloth|ears?|breast|weapon|sword|髪|スカート",
    "Thumb": "thumb|親指",
    "Index": "index|人指|人差指",
    "Middle": "middle|mid|中指",
    "Ring": "ring|薬指",
    "Little": "little|pinky|小指",
}
_PATTERNS = {kind: re.compile(f"(?<![a-z])({words})(?![a-z])") for kind, words in _WORDS.items()}
_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+")


@lru_cache(maxsize=8192)
def hints(name: str) -> frozenset[str]:
    """The kinds among `_WORDS` that occur in a name as words of their own."""
    words = _BREAKS.sub(" ", name.rpartition(":")[2]).lower()
    return frozenset(kind for kind, pattern in _PATTERNS.items() if pattern.search(words))


def side(names: list[str]) -> float:
    """From 1, if all these names say left, to -1."""
    return sum(("left" in hints(name)) - ("right" in hints(name)) for name in names) / len(names)
