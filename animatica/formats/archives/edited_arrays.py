"""One sample's arrays of an AMASS or a Kimodo archive, with an edit written into them.

Each function takes the sample's old arrays (frames, ...) by key, and returns the new ones (T, ...)
with its notes. Values that the edit did not change are copied, not computed again.
"""

import numpy as np

from ...body.standard.smplx import PELVIS
from ...motion import quat, rigid, space
from ...motion.arrays import Bools, Floats, Ints, length, unit
from ...notes import Note, warning
from ...words import listed
from ..preserving.losses import NOTED_DEGREES, NOTED_DISTANCE
from ..preserving.whole_clip import WholeClipEdit
from ..source import Source
from . import amass, kimodo
from .smpl_layout import NO_JOINT, TRANS_KEYS

Arrays = dict[str, np.ndarray]
KIMODO_KEYS = (*kimodo.ROTATION_KEYS, "posed_joints", "root_positions", "foot_contacts")


def amass_arrays(
    old: Arrays, whole: WholeClipEdit, source: Source, joints_by_key: dict[str, Ints]
) -> tuple[Arrays, list[Note]]:
    """The translations, and the rotation vectors of the joints that each key holds."""
    clip = rigid.without_translations(whole.clip)
    clip = space.turned(clip, quat.inv(amass.from_file_axes(source.up)))
    trans = (clip.root_positions - PELVIS) / source.units
    new = {
        key: _merged(old[key][whole.rows], trans, whole.moved[:, 0])
        for key in TRANS_KEYS
        if key in old
    }
    notes = list(clip.notes)
    if not new and (distance := length(trans).max() * source.units) > NOTED_DISTANCE:
        text = f"The file has no 'trans', so root motion of up to {distance:.3f} m is left out"
        notes.append(warning("root_motion_dropped", text, figures={"distance_m": distance}))

    held: dict[str, float] = {}
    for key, joints in joints_by_key.items():
        before = old[key].reshape(len(old[key]), -1, 3)
        vectors = whole.retimed(before).astype(float)
        is_ours = (joints != NO_JOINT) & (joints < len(clip.skeleton))
        nearest = before[whole.rows][:, is_ours]
        edited = quat.to_rotvec(clip.rotations[:, joints[is_ours]])
        if not whole.edit.is_new_take:
            edited = _on_branch(edited, nearest)
        vectors[:, is_ours] = _merged(nearest, edited, whole.turned[:, joints[is_ours]])
        new[key] = vectors.reshape(len(clip), *old[key].shape[1:])
        face = before[whole.first :, ~is_ours][: len(whole.edit.original)].astype(float)
        held[key] = np.degrees(length(face - face[0]).max(initial=0))
    return new, notes + (_held_face_notes(held) if whole.edit.is_new_take else [])


def _on_branch(vectors: Floats, reference: Floats) -> Floats:
    """Rotation vectors (..., 3), with whole turns added to be nearest to the `reference`."""
    axes = unit(vectors)
    turns = np.rint(((reference - vectors) * axes).sum(axis=-1, keepdims=True) / (2 * np.pi))
    return vectors + 2 * np.pi * turns * axes


def _held_face_notes(degrees_by_key: dict[str, float]) -> list[Note]:
    """A note if joints that our skeleton lacks moved, given how far they did under each key."""
    if not (moved := {key: x for key, x in degrees_by_key.items() if x > NOTED_DEGREES}):
        return []
    angle = max(moved.values())
    text = (
        f"The new take holds the jaw, eyes or palms in {listed(moved)} as on the first frame; "
        f"they moved by up to {angle:.1f}°"
    )
    return [warning("face_and_palms_held", text, figures={"angle_deg": angle})]


def kimodo_arrays(old: Arrays, whole: WholeClipEdit, source: Source) -> tuple[Arrays, list[Note]]:
    """The rotation matrices, the positions that go with them, and the foot contacts."""
    clip = whole.clip if "posed_joints" in old else rigid.without_translations(whole.clip)
    contacts = kimodo.foot_contacts(clip, clip.positions())
    clip = space.transformed(clip, quat.inv(space.upright_rotation(source.up)), 1 / source.units)
    positions, rotations = clip.world()
    turned, moved = whole.turned.copy(), whole.moved.copy()  # in the world
    for joint, parent in enumerate(clip.skeleton.parents[1:], 1):
        moved[:, joint] |= moved[:, parent] | turned[:, parent]
        turned[:, joint] |= turned[:, parent]
    edited = {
        "local_rot_mats": (quat.to_matrix(clip.rotations), whole.turned),
        "global_rot_mats": (quat.to_matrix(rotations), turned),
        "posed_joints": (positions, moved),
        "root_positions": (clip.root_positions, moved[:, 0]),
    }
    new = {key: _merged(old[key][whole.rows], *edited[key]) for key in edited if key in old}
    if "foot_contacts" in old:
        labels = new["foot_contacts"] = old["foot_contacts"][whole.rows]
        columns = kimodo.contact_columns(labels.shape[1])
        # A toe's end, where the file has one, follows its toe.
        foot_of = np.searchsorted(columns, np.arange(labels.shape[1]), side="right") - 1
        is_labelled = set(kimodo.FEET_BY_SIZE[len(clip.skeleton)]) <= set(clip.contacts)
        changed = (contacts != (labels[:, columns] > 0.5)) & is_labelled | whole.edit.is_new_take
        np.copyto(labels, contacts[:, foot_of], where=changed[:, foot_of])
    return new, list(clip.notes)


def _merged(old: np.ndarray, new: Floats, changed: Bools) -> Floats:
    """The `new` values where they have `changed`, which has their leading axes, else the `old`."""
    return np.where(changed.reshape(changed.shape + (1,) * (new.ndim - changed.ndim)), new, old)
