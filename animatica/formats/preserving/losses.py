"""Notes on what a file's own layout could not take over from an edit, or from its input."""

from collections.abc import Sequence

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, length
from ...notes import OPTIONS, Note, warning
from ...words import listed
from .edits import TakeEdit
from .node_motion import NodeMotion

# Motion below these, in metres and degrees, cannot be seen and is mostly an exporter's rounding.
NOTED_DISTANCE, NOTED_DEGREES = 1e-4, 0.1
_NOTED_LOSS = 5e-4  # metres, as for bones that stretch


def held_node_notes(
    before: NodeMotion, after: NodeMotion, edit: TakeEdit, names: Sequence[str]
) -> list[Note]:
    """A note on the nodes that moved, are no joints of the clip, and are still in a new take."""
    if not edit.is_new_take:
        return []
    (distances, degrees), (distances_now, degrees_now) = _extents(before), _extents(after)
    is_held = (distances > NOTED_DISTANCE) | (degrees > NOTED_DEGREES)
    is_held &= (distances_now <= NOTED_DISTANCE) & (degrees_now <= NOTED_DEGREES)
    is_held[list(before.joints.values())] = False
    if not is_held.any():
        return []
    held = [names[node] for node in np.flatnonzero(is_held)]
    distance, angle = distances[is_held].max(), degrees[is_held].max()
    text = (
        f"The new take holds {listed(held)} as on the first frame; they moved by up to "
        f"{distance * 1000:.0f} mm and {angle:.1f}°"
    )
    figures = {"distance_m": distance, "angle_deg": angle}
    return [warning("nodes_held", text, joints=held, figures=figures)]


def _extents(nodes: NodeMotion) -> tuple[Floats, Floats]:
    """How far (N,) each node gets from its first local pose, in metres and in degrees."""
    worlds = [*(world[0] for world in nodes.world_matrices()), nodes.to_clip]
    metres = np.array([length(worlds[parent][:3, 0]) for parent in nodes.parents])
    distances = length(nodes.translations - nodes.translations[0]).max(axis=0) * metres
    angles = quat.angle(quat.mul(nodes.rotations, quat.inv(nodes.rotations[0]))).max(axis=0)
    return distances, np.degrees(angles)


def missing_channel_notes(wanted: NodeMotion, written: NodeMotion) -> list[Note]:
    """A warning if the motion that a file's channels can hold puts a joint elsewhere."""
    wanted_world, written_world = wanted.world_matrices(), written.world_matrices()
    errors = {
        name: float(length((wanted_world[node] - written_world[node])[:, :3, 3]).max())
        for name, node in wanted.joints.items()
    }
    worst = max(errors, key=errors.__getitem__)
    if (error := errors[worst]) < _NOTED_LOSS:
        return []
    text = (
        "The file has no channels for some of the motion, "
        f"so {worst!r} is off by up to {error * 1000:.1f} mm"
    )
    return [warning("channels_missing", text, joints=[worst], figures={"distance_m": error})]


def uncopied_file_notes(names: Sequence[str]) -> list[Note]:
    """A warning on textures, buffers or layers that a copy links but could not take along."""
    if not names:
        return []
    text = f"It still links {listed(names)}, but that is not in the input's folder to copy"
    return [warning("linked_files_missing", text)]


def rate_not_stored_note(fps: float) -> Note:
    """The note for a new frame rate in a file that has no place to state one."""
    text = f"The file does not state its rate, which is now {fps:g} fps; read it with {OPTIONS}"
    return warning("rate_not_stored", text, figures={"rate_fps": fps}, options=["source_fps"])
