"""A copy of an AMASS or a Kimodo .npz in which only the values that an edit changed differ."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import AnimaticaError
from ...files import read_bytes
from ...motion.resample import resample, same_rate
from ...notes import Note, distinct, info, warning
from ...words import listed
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.losses import rate_not_stored_note
from ..preserving.whole_clip import WholeClipEdit, edit_whole_clip, with_all_joints
from ..source import Encoded, Source, unknown_action
from . import joints, kimodo, kinds, smpl_layout
from .edited_arrays import KIMODO_KEYS, amass_arrays, kimodo_arrays
from .npz import RATE_KEYS, NpzArchive

_PLAIN_DTYPES = "biufcmMSUV"  # every kind but pickled objects
_DURATION_KEY = "mocap_time_length"
# Keys that describe the body or the take, and so are not per frame even if they are as long.
_CONSTANT_KEYS = (*RATE_KEYS, _DURATION_KEY, "animatica_up", "gender", "labels", "latent_labels")
Changes = dict[str, np.ndarray | None]  # None for an array that is dropped


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit]) -> Encoded:
    """The archive with these takes replaced, and with its own keys, dtypes and conventions."""
    archive = NpzArchive(read_bytes(path))
    if (kind := kinds.kind_of(archive)) == "gvhmr":
        raise AnimaticaError("a result of GVHMR is read but not written; leave out --preserve")
    if kind == "joints-npz":
        raise AnimaticaError(joints.NOT_PRESERVED)
    if kind == "tracking-npz":
        raise AnimaticaError("a tracking file has no conventions to keep; leave out --preserve")
    source = kinds.READERS[kind](archive, path.stem, with_all_joints(options))
    samples, notes = _edit_samples(source, options, edits)
    if kind == "kimodo":
        leading = archive.shape(archive.first_key(*kimodo.ROTATION_KEYS) or "")[:-3]
        keys = [key for key in KIMODO_KEYS if key in archive.keys]
        edit_arrays = partial(kimodo_arrays, source=source)
    else:
        leading = smpl_layout.leading_shape(archive)
        found = {key: smpl_layout.joints_under(archive, key, leading) for key in archive.keys}
        joints_by_key = {key: each for key, each in found.items() if each is not None}
        trans = [key for key in smpl_layout.TRANS_KEYS if key in archive.keys]
        keys = [*joints_by_key, *(key for key in trans if archive.shape(key) == (*leading, 3))]
        edit_arrays = partial(amass_arrays, source=source, joints_by_key=joints_by_key)

    archive = NpzArchive(archive.data)  # so that what was read does not count twice to the limit
    old = {key: archive.array(key) for key in keys}
    is_batch, results = len(leading) == 2, []
    for sample, whole in samples.items():
        own = {key: array[sample] for key, array in old.items()} if is_batch else old
        arrays, losses = edit_arrays(own, whole)
        results.append(arrays)
        notes += [*whole.notes, *losses]
    changes: Changes = {}
    for key in keys:
        new = np.stack([arrays[key] for arrays in results]) if is_batch else results[0][key]
        if not np.array_equal(new, old[key], equal_nan=True):
            changes[key] = _like(old[key], new)
    others = [key for key in archive.keys if key not in (*keys, *_CONSTANT_KEYS)]
    notes += _change_other_arrays(archive, others, leading, samples, changes)
    notes += _change_timing(archive, next(iter(samples.values())).edit, leading[-1], changes)
    return Encoded(archive.with_arrays(changes), distinct(notes))


def _edit_samples(
    source: Source, options: ReadOptions, edits: Sequence[TakeEdit]
) -> tuple[dict[int, WholeClipEdit], list[Note]]:
    """The edit of each sample that is written, by its number, and a note on any that are not.

    A batch has one length and rate. So the samples that were not edited are cut and resampled as
    the others are, and dropped if a new take has another length.
    """
    actions: list[str | None] = [*source.actions] or [None]
    by_action = {(edit.action if source.actions else None) or actions[0]: edit for edit in edits}
    if unknown := [action for action in by_action if action not in actions]:
        raise unknown_action(unknown[0], source.actions)
    like = edits[0].edited
    if any(len(e.edited) != len(like) or not same_rate(e.edited.fps, like.fps) for e in edits):
        raise AnimaticaError("the samples of one .npz must all have the same length and rate")
    samples, dropped = {}, []
    for sample, action in enumerate(actions):
        clip = source.clip(action)
        edit = by_action.get(action) or TakeEdit(action, clip, resample(clip, like.fps))
        if len(edit.edited) == len(like):
            samples[sample] = edit_whole_clip(clip, edit, options)
        else:
            dropped.append(clip.name)
    if not dropped:
        return samples, []
    text = f"Samples must have one length, so these are left out: {listed(dropped)}"
    return samples, [warning("samples_dropped", text, figures={"samples": len(dropped)})]


def _change_other_arrays(
    archive: NpzArchive,
    keys: list[str],
    leading: tuple[int, ...],
    samples: dict[int, WholeClipEdit],
    changes: Changes,
) -> list[Note]:
    """Cut or drop those of these arrays that have a row for each frame or sample. Returns notes.

    `leading` is the shape of the motion: (frames,), or (samples, frames).
    """
    edits, rows = [whole.edit for whole in samples.values()], next(iter(samples.values())).rows
    keeps_frames = all(edit.keeps_frames for edit in edits)
    dropped, stale = [], []
    for key in keys:
        shape = archive.shape(key)
        is_betas = key == "betas"  # its last axis is the body's shape, however long that is
        picks, is_per_frame = _picks(shape[:-1] if is_betas else shape, leading, [*samples], rows)
        is_motion = is_per_frame and not is_betas and 0 not in shape
        if is_motion and not keeps_frames:
            changes[key] = None
        elif any(not np.array_equal(p, range(n)) for p, n in zip(picks, shape, strict=False)):
            try:
                changes[key] = archive.array(key, _PLAIN_DTYPES)[np.ix_(*picks)]
            except AnimaticaError:  # it is pickled, so it cannot be cut
                changes[key] = None
        if key in changes and changes[key] is None:
            dropped.append(key)
        elif is_motion and not all(edit.changes_nothing for edit in edits):
            stale.append(key)
    notes = []
    if dropped:
        text = f"Arrays that no longer fit the frames are left out: {listed(dropped, len(dropped))}"
        notes.append(warning("arrays_dropped", text, figures={"arrays": len(dropped)}))
    if stale:
        text = f"These arrays are kept, but do not follow the edit: {listed(stale, len(stale))}"
        notes.append(info("arrays_not_edited", text))
    return notes


def _picks(
    shape: tuple[int, ...], leading: tuple[int, ...], samples: list[int], rows: np.ndarray
) -> tuple[list[np.ndarray], bool]:
    """The indices to keep on an array's first axes, and whether one of those is the frames'."""
    if shape[: len(leading)] == leading:
        return [np.array(samples), rows][-len(leading) :], True
    if len(leading) == 2 and shape[:1] == leading[:1]:
        return [np.array(samples)], False
    return ([rows], True) if shape[:1] == leading[-1:] else ([], False)


def _change_timing(
    archive: NpzArchive, edit: TakeEdit, old_frames: int, changes: Changes
) -> list[Note]:
    """Update the keys that state the rate and the duration. A note if a new rate has no key."""
    frames, stated = len(edit.edited), {}
    rate_keys = [key for key in RATE_KEYS if key in archive.keys]
    if not edit.keeps_rate:
        stated = dict.fromkeys(rate_keys, edit.edited.fps)
    if _DURATION_KEY in archive.keys and (frames != old_frames or not edit.keeps_rate):
        stated[_DURATION_KEY] = frames / edit.edited.fps
    for key, value in stated.items():
        old = archive.array(key)
        changes[key] = _like(old, np.full(old.shape, value))
    return [] if edit.keeps_rate or rate_keys else [rate_not_stored_note(edit.edited.fps)]


def _like(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The new values in the old dtype, unless that is for whole numbers and they are not."""
    cast = new.astype(old.dtype)
    return cast if old.dtype.kind == "f" or np.array_equal(cast, new) else new
