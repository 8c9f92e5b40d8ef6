"""The roles that a humanoid's joints can have, under VRM's names."""

import re
from collections.abc import Mapping
from itertools import pairwise

from ...errors import AnimaticaError
from ...motion import Skeleton
from ...words import listed

Roles = dict[str, int]  # a role's joint

SIDES = ("left", "right")
TRUNK = ("hips", "spine", "chest", "upperChest", "neck", "head")
ARM = ("UpperArm", "LowerArm", "Hand")
LEG = ("UpperLeg", "LowerLeg", "Foot")
FINGERS = {
    "Thumb": ("Metacarpal", "Proximal", "Distal"),
    **dict.fromkeys(("Index", "Middle", "Ring", "Little"), ("Proximal", "Intermediate", "Distal")),
}


def finger(side: str, name: str) -> list[str]:
    return [side + name + part for part in FINGERS[name]]


def _lines() -> list[list[str]]:
    """Each way from the hips to an end of the body."""
    lines = [list(TRUNK)]
    for side in SIDES:
        arm = [*TRUNK[:4], *(side + part for part in ("Shoulder", *ARM))]
        lines += [arm, ["hips", *(side + part for part in (*LEG, "Toes"))]]
    return lines + [[f"{side}Hand", *finger(side, name)] for side in SIDES for name in FINGERS]


_LINES = _lines()
ALL = tuple(dict.fromkeys(role for line in _LINES for role in line))
MAIN = ALL[: ALL.index("leftThumbMetacarpal")]
REQUIRED = ("hips", *(side + part for side in SIDES for part in (*ARM, *LEG)))


def label(role: str) -> str:
    """`leftUpperLeg` as "Left Upper Leg"."""
    return re.sub("(?=[A-Z])", " ", role).title()


def merged(declared: Mapping[str, str], corrections: Mapping[str, str]) -> dict[str, str]:
    """Merge a file's roles with the user's, who win. A reassigned joint loses its old role."""
    taken = set(corrections.values())
    return {role: "" if name in taken else name for role, name in declared.items()} | {
        **corrections
    }


def corrected(found: Roles, corrections: Mapping[str, str], skeleton: Skeleton) -> Roles:
    """The user's word over ours. A role with an empty name has no joint."""
    if unknown := [role for role in corrections if role not in ALL]:
        raise AnimaticaError(f"there is no role {listed(unknown)}; roles are {listed(ALL, 9)}")
    given = {role: skeleton.index(name) for role, name in corrections.items() if name}
    kept = {r: j for r, j in found.items() if r not in corrections and j not in given.values()}
    # Fingers that were found on some other joint than the hand are no fingers.
    for side in SIDES:
        if given.get(f"{side}Hand") not in (None, found.get(f"{side}Hand")):
            kept = {r: j for r, j in kept.items() if r in MAIN or not r.startswith(side)}
    kept |= given
    roles = {role: kept[role] for role in ALL if role in kept}
    if missing := [role for role in REQUIRED if role not in roles]:
        raise AnimaticaError(f"the roles {listed(missing)} have no joint; give each one")
    if fault := disorder(roles, skeleton):
        raise AnimaticaError(fault)
    return roles


def disorder(roles: Roles, skeleton: Skeleton) -> str | None:
    """Why these roles make no body, if they do not."""
    owners: dict[int, str] = {}
    for role, joint in roles.items():
        if owners.setdefault(joint, role) != role:
            return f"joint {skeleton.names[joint]!r} has two roles, {owners[joint]} and {role}"
    for line in _LINES:
        present = [role for role in line if role in roles]
        for upper, lower in pairwise(present):
            if roles[upper] not in skeleton.lineage(roles[lower]):
                return (
                    f"{lower} ({skeleton.names[roles[lower]]!r}) does not hang from "
                    f"{upper} ({skeleton.names[roles[upper]]!r}); correct one of them"
                )
    return None
