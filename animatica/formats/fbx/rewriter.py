"""A copy of a binary FBX in which only the curves that an edit changed are different."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import AnimaticaError
from ...files import read_bytes
from ...motion.resample import same_rate
from ...notes import Note, distinct, info, warning
from ...words import listed
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.losses import held_node_notes
from ..preserving.node_motion import apply_edit
from ..source import Encoded
from .document import Document
from .keying import Timing, key_models, key_other_channels
from .matching import MatchedTake, match_take
from .models import blender_name
from .takes import Channel, FbxTake, read_fbx_takes
from .textures import linked_textures


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit]) -> Encoded:
    """The file with these takes replaced. Their originals are as Blender read them."""
    document = Document(read_bytes(path))
    textures, notes = linked_textures(document, path.parent)
    edits = [edit for edit in edits if options.frames or not edit.changes_nothing]
    if not edits:
        return Encoded(document.tree.data, tuple(notes), textures)
    rates = [document.fps if edit.keeps_rate else edit.edited.fps for edit in edits]
    if not all(same_rate(rate, rates[0]) for rate in rates):
        raise AnimaticaError("an FBX has one frame rate, and these takes have several; give --fps")
    takes = read_fbx_takes(document)
    matches = [match_take(document, takes, options, edit) for edit in edits]
    for matched, edit in zip(matches, edits, strict=True):
        notes += _replace_take(matched, edit, _timing(matched, edit, options))
        notes += _layer_notes(matched.take, takes)
    if not same_rate(rates[0], document.fps):
        document.set_rate(rates[0])
        edited = [matched.take for matched in matches]
        notes += _rate_notes([take for take in takes if take not in edited], rates[0])
    return Encoded(document.tree.encode(), distinct(notes), textures)


def _timing(matched: MatchedTake, edit: TakeEdit, options: ReadOptions) -> Timing:
    """The edited frames' times. They start with the original's, or on the nearest new frame."""
    document, times = matched.take.document, matched.times
    step = document.ticks_per_second / (document.fps if edit.keeps_rate else edit.edited.fps)
    if not edit.keeps_frames:
        start = times[0] if edit.keeps_rate else round(times[0] / step) * step
        times = np.rint(start + np.arange(len(edit.edited)) * step).astype(np.int64)
    return Timing(times, step, is_cut=options.frames is not None, is_retimed=not edit.keeps_frames)


def _replace_take(matched: MatchedTake, edit: TakeEdit, timing: Timing) -> list[Note]:
    """Write one edit into its take. Returns notes on what was held."""
    posed = apply_edit(matched.motion, edit)
    key_models(matched, posed, edit, timing)
    held = key_other_channels(matched, edit, timing)
    if timing.is_cut or not np.array_equal(timing.times, matched.times):
        matched.take.set_span(int(timing.times[0]), int(timing.times[-1]))
    names = [blender_name(model.name) for model in matched.armature.models]
    notes = held_node_notes(matched.motion, posed.motion, edit, names)
    return notes + _held_channel_notes(matched.take, held)


def _held_channel_notes(take: FbxTake, held: list[Channel]) -> list[Note]:
    """A note on curves outside the armature that a new take holds still."""
    if not held:
        return []

    def label(channel: Channel) -> str:
        return f"{blender_name(take.document.objects[channel[0]].name)}: {blender_name(channel[1])}"

    widest = max(held, key=lambda channel: np.ptp(take.keys[channel].values))
    extent = float(np.ptp(take.keys[widest].values))
    text = (
        f"The new take holds {listed(dict.fromkeys(map(label, held)))} as on the first frame; "
        f"{label(widest)!r} varied most, by {extent:.3g}"
    )
    return [warning("curves_held", text, figures={"curves": len(held), "variation": extent})]


def _layer_notes(take: FbxTake, takes: list[FbxTake]) -> list[Note]:
    """A note if the take has other layers, which Blender's importer does not blend with it."""
    others = [each.layer for each in takes if each.stack is take.stack and each is not take]
    if not others:
        return []
    text = (
        f"Only one layer of {take.name!r} was edited; other programs blend "
        f"{listed(blender_name(layer.name) for layer in others)} with it, as they were"
    )
    return [warning("layers_kept", text)]


def _rate_notes(others: list[FbxTake], fps: float) -> list[Note]:
    """A note if takes that were not resampled are now in a file of another rate."""
    if not others:
        return []
    names = listed(dict.fromkeys(take.name for take in others))
    text = f"The file now has {fps:g} fps; the keys of {names} keep their times, not their frames"
    return [info("other_takes_not_resampled", text, figures={"rate_fps": fps})]
