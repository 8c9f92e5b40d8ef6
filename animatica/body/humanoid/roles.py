"""The roles that a humanoid's joints can have, under VRM's names, and what names hint at them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from ...errors import AnimaticaError
from ...motion import Skeleton
from ...words import listed

Roles = dict[str, int]  # each role's joint

SIDES = ("left", "right")
TRUNK = ("hips", "spine", "chest", "upperChest", "neck", "head")
ARM = ("UpperArm", "LowerArm", "Hand")
LEG = ("UpperLeg", "LowerLeg", "Foot")
FINGERS = {
    "Thumb": ("Metacarpal", "Proximal", "Distal"),
    **dict.fromkeys(("Index", "Middle", "Ring", "Little"), ("Proximal", "Intermediate", "Distal")),
}


def finger_roles(side: str, name: str) -> list[str]:
    """The three roles of a finger such as ("left", "Index"), from the hand outwards."""
    return [side + name + part for part in FINGERS[name]]


def _role_chains() -> list[list[str]]:
    """The trunk, limbs and fingers, as lists of roles in which each hangs from the one before."""
    chains = [list(TRUNK)]
    for side in SIDES:
        arm = [*TRUNK[:4], *(side + part for part in ("Shoulder", *ARM))]
        chains += [arm, ["hips", *(side + part for part in (*LEG, "Toes"))]]
    fingers = [[f"{side}Hand", *finger_roles(side, name)] for side in SIDES for name in FINGERS]
    return chains + fingers


_CHAINS = _role_chains()
ALL_ROLES = tuple(dict.fromkeys(role for chain in _CHAINS for role in chain))
MAIN_ROLES = ALL_ROLES[: ALL_ROLES.index("leftThumbMetacarpal")]  # all but the fingers
_LIMB_ROLES = tuple(side + part for side in SIDES for part in (*ARM, *LEG))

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
_WORD_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+")


@lru_cache(maxsize=8192)
def name_hints(name: str) -> frozenset[str]:
    """What a joint's name suggests, as keys of `_WORDS`: {"left", "leg", "upper"} for "thigh.L"."""
    words = _WORD_BREAKS.sub(" ", name.rpartition(":")[2]).lower()
    return frozenset(kind for kind, pattern in _PATTERNS.items() if pattern.search(words))


def role_label(role: str) -> str:
    """A role's name for display: "Left Upper Leg" for `leftUpperLeg`."""
    return re.sub("(?=[A-Z])", " ", role).title()


def with_role_map(skeleton: Skeleton, corrections: Mapping[str, str]) -> Skeleton:
    """The skeleton with the user's role map over its own. A reassigned joint loses its old role."""
    taken = set(corrections.values())
    kept = {role: "" if name in taken else name for role, name in skeleton.roles.items()}
    return skeleton.with_roles({**kept, **corrections})


def apply_role_map(found: Roles, corrections: Mapping[str, str], skeleton: Skeleton) -> Roles:
    """The detected roles, overruled by a map of joint names. An empty name removes its role.

    Raises `AnimaticaError` if the result is no humanoid.
    """
    if unknown := [role for role in corrections if role not in ALL_ROLES]:
        known = listed(ALL_ROLES, 9)
        raise AnimaticaError(f"there is no role {listed(unknown)}; roles are {known}")
    given = {role: skeleton.index(name) for role, name in corrections.items() if name}
    kept = {r: j for r, j in found.items() if r not in corrections and j not in given.values()}
    # Fingers that were found on some other joint than the hand are no fingers.
    for side in SIDES:
        if given.get(f"{side}Hand") not in (None, found.get(f"{side}Hand")):
            kept = {r: j for r, j in kept.items() if r in MAIN_ROLES or not r.startswith(side)}
    kept |= given
    roles = {role: kept[role] for role in ALL_ROLES if role in kept}
    if missing := [role for role in _required_roles(roles) if role not in roles]:
        raise AnimaticaError(f"the roles {listed(missing)} have no joint; give each one")
    if conflict := role_conflict(roles, skeleton):
        raise AnimaticaError(conflict)
    return roles


def _required_roles(roles: Roles) -> list[str]:
    """The hips and the start of each limb. Toes also need their foot, and fingers their hand."""
    required = ["hips"]
    for side in SIDES:
        required += [side + ARM[0], side + LEG[0]]
        if f"{side}Toes" in roles:
            required.append(f"{side}Foot")
        if any(role.startswith(side) for role in roles.keys() - MAIN_ROLES):
            required.append(f"{side}Hand")
    return required


def missing_limb_roles(roles: Roles) -> list[str]:
    """The elbows, wrists, knees and ankles that a body with limbs of one or two bones lacks."""
    return [role for role in _LIMB_ROLES if role not in roles]


def role_conflict(roles: Roles, skeleton: Skeleton) -> str | None:
    """An error message if a joint has two roles or does not hang from the role above, or None."""
    owners: dict[int, str] = {}
    for role, joint in roles.items():
        if owners.setdefault(joint, role) != role:
            return f"joint {skeleton.names[joint]!r} has two roles, {owners[joint]} and {role}"
    for chain in _CHAINS:
        for upper, lower in pairwise(role for role in chain if role in roles):
            if roles[upper] not in skeleton.lineage(roles[lower]):
                return (
                    f"{lower} ({skeleton.names[roles[lower]]!r}) does not hang from "
                    f"{upper} ({skeleton.names[roles[upper]]!r}); correct one of them"
                )
    return None
