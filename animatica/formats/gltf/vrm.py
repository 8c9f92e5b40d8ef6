"""The humanoid map that a VRM avatar or a VRM animation declares."""

from ...body.humanoid.roles import ALL, SIDES, finger
from .. import json_fields as js
from .document import Document

# VRM 0.x names a thumb's joints as it does the other fingers'.
_OLD_THUMBS = {
    f"{side}Thumb{old}": role
    for side in SIDES
    for old, role in zip(("Proximal", "Intermediate", "Distal"), finger(side, "Thumb"), strict=True)
}


def declared_nodes(document: Document) -> dict[str, int]:
    """The node of each humanoid role that the file declares. Empty if it is no VRM."""
    if old := _human_bones(document, "VRM"):
        named = {js.text(b.get("bone"), "a VRM bone"): b for b in js.records(old, "humanBones")}
        bones = {_OLD_THUMBS.get(name, name): bone for name, bone in named.items()}
    else:
        new = _human_bones(document, "VRMC_vrm") or _human_bones(document, "VRMC_vrm_animation")
        bones = js.record(new or {}, "humanBones")
    nodes = {role: js.record(bones.get(role) or {}, role).get("node", -1) for role in ALL}
    return {role: document.index("nodes", node) for role, node in nodes.items() if node != -1}


def _human_bones(document: Document, extension: str) -> object:
    humanoid = document.extension(extension).get("humanoid") or {}
    return js.record(humanoid, f"{extension}.humanoid").get("humanBones")
