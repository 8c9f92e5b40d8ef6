"""An edit on all the joints of a file that holds one fixed skeleton and nothing above it."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import Clip
from ...motion.arrays import Bools, Floats, Ints
from ...motion.resample import values_at
from ...notes import Note
from ..options import ReadOptions
from .edits import TakeEdit
from .losses import held_node_notes
from .node_motion import NodeMotion, apply_edit


@dataclass(frozen=True, eq=False)
class WholeClipEdit:
    """An edit, with the joints that were not read put back.

    clip    the edited motion on the file's whole skeleton
    first   the file's frame that was read first
    moved   (T, J) the local positions that are not those of the file's nearest frame
    turned  (T, J) the same for local rotations
    """

    edit: TakeEdit
    clip: Clip
    first: int
    moved: Bools
    turned: Bools
    notes: list[Note]

    @property
    def rows(self) -> Ints:
        """The file's frame (T,) that is nearest to each edited one. For a new take, the first."""
        return self.first + self.edit.nearest_frames

    def retimed(self, values: Floats) -> Floats:
        """Values for each of the file's frames, interpolated onto the edited frames (T, ...)."""
        frames = self.first + self.edit.source_frames
        if (frames == self.rows).all():
            return values[self.rows]
        return values_at(np.arange(len(values), dtype=float), values, frames)


def with_all_joints(options: ReadOptions) -> ReadOptions:
    """The options without those that choose some of the joints."""
    return replace(options, root=None, bones=None)


def edit_whole_clip(whole: Clip, edit: TakeEdit, options: ReadOptions) -> WholeClipEdit:
    """Apply an edit to the same take as it is read `with_all_joints`."""
    skeleton = whole.skeleton
    nodes = NodeMotion.of_clip(whole, edit.original.skeleton.names, np.eye(4))
    posed = apply_edit(nodes, edit)
    slides = whole.translations is not None or posed.moved[:, 1:].any()
    clip = Clip(
        skeleton,
        posed.motion.rotations,
        posed.motion.translations[:, 0],
        edit.edited.fps,
        posed.motion.translations if slides else None,
        contacts=edit.edited.contacts,
    )
    first = int(options.frames[0]) if options.frames else 0
    is_between = edit.is_between_frames[:, None]
    notes = held_node_notes(nodes, posed.motion, edit, skeleton.names)
    moved, turned = posed.moved | is_between, posed.turned | is_between
    return WholeClipEdit(edit, clip, first, moved, turned, notes)
